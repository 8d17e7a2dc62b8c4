package chaos

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// The simulator checks the protocol from inside. These checks use only what a
// game can see.

// checkFirm demands that every zone turns firm, once the dead have been given up.
func (r *run) checkFirm() error {
	var provisional error
	allFirm := func() bool {
		for _, p := range r.players {
			for zone := range p.Zones() {
				if p.Running() && p.Standing(zone) != mesh.Firm {
					provisional = fmt.Errorf("%s is still provisional in %s", p.name, zone)
					return false
				}
			}
		}
		return true
	}
	for end := r.sim.Elapsed() + settleLimit; !allFirm(); r.sim.Run(time.Second) {
		if r.sim.Elapsed() > end {
			return provisional
		}
	}
	return r.sim.Settle(settleLimit)
}

// checkQuiet demands that repairs stop. A late link can still bring a record,
// and the repair that spreads it, so the room gets a few tries.
func (r *run) checkQuiet() error {
	repairs := func() (n uint64) {
		for _, p := range r.players {
			n += p.Stats().Repairs
		}
		return n
	}
	for range 4 {
		before := repairs()
		r.sim.Run(quiet)
		if err := r.sim.Settle(settleLimit); err != nil || repairs() == before {
			return err
		}
	}
	return errors.New("repairs don't stop")
}

// checkAntiEntropy kills a host whose last commit has reached only some members,
// with nobody willing to take over. No takeover spreads it, so repair must.
func (r *run) checkAntiEntropy() error {
	running := r.running()
	members := slices.DeleteFunc(slices.Clone(running), func(p *player) bool { return !p.Synced("zone0") })
	i := slices.IndexFunc(members, func(p *player) bool { return p.Hosts("zone0") })
	if i < 0 || len(members) < 3 {
		return nil
	}
	host, deaf := members[i], members[(i+1)%len(members)]
	r.note("last host dies", "who", host.name, "unheard by", deaf.name)
	for _, p := range running {
		p.SetHosting(p == host)
	}
	r.sim.Block([]*meshtest.Peer{host.Peer}, []*meshtest.Peer{deaf.Peer})
	host.input("tally0", "counter")
	r.sim.Run(500 * time.Millisecond)
	host.Crash()
	return r.sim.Settle(settleLimit)
}

// checkViews compares what the players show. Each shows its own last frame, and loot may
// expire between two of those, so a difference counts if it is still there a moment later.
func (r *run) checkViews() error {
	if r.compareViews() == nil {
		return nil
	}
	r.sim.Run(500 * time.Millisecond)
	return r.compareViews()
}

func (r *run) compareViews() error {
	r.tally.Counted = 0
	running := r.running()
	var errs []error
	counted := map[string]bool{}
	for _, p := range running {
		for _, q := range running {
			if err := p.agreesWith(q); err != nil {
				errs = append(errs, fmt.Errorf("%s %w", p.name, err))
			}
		}
		if shown := len(slices.Collect(p.Players())); shown != len(p.seen) {
			errs = append(errs, fmt.Errorf("%s shows %d players, but its events add up to %d", p.name, shown, len(p.seen)))
		}
		for e := range p.Entities() {
			if l := r.counters[e.ID]; l != nil && p.Whole(e.ID) && !counted[e.ID] {
				counted[e.ID] = true
				r.tally.Counted += int(l.applied)
				errs = append(errs, l.check(e))
			}
			if e.Class == "seat" && !p.Host(e.Zone).ID.IsZero() && e.Text("sitter") != "" && !p.hasMember(e.Zone, e.Text("sitter")) {
				errs = append(errs, fmt.Errorf("%s sees %s taken by a peer who has left", p.name, e.ID))
			}
		}
	}
	return errors.Join(errs...)
}

