package chaos

import (
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

const maxPlayers = 12

// books counts the inputs to a counter that only players add to.
type books struct{ sent, applied, refused int64 }

type player struct {
	*meshtest.Peer
	run  *run
	name string
	// account is the player's, in a game that has the same ones come back.
	account string
	body    *bot.Bot
	store   *meshtest.Store // or nil
	// seen is the players that have joined and not left, by the events.
	seen  map[peer.ID]bool
	hosts map[string]peer.ID
	// hasOwned says that the room has been its own.
	hasOwned bool
}

func (r *run) somewhere() motion.Vec {
	var areas []zone.Shape
	for _, z := range r.world.Zones() {
		if !z.Area.IsZero() {
			areas = append(areas, z.Area)
		}
	}
	return bot.Somewhere(areas[r.random.IntN(len(areas))], r.random)
}

func (r *run) newPlayer(start motion.Vec) *player {
	p := &player{run: r, name: fmt.Sprintf("p%d", len(r.players)), body: bot.New(start), seen: map[peer.ID]bool{}, hosts: map[string]peer.ID{}}
	p.body.Speed = 8
	return p
}

func (r *run) join() {
	if len(r.players) == maxPlayers {
		return
	}
	start := r.somewhere()
	p := r.newPlayer(start)
	account := meshtest.Account{Role: pick(r, peer.Guest, peer.Guest, peer.Player, peer.Player, peer.Owner, peer.Dedicated)}
	cfg := mesh.Config{Name: p.name, World: r.world, Start: &start, NoHost: r.random.IntN(8) == 0, Spectator: r.random.IntN(10) == 0}
	cfg.HoldInputs = r.random.IntN(8) == 0
	cfg.SaveSecret = saveSecret
	if len(r.stores) > 0 && r.random.IntN(2) == 0 {
		p.store = pick(r, r.stores...)
		cfg.Store = p.store
		if isLate := !r.gentle && r.playing && r.random.IntN(4) == 0; isLate {
			p.store.SetFault(meshtest.StoreDown)
			r.sim.After(r.within(12*time.Second), func() { p.store.SetFault(meshtest.StoreWorks) })
		}
	}
	var err error
	if p.Peer, err = r.sim.JoinAs(account, cfg, p.frame); err != nil {
		r.fail("%s can't join: %w", p.name, err)
		return
	}
	p.Drift((r.random.Float64() - 0.5) / 1000)
	r.players = append(r.players, p)
	r.note("join", "who", p.name, "peer", p.Self().ID, "role", account.Role, "zone", r.world.Locate(start), "spectator", cfg.Spectator, "nohost", cfg.NoHost, "store", slices.Index(r.stores, p.store))
}

func (p *player) frame(s *mesh.Session) {
	p.hasOwned = p.hasOwned || s.Self().Role == peer.Owner
	if p.run.playing {
		p.act(s)
	} else {
		p.body.GoTo(p.body.State().Pos)
	}
	p.take(p.body.Step(s))
	for e := range s.Entities() {
		if p.run.playing && e.Class == "chest" && s.Hosts(e.Zone) {
			drift := motion.Vec{X: s.World().UnitsPerMetre() / 10}
			// The host may have changed since this frame's view was fixed.
			_ = s.MoveEntity(e.ID, motion.State{Pos: e.Pos.Add(drift.Scale(frame.Seconds())), Vel: drift})
		}
	}
}

func (p *player) take(events []mesh.Event) {
	r := p.run
	for _, ev := range events {
		switch ev := ev.(type) {
		case mesh.PlayerJoined:
			if p.seen[ev.ID] {
				r.fail("%s saw %s join twice", p.name, ev.Name)
			}
			p.seen[ev.ID] = true
		case mesh.PlayerLeft:
			if !p.seen[ev.ID] {
				r.fail("%s saw %s leave without joining", p.name, ev.Name)
			}
			delete(p.seen, ev.ID)
		case mesh.HostChanged:
			r.note("host", "who", p.name, "zone", ev.Zone, "host", ev.Host.Name)
			p.hosts[ev.Zone] = ev.Host.ID
		case mesh.StandingChanged:
			r.note("standing", "who", p.name, "zone", ev.Zone, "standing", ev.Standing)
		case mesh.RolledBack:
			r.note("rolled back", "who", p.name, "entity", ev.Entity.ID)
		case mesh.Synced:
			r.note("synced", "who", p.name, "zone", ev.Zone)
		case mesh.InputResult:
			r.note("result", "who", p.name, "id", ev.ID, "entity", ev.Entity, "status", ev.Status, "reason", ev.Reason)
			if l := r.counters[ev.Entity]; l != nil && ev.Status == mesh.Applied {
				l.applied++
			} else if l != nil && ev.Status == mesh.Refused {
				l.refused++
			}
		}
	}
}

// act does something about twice a second.
func (p *player) act(s *mesh.Session) {
	switch r := p.run; r.random.IntN(200) {
	case 0, 1, 2:
		p.body.GoTo(r.somewhere())
	case 3:
		p.body.Warp(r.somewhere())
	case 4: // anything, however far
		all := slices.Collect(r.world.Entities())
		e := pick(r, all...)
		p.input(e.ID, e.Class.Name)
	case 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19:
		if near := slices.Collect(s.Entities()); len(near) > 0 {
			e := pick(r, near...)
			for range pick(r, 1, 1, 1, 5) {
				p.input(e.ID, e.Class)
			}
		}
	}
}

func (p *player) input(id, class string) {
	r := p.run
	// It fails before the peer is admitted, and for loot that has just expired.
	if _, err := p.Input(id, pick(r, inputs[class]...), nil); err == nil {
		r.tally.Inputs++
		if r.counters[id] != nil {
			r.counters[id].sent++
		}
	}
}
