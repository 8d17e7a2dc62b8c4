package lagcomp

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// copies is how many frames running a claim is sent in.
const copies = 3

// Fight is one peer's part. It flies the shots and claims its own player's hits.
// While the peer is the zone's host, it judges everyone's.
type Fight struct {
	rules      Rules
	session    *mesh.Session
	zoneIndex  uint16
	isRoomWide bool
	// interval is the least time between two samples in the zone.
	interval time.Duration
	metre    float64

	now time.Time
	// hitch is how much longer than usual this frame's messages may have waited for it.
	hitch   time.Duration
	firedAt []time.Time // by weapon
	flying  []*flying
	outbox  []outgoing
	claims  []Claim // since the last Update
	rulings []Ruling

	latencies latencies
	// bench is nil unless this peer hosts.
	bench *bench
}

type outgoing struct {
	data []byte
	left int
}

// New returns a session's fight. A room that changes its level needs a new one for each.
func New(s *mesh.Session, rules Rules) (*Fight, error) {
	if err := rules.check(); err != nil {
		return nil, fmt.Errorf("%w: lagcomp: %w", mesh.ErrConfig, err)
	}
	w := s.World()
	if w == nil || w.Index(rules.Zone) == zone.None {
		return nil, fmt.Errorf("%w: lagcomp: the world has no zone %q", mesh.ErrConfig, rules.Zone)
	}
	rules.Weapons = slices.Clone(rules.Weapons)
	rules.MaxRewind = cmp.Or(rules.MaxRewind, defaultRewind)
	index := w.Index(rules.Zone)
	return &Fight{
		rules:      rules,
		session:    s,
		zoneIndex:  uint16(index),
		isRoomWide: w.Zone(index).Area.IsZero(),
		interval:   time.Second / time.Duration(w.Zone(index).Rate),
		metre:      w.UnitsPerMetre(),
		firedAt:    make([]time.Time, len(rules.Weapons)),
	}, nil
}

// Update takes the events of the session's Update, in every frame.
//
// It returns this player's shots that have just ended, with whatever each hit on this screen. Those are only for show.
// On the host it also returns its rulings. Act on those that are Accepted. A shooter isn't told of them: a failed claim is a miss.
func (f *Fight) Update(events []mesh.Event) (ended []Claim, rulings []Ruling) {
	lastFrame := f.now
	f.now = f.session.Now()
	f.hitch = min(max(f.now.Sub(lastFrame)-2*frameWait, 0), maxHitch)
	f.keepBench()
	for _, event := range events {
		if m, isMessage := event.(mesh.Message); isMessage {
			f.receive(m)
		}
	}
	f.flyShots()
	f.sendClaims()
	// Every member measures, since any may be host in a moment.
	if f.session.Synced(f.rules.Zone) {
		f.latencies.measure(f.session, f.now)
	}
	if f.bench != nil {
		f.record()
		f.judgeDue()
	}
	ended, rulings = f.claims, f.rulings
	f.claims, f.rulings = nil, nil
	return ended, rulings
}

func (f *Fight) receive(m mesh.Message) {
	if m.Topic != shotTopic && m.Topic != claimTopic || f.isForAnotherZone(m.Data) {
		return
	}
	c, isSound := f.decode(m.From.ID, m.Data)
	switch {
	case m.Topic == claimTopic && f.bench != nil:
		f.admit(c, isSound && c.Target != Target{})
	case m.Topic == shotTopic && isSound:
		f.show(c.Shot)
	}
}

// Fire shoots from an origin at the player, or up to the weapon's Height above. It reports false if there is
// no such weapon or it is cooling down, if the direction has no length, or if the player isn't in the zone.
func (f *Fight) Fire(weapon int, origin, direction motion.Vec) bool {
	self, now := f.session.Self().ID, f.now.Truncate(time.Millisecond)
	if weapon < 0 || weapon >= len(f.rules.Weapons) || now.Sub(f.firedAt[weapon]) < f.rules.Weapons[weapon].cooldown() {
		return false
	}
	if !origin.Finite() || !isPositive(direction.Len()) || !f.isPlayerHere(self) {
		return false
	}
	f.firedAt[weapon] = now
	shot := Shot{Shooter: self, Weapon: weapon, Fired: now, Origin: origin, Direction: direction.Scale(1 / direction.Len())}
	_ = f.session.SendUnreliable(mesh.ToZone(f.rules.Zone), shotTopic, f.encode(Claim{Shot: shot})) // it is only for show
	f.launch(shot)
	return true
}

// Claim tells the host of a hit, as the fight does itself for each that it sees.
// It is for a game that finds hits with its own physics, and for tests of cheating.
func (f *Fight) Claim(c Claim) {
	if c.Weapon < 0 || c.Weapon >= maxWeapons {
		c.Distance = -1 // the host is to find it malformed, and not take it for another weapon's
	}
	f.outbox = append(f.outbox, outgoing{data: f.encode(c), left: copies})
}

// Position returns where in the world the shot of a claim was. It is zero if there is no such weapon.
func (f *Fight) Position(c Claim) motion.Vec {
	if c.Weapon < 0 || c.Weapon >= len(f.rules.Weapons) {
		return motion.Vec{}
	}
	return f.rules.position(c.Shot, c.Distance)
}

func (f *Fight) sendClaims() {
	for i := range f.outbox {
		f.outbox[i].left--
		_ = f.session.SendUnreliable(mesh.ToHost(f.rules.Zone), claimTopic, f.outbox[i].data) // with no host, it is a miss
	}
	f.outbox = slices.DeleteFunc(f.outbox, func(o outgoing) bool { return o.left == 0 })
}

func (f *Fight) isPlayerHere(id peer.ID) bool {
	if id == f.session.Self().ID {
		return f.covers(f.session.Zone())
	}
	p, isKnown := f.session.Player(id)
	return isKnown && f.covers(p.Zone)
}

func (f *Fight) covers(zone string) bool { return zone == f.rules.Zone || f.isRoomWide && zone != "" }

func (f *Fight) isHere(t Target) bool {
	if t.Entity == "" {
		return f.isPlayerHere(t.Player)
	}
	e := f.session.Entity(t.Entity)
	return e.Exists && f.covers(e.Zone)
}

// veto returns "" if a shot may hit a target just now.
func (f *Fight) veto(s Shot, t Target) Verdict {
	switch {
	case !f.isPlayerHere(s.Shooter) || !f.isHere(t):
		return Absent
	case f.rules.Veto != nil:
		return f.rules.Veto(s, t)
	}
	return ""
}

// grain is the shortest step of a sweep.
func (f *Fight) grain() float64 { return 0.01 * f.metre }