// checkSaves has each player with a store visit the room again, alone and at the
// same moment in another simulation. What it shows now, it must find there.
func (r *run) checkSaves() error {
	if len(r.stores) == 0 {
		return nil
	}
	// A shared store may hold what a dead peer alone had seen. A pause has the
	// others load it, and brings nothing to the store that they hadn't owed it.
	for _, p := range r.players {
		if p.store != nil {
			p.Pause()
		}
	}
	r.sim.Run(2 * time.Second)
	r.sim.Heal()
	r.sim.Run(windDown)
	if err := r.sim.Settle(settleLimit); err != nil {
		return err
	}
	for _, p := range r.players {
		if p.store == nil || !p.Running() {
			continue
		}
		if p.Unsaved() > 0 || p.Store() != nil {
			return fmt.Errorf("%s has %d records unsaved (store: %v)", p.name, p.Unsaved(), p.Store()) //nolint:errorlint // it may be nil
		}
		if r.isSigned && p.Self().Role != peer.Dedicated {
			continue // only a referee loads and saves a signed zone
		}
		sim := meshtest.New(meshtest.Options{})
		sim.SkewSignaler(p.Now().Sub(sim.Now()))
		visitor, err := r.revisit(sim, p)
		if err != nil {
			return err
		}
		for zone := range p.Zones() {
			err = errors.Join(err, visitor.Watch(zone, true))
		}
		if err = errors.Join(err, sim.Settle(settleLimit)); err != nil {
			return err
		}
		// Loot that expires between the two views differs only for a moment.
		differing := r.compareSaved(p, visitor)
		sim.Run(time.Second)
		r.sim.Run(time.Second)
		for _, id := range r.compareSaved(p, visitor) {
			if slices.Contains(differing, id) {
				return fmt.Errorf("%s has nothing unsaved, but its store has %s otherwise", p.name, id)
			}
		}
	}
	return nil
}

const saveSecret = "chaos"

// revisit has someone open a player's store in a later simulation. A player who owned the room
// and then found it another's has saved that apart, and finds it again in that owner's room.
func (r *run) revisit(sim *meshtest.Sim, p *player) (*meshtest.Peer, error) {
	cfg := mesh.Config{World: r.world, Store: p.store, NoHost: true, SaveSecret: saveSecret}
	if r.isSigned {
		return sim.JoinAs(meshtest.Account{Role: peer.Dedicated}, cfg, nil)
	}
	i := slices.IndexFunc(r.players, func(q *player) bool { return q.Self().Player == p.Lobby().Owner })
	isKeeper := p.Self().Role == peer.Owner || p.Self().Role == peer.Dedicated
	if i < 0 || r.players[i].store == nil || isKeeper || !p.hasOwned {
		return sim.Join(cfg, nil)
	}
	owner := mesh.Config{World: r.world, Store: &meshtest.Store{}, NoHost: true, Spectator: true}
	if _, err := sim.JoinAs(meshtest.Account{Player: p.Lobby().Owner}, owner, nil); err != nil {
		return nil, err
	}
	sim.Run(time.Second)
	return sim.JoinAs(meshtest.Account{Player: p.Self().Player}, cfg, nil)
}

func (r *run) compareSaved(p *player, visitor *meshtest.Peer) (differing []string) {
	for _, e := range slices.AppendSeq(slices.Collect(p.Entities()), visitor.Entities()) {
		mine, found := p.Entity(e.ID), visitor.Entity(e.ID)
		switch {
		case !r.world.Class(e.Class).Saved || !p.Synced(e.Zone):
		case mine.Exists == found.Exists && maps.Equal(maps.Collect(mine.All()), maps.Collect(found.All())):
			r.tally.Restored++
		default:
			differing = append(differing, e.ID)
		}
	}
	return differing
}

// check allows for the inputs whose fate their senders never learned.
func (l *books) check(e mesh.Entity) error {
	if value := e.Int("value"); value < l.applied || value > l.sent-l.refused {
		return fmt.Errorf("%s counts %d, but of %d inputs %d were applied and %d refused", e.ID, value, l.sent, l.applied, l.refused)
	}
	return nil
}

func (p *player) hasMember(zone, id string) bool {
	return p.Self().ID.String() == id || slices.ContainsFunc(slices.Collect(p.Members(zone)), func(m peer.Info) bool { return m.ID.String() == id })
}

func (p *player) agreesWith(q *player) error {
	for zone := range p.Zones() {
		if p.hosts[zone] != p.Host(zone).ID && !p.Host(zone).ID.IsZero() {
			return fmt.Errorf("was never told that %s hosts %s", p.Host(zone).Name, zone)
		}
		if zone != q.Zone() || p == q {
			continue
		}
		tolerance := 0.02 * p.World().UnitsPerMetre()
		if shown, ok := p.Player(q.Self().ID); !ok || shown.Latest.Dist(q.body.State().Pos) > tolerance {
			return fmt.Errorf("doesn't show %s at rest at %v (shown: %t, at %v)", q.name, q.body.State().Pos, ok, shown.Latest)
		}
	}
	for e := range p.Entities() {
		if theirs := q.Entity(e.ID); q.Synced(e.Zone) && (!theirs.Exists || !maps.Equal(maps.Collect(e.All()), maps.Collect(theirs.All()))) {
			return fmt.Errorf("shows %s otherwise than %s does", e.ID, q.name)
		}
	}
	return nil
}
