package squadronrules

import (
	"image"
	"slices"
)

const (
	shotSpeed, shotRange = 300, 14 * Tile
	laserRange           = 20 * Tile
	// A shot or a laser hits a ship whose centre is this near, and a mine is set off.
	hitRange, mineRange = Radius + 100, Radius + 300
	// BlastRadius is that of a bomb or a charge. Barriers don't stop it.
	BlastRadius, blastDamage = 2500, 3
	fuse                     = 120
	// glow is how long a laser or a blast stays to be seen.
	glow     = 14
	maxMines = 3 // for each ship; another replaces the oldest
)

// weapons has what each command sends out. None of it harms its own team.
var weapons = map[Command]struct {
	kind           Kind
	reload, damage int
}{
	Shoot:     {Shot, 24, 1},
	Laser:     {Beam, 240, 2},
	LayMine:   {Mine, 90, 2},
	LayBomb:   {Bomb, 240, blastDamage},
	LayCharge: {Charge, 240, blastDamage},
}

type hazard struct {
	id      uint32
	kind    Kind
	owner   *ship
	origin  image.Point
	heading Heading
	born    int
	// length is how far a shot will fly, or a beam reaches.
	length, damage int
	spent          bool
}

// at returns where it is, or was, in a tick.
func (h *hazard) at(tick int) image.Point {
	if h.kind != Shot {
		return h.origin
	}
	return h.origin.Add(h.heading.Unit().Mul(min((tick-h.born)*shotSpeed, h.length)))
}

func (b *Battle) laid(s *ship, kind Kind) []*hazard {
	return slices.DeleteFunc(slices.Clone(b.hazards), func(h *hazard) bool { return h.owner != s || h.kind != kind || h.spent })
}

// fire acts on a command from where the ship was when it was given. What it
// sends out starts now: only ships are rewound.
func (b *Battle) fire(s *ship, c Craft, command Command) {
	if command == Trigger {
		for _, h := range b.laid(s, Charge) {
			b.explode(h)
		}
	}
	w, ok := weapons[command]
	if !ok || b.now < s.ready[command] || command == LayCharge && len(b.laid(s, Charge)) > 0 {
		return
	}
	h := &hazard{id: b.newID(), kind: w.kind, owner: s, origin: c.Pos, heading: c.Heading, born: b.now, damage: w.damage}
	switch mines := b.laid(s, Mine); {
	case w.kind == Shot:
		h.length = b.level.clearance(c.Pos, c.Heading, 1, shotRange)
	case w.kind == Beam:
		h.length = b.level.clearance(c.Pos, c.Heading, 1, laserRange)
	case w.kind == Mine && len(mines) == maxMines:
		mines[0].spent = true
	}
	s.ready[command], b.hazards = b.now+w.reload, append(b.hazards, h)
}

func (b *Battle) explode(h *hazard) { h.kind, h.born = Blast, b.now }

func (b *Battle) moveHazards() {
	for _, h := range b.hazards {
		switch age := b.now - h.born; {
		case h.kind == Bomb && age >= fuse:
			b.explode(h)
		case h.kind == Shot && (age-1)*shotSpeed >= h.length, (h.kind == Beam || h.kind == Blast) && age > glow, h.kind == Charge && h.owner.hull <= 0:
			h.spent = true
		}
	}
}

func within(a, b image.Point, reach int) bool {
	x, y := int64(a.X-b.X), int64(a.Y-b.Y)
	return x*x+y*y <= int64(reach)*int64(reach)
}

// collide meets a ship with the shots and mines that are still there, as they were some ticks ago.
func (b *Battle) collide(s *ship, c Craft, ago int) {
	for _, h := range b.hazards {
		if then := b.now - ago; !h.spent && h.born < then && h.owner.squadron != s.squadron &&
			(h.kind == Shot && within(h.at(then), c.Pos, hitRange) || h.kind == Mine && within(h.origin, c.Pos, mineRange)) {
			h.spent = true
			b.harm(s, h)
		}
	}
}

// strike deals the damage of this tick's beams and blasts, once all ships have flown.
func (b *Battle) strike() {
	for _, h := range b.hazards {
		if h.born != b.now {
			continue
		}
		for _, s := range b.ships {
			pos := s.State().Pos
			ahead, aside := relative(h.origin, h.heading, pos)
			inBeam := h.kind == Beam && ahead >= 0 && ahead <= h.length && max(aside, -aside) <= hitRange
			if h.owner.squadron != s.squadron && (inBeam || h.kind == Blast && within(h.origin, pos, BlastRadius)) {
				b.harm(s, h)
			}
		}
	}
}

func (b *Battle) harm(s *ship, h *hazard) {
	if damage := min(h.damage, s.hull); damage > 0 {
		s.hull, s.hitBy = s.hull-damage, h.owner.squadron
		s.hitBy.Damage += damage // which can wait for the next notice
	}
}
