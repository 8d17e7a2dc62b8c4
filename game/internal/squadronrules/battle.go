package squadronrules

import (
	"math/rand/v2"
	"slices"

	"github.com/zonemesh/zonemesh/mesh/match"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

const (
	// ReturnWindow is the ticks that a player who has gone has to come back in.
	ReturnWindow = 30 * 60
	// Interval is the ticks from a result to the next round.
	Interval = 10 * 60
)

// Battle is the match.Game that a referee runs, round after round.
type Battle struct {
	level *Level
	// pick chooses a flagship. Nothing else draws on it, so nothing else gives it away.
	pick   func(ships int) int
	random *rand.Rand
	rules  Rules
	// wingman returns the order to a ship that no player steers.
	wingman func(*ship) Command

	now, ended int
	viewers    []peer.Info
	squadrons  []*squadron // by team; nil if it is free
	ships      []*ship     // those that fly, in the order of their arrival
	hazards    []*hazard
	lastID     uint32
	sights     []Thing // of all ships, for the wingmen

	report Report
	notice string // the report's encoding, or "" once that has changed
}

type squadron struct {
	*Standing
	team     int
	player   string
	pilot    peer.ID // zero while the player is away
	left     int     // when that began
	flagship *ship
}

type ship struct {
	*match.Avatar[Craft, Command]
	id       uint32
	squadron *squadron
	hull     int
	hitBy    *squadron
	ready    [Trigger + 1]int // the tick from which each command can be used again
	brain    *Brain
}

// NewBattle returns one with nobody in it. The seed is the wingmen's, and pick
// returns a random number below n that players can't foresee, as rand.IntN does.
func NewBattle(l *Level, seed uint64, pick func(n int) int) *Battle {
	b := &Battle{level: l, pick: pick, random: rand.New(rand.NewPCG(seed, 0)), rules: l.Rules()}
	b.wingman = func(s *ship) Command { return s.brain.Think(s.squadron.team, s.State(), b.sights) }
	b.begin()
	return b
}

func (b *Battle) begin() {
	teams := len(b.level.Teams)
	b.report, b.notice = Report{Round: b.report.Round + 1, Teams: make([]Standing, teams)}, ""
	b.squadrons, b.ships, b.hazards = make([]*squadron, teams), nil, nil
	for _, v := range b.viewers {
		b.seat(v)
	}
}

// Join implements match.Game.
func (b *Battle) Join(v peer.Info) {
	b.viewers = append(b.viewers, v)
	b.seat(v)
}

// seat gives a player their squadron back, or else a free team. With neither, they watch.
func (b *Battle) seat(v peer.Info) {
	team := slices.IndexFunc(b.squadrons, func(q *squadron) bool { return q != nil && q.player == v.Player })
	if team < 0 {
		if team = slices.Index(b.squadrons, nil); team < 0 || b.report.Over() {
			return
		}
		b.launch(team, v.Player)
	}
	q := b.squadrons[team]
	q.pilot, q.Name, q.Peer, q.Away, b.notice = v.ID, v.Name, v.ID, false, ""
}

func (b *Battle) launch(team int, player string) {
	q, starts := &squadron{Standing: &b.report.Teams[team], team: team, player: player}, b.level.Teams[team].Starts
	b.squadrons[team] = q
	flagship := b.pick(len(starts))
	for i, at := range starts {
		inward := Heading(1)
		if at.X > b.level.Size.X/2 {
			inward = 3
		}
		s := &ship{
			Avatar: b.rules.NewAvatar(Craft{Pos: at, Heading: inward}),
			id:     b.newID(), squadron: q, hull: b.level.Hull, brain: NewBrain(b.level, b.random.Uint64()),
		}
		b.ships = append(b.ships, s)
		if i == flagship {
			q.flagship = s
		}
	}
}

func (b *Battle) newID() uint32 {
	b.lastID = b.lastID%(1<<30) + 1
	return b.lastID
}

func (b *Battle) squadronOf(id peer.ID) *squadron {
	for _, q := range b.squadrons {
		if q != nil && q.pilot == id {
			return q
		}
	}
	return nil
}

// Leave implements match.Game.
func (b *Battle) Leave(id peer.ID) {
	b.viewers = slices.DeleteFunc(b.viewers, func(v peer.Info) bool { return v.ID == id })
	if q := b.squadronOf(id); q != nil {
		q.pilot, q.left, q.Away, b.notice = peer.ID{}, b.now, true, ""
		if other := slices.IndexFunc(b.viewers, func(v peer.Info) bool { return v.Player == q.player }); other >= 0 {
			b.seat(b.viewers[other])
		}
	}
}

// Avatar implements match.Game.
func (b *Battle) Avatar(id peer.ID) *match.Avatar[Craft, Command] {
	if q := b.squadronOf(id); q != nil && q.Fate == Flying && !b.report.Over() {
		return q.flagship.Avatar
	}
	return nil
}

// Tick implements match.Game. All ships take the same path through it, in an
// order that has nothing to do with which are flagships.
func (b *Battle) Tick() {
	b.now++
	if b.report.Over() {
		if b.now-b.ended >= Interval {
			b.begin()
		}
		return
	}
	b.sights = b.sights[:0]
	for _, s := range b.ships {
		b.sights = append(b.sights, s.thing())
	}
	b.moveHazards()
	for _, s := range b.ships {
		if flagship := s.squadron.flagship; s != flagship {
			// Backdated like the player's, or the flagship would be the one whose turns jump.
			if command := b.wingman(s); command != 0 {
				s.Command(command, flagship.Lag())
			}
		}
		s.Advance(func(c Craft, command Command, ago int) {
			b.fire(s, c, command)
			b.collide(s, c, ago)
		})
	}
	b.strike()
	b.settle()
}

// contested reports whether two have joined. Until then nobody can win.
func (b *Battle) contested() bool {
	return len(slices.DeleteFunc(slices.Clone(b.squadrons), func(q *squadron) bool { return q == nil })) >= 2
}

// settle comes after all damage of a tick, so that flagships can die together.
func (b *Battle) settle() {
	for _, s := range b.ships {
		if s.hull <= 0 {
			s.hitBy.Kills, b.notice = s.hitBy.Kills+1, ""
		}
	}
	var flying []*squadron
	var fate Fate // of those who fell in this tick
	for team, q := range b.squadrons {
		switch {
		case q == nil || q.Fate != Flying:
		case q.flagship.hull <= 0:
			q.Fate, q.By, fate = Destroyed, q.flagship.hitBy.team, Destroyed
		case !q.Away || b.now-q.left < ReturnWindow:
			flying = append(flying, q)
		case b.contested():
			q.Fate, fate, b.notice = Forfeited, max(fate, Forfeited), ""
		default: // alone, so the team is free again
			q.Standing = &Standing{Fate: Forfeited}
			b.squadrons[team], b.report.Teams[team], b.notice = nil, Standing{}, ""
		}
	}
	b.ships = slices.DeleteFunc(b.ships, func(s *ship) bool { return s.hull <= 0 || s.squadron.Fate != Flying })
	b.hazards = slices.DeleteFunc(b.hazards, func(h *hazard) bool { return h.spent || h.owner.squadron.Fate != Flying })
	if fate != Flying && len(flying) < 2 {
		b.end(flying, fate)
	}
}

func (b *Battle) end(survivors []*squadron, last Fate) {
	b.ended, b.report.Winner, b.report.Reason = b.now, Nobody, Draw
	if len(survivors) == 1 {
		b.report.Winner, b.report.Reason = survivors[0].team, LastFlagship
	}
	if last == Forfeited {
		b.report.Reason = Forfeit
	}
}
