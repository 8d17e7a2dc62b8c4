package squadronrules

import (
	"math"
	"math/rand/v2"
)

// Brain steers a wingman, or a bot's flagship. It knows only what any viewer
// does, so it can't give a flagship away by guarding it.
type Brain struct {
	level  *Level
	random *rand.Rand
	// wait is the ticks until its next order, which keeps it to a player's pace.
	wait int
}

// NewBrain returns one whose choices follow from the seed.
func NewBrain(l *Level, seed uint64) *Brain {
	return &Brain{level: l, random: rand.New(rand.NewPCG(seed, 0)), wait: 30}
}

// Think returns the order for a tick, which is mostly none.
func (b *Brain) Think(team int, me Craft, things []Thing) Command {
	b.wait--
	if b.wait > 0 {
		return 0
	}
	b.wait = 8 + b.random.IntN(24)
	var enemy *Thing
	distance := math.MaxInt
	for i, t := range things {
		way := t.Pos.Sub(me.Pos)
		if d := max(way.X, -way.X) + max(way.Y, -way.Y); t.Kind == Ship && t.Team != team && d < distance {
			enemy, distance = &things[i], d
		}
	}
	if enemy == nil {
		b.wait *= 3
		return b.oneOf(Up, Right, Down, Left, Stop)
	}
	// It fires at a near miss too, but not always, or two at rest would miss for ever.
	aim := hitRange + b.random.IntN(Tile) - Tile/4
	for h := range Heading(4) {
		ahead, aside := relative(me.Pos, h, enemy.Pos)
		if ahead >= 0 && ahead < shotRange && max(aside, -aside) < aim && b.level.clearance(me.Pos, h, 1, ahead) == ahead {
			if h != me.Heading {
				b.wait /= 2
				return h.turn()
			}
			return b.oneOf(Shoot, Shoot, Shoot, Laser)
		}
	}
	switch {
	case distance < 4*Tile && b.random.IntN(3) == 0:
		return b.oneOf(LayMine, LayBomb, LayCharge, Trigger)
	case !me.Moving && b.random.IntN(3) == 0:
		return b.oneOf(Warp, Reverse)
	}
	return b.approach(me, enemy)
}

// approach picks an open way, most often one that leads to the enemy.
func (b *Brain) approach(me Craft, enemy *Thing) Command {
	best, most := me.Heading, math.MinInt
	for h := range Heading(4) {
		ahead, _ := relative(me.Pos, h, enemy.Pos)
		if appeal := min(max(ahead, 0), 3*Tile) + b.random.IntN(4*Tile); appeal > most && b.level.clearance(me.Pos, h, Radius, Tile) == Tile {
			best, most = h, appeal
		}
	}
	return best.turn()
}

func (b *Brain) oneOf(commands ...Command) Command { return commands[b.random.IntN(len(commands))] }
