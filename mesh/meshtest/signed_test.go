package meshtest

import (
	"crypto/ed25519"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// In these stories a changed client tries to be believed in the hall. Each lie is also told in
// a hall that is less well guarded, where it must work, or the test would prove nothing.

type guard uint8

const (
	unguarded guard = iota
	dedicatedOnly
	signed
)

func (g guard) String() string { return [...]string{"ordinary", "dedicated", "signed"}[g] }

func (g guard) edit(spec *world.Spec, _ *Options) {
	spec.Zones[0].Dedicated, spec.Zones[0].Signed = g == dedicatedOnly, g == signed
	spec.Zones[2].Signed = g == signed // the bell rings in the cellar too
}

// court has a referee, an honest player and a cheat in the hall, where the count is 1.
type court struct {
	*story
	hall               zone.Index
	config             mesh.Config // the referee's
	referee, bo, cheat *actor
}

func newCourt(t *testing.T, g guard, store *Store, edits ...func(*world.Spec, *Options)) *court {
	t.Helper()
	c := &court{story: newStory(t, append(edits, g.edit)...), config: mesh.Config{Name: "referee", SaveSecret: "secret"}}
	if store != nil {
		c.config.Store = store
	}
	c.hall = c.world.Index("hall")
	c.startReferee()
	c.bo, c.cheat = c.enter("bo", hall), c.enter("cheat", hall)
	c.bo.does("count", "Add", "")
	c.settle()
	return c
}

func (c *court) startReferee() {
	c.t.Helper()
	c.referee = c.arrive(Account{Role: peer.Dedicated}, c.config, hall)
	c.within(time.Minute, "the referee to be ready", func() bool { return len(events[mesh.Ready](c.referee)) > 0 })
}

func (a *actor) inside(f func(*state.State)) {
	a.machine.Session.Peek(func(n *node.Node) { f(n.State()) })
}

// tell has the cheat send messages to everyone whom it has a link to.
func (c *court) tell(messages ...wire.Message) {
	c.forged = true
	for _, to := range []*actor{c.referee, c.bo} {
		for _, m := range messages {
			c.cheat.machine.Inject(to.machine, sim.Control, wire.Append(nil, m))
		}
	}
}

// lie returns the count as it truly is, and at 99.
func (c *court) lie() (truth, lie *entity.Record) {
	c.cheat.inside(func(st *state.State) { truth = st.Held(c.hall).Get("count") })
	lie = new(*truth)
	lie.Stamp.Counter = uint64(c.Now().Add(time.Second).UnixMilli())
	lie.Attributes = []entity.Attribute{{Name: "value", Value: entity.Int(99)}}
	return truth, lie
}

// signedAs returns a record with a seal by the cheat's key, in the name of some peer, behind that one's ticket.
func (c *court) signedAs(who *actor, rec *entity.Record) []wire.Message {
	seal := &wire.Seal{Signer: who.Self().ID, Hashes: []wire.RecordHash{wire.HashOf(rec)}}
	c.cheat.inside(func(st *state.State) { copy(seal.Signature[:], ed25519.Sign(st.Key, seal.Text(0, "hall"))) })
	signer := &wire.Signer{}
	who.inside(func(st *state.State) { signer.Ticket = *st.Signaler.Ticket })
	return []wire.Message{signer, &wire.Records{Zone: c.hall, Records: []*entity.Record{rec}, Seals: []*wire.Seal{seal}}}
}

// isFooled reports whether anyone honest has ever shown a count other than 1.
func (c *court) isFooled(others ...*actor) bool {
	return slices.ContainsFunc(append(others, c.referee, c.bo), func(a *actor) bool {
		isFalse := func(e mesh.AttributeChanged) bool { return e.Entity == "count" && e.Value.Int() > 1 }
		return slices.ContainsFunc(events[mesh.AttributeChanged](a), isFalse) || a.Entity("count").Int("value") > 1
	})
}

var lies = map[string]func(*court){
	"a record": func(c *court) {
		_, lie := c.lie()
		c.tell(&wire.Records{Zone: c.hall, Records: []*entity.Record{lie}})
	},
	"a patch": func(c *court) {
		truth, lie := c.lie()
		edits, _ := wire.Diff(truth, lie)
		patch := wire.Patch{ID: "count", Edits: edits, Checksum: state.NewReplica(c.world, c.hall).ChecksumOf(lie)}
		c.tell(&wire.Commits{Zone: c.hall, Patches: []wire.Patch{patch}})
	},
	"its own signature": func(c *court) {
		_, lie := c.lie()
		c.tell(c.signedAs(c.cheat, lie)...)
	},
	"the referee's name": func(c *court) {
		_, lie := c.lie()
		c.tell(c.signedAs(c.referee, lie)...)
	},
	"a true seal on a false record": func(c *court) {
		truth, lie := c.lie()
		c.forged = true
		c.cheat.inside(func(st *state.State) {
			for _, to := range st.Peers.Values() {
				seals := st.SealsFor(to, st.Held(c.hall), []*entity.Record{truth})
				st.Send(to.ID, &wire.Records{Zone: c.hall, Records: []*entity.Record{lie}, Seals: seals})
			}
		})
	},
}

func TestNoLieIsBelievedInASignedZone(t *testing.T) {
	situations := map[string]struct {
		// fools is the best guard that a lie gets past.
		fools guard
		begin func(*court)
	}{
		"at work": {unguarded, func(*court) {}},
		"stalled": {unguarded, func(c *court) { c.referee.Stall(true); c.Run(3 * time.Second) }},
		"frozen":  {unguarded, func(c *court) { c.referee.Pause(); c.Run(3 * time.Second) }},
		"away":    {dedicatedOnly, func(c *court) { c.referee.Close(); c.Run(3 * time.Second) }},
		"restarting": {dedicatedOnly, func(c *court) {
			c.referee.Crash()
			c.Run(40 * time.Second)
			c.After(100*ms, func() { c.referee = c.arrive(Account{Role: peer.Dedicated}, c.config, hall) })
		}},
	}
	for when, situation := range situations {
		for what, lie := range lies {
			for _, g := range []guard{unguarded, dedicatedOnly, signed} {
				t.Run(when+"/"+what+"/"+g.String(), func(t *testing.T) {
					store := &Store{}
					c := newCourt(t, g, store)
					situation.begin(c)
					lie(c)
					c.Run(2 * time.Second)
					c.Heal()
					c.Run(5 * time.Second)
					if !c.referee.Running() {
						c.startReferee()
						c.Run(5 * time.Second)
					}
					mustFool := g <= situation.fools
					if c.isFooled() != mustFool || isSavedOver(t, store, 1) != mustFool {
						t.Errorf("it is believed: %t, and saved: %t", c.isFooled(), isSavedOver(t, store, 1))
					}
				})
			}
		}
	}
}

func isSavedOver(t *testing.T, store *Store, count int64) bool {
	t.Helper()
	saved, err := store.Load(t.Context(), testRoom, entity.Query{Zone: "hall", Placed: []string{"count"}})
	must(t, err)
	return len(saved) == 1 && saved[0].Attributes[0].Value.Int() > count
}

func TestMembersCarryASignedZoneThroughItsRefereesRestarts(t *testing.T) {
	c := newCourt(t, signed, nil)
	for range 40 {
		c.bo.does("chest", "Drop", "")
	}
	for round := range int64(3) {
		c.referee.Crash()
		c.Run(40 * time.Second)
		newcomer := c.enter("newcomer", hall)
		c.bo.Close()
		c.bo = newcomer
		c.expect("count", "value", entity.Int(1+round), newcomer)
		c.startReferee()
		c.bo.does("count", "Add", "")
		c.settle()
		c.expect("chest", "dropped", entity.Int(40), c.referee, c.bo)
	}
}

func TestARefereeThatStartsTakesNoLieFromACache(t *testing.T) {
	for _, g := range []guard{dedicatedOnly, signed} {
		c := newCourt(t, g, nil)
		_, lie := c.lie()
		c.forged = true
		c.cheat.body.Warp(cellar)
		c.bo.body.Warp(cellar)
		c.Run(time.Minute)
		c.referee.Close()
		c.cheat.inside(func(st *state.State) { st.Held(c.hall).Put(lie) })
		c.startReferee()
		c.Run(10 * time.Second)
		if want := map[guard]int64{dedicatedOnly: 99, signed: 1}[g]; c.referee.Entity("count").Int("value") != want {
			t.Errorf("in a %v hall the count is %d", g, c.referee.Entity("count").Int("value"))
		}
	}
}

func TestNoPlayersStoreIsBelievedInASignedZone(t *testing.T) {
	for _, g := range []guard{dedicatedOnly, signed} {
		c := newCourt(t, g, nil)
		c.forged = true
		c.referee.Close()
		edited := savedAt(t, 99, 0)
		save(t, edited, "count", 99, time.Duration(c.Now().UnixNano()))
		owner := c.keeper("owner", peer.Owner, edited, hall)
		c.Run(5 * time.Second)
		c.startReferee()
		c.Run(10 * time.Second)
		if c.isFooled(owner) != (g != signed) {
			t.Errorf("in a %v hall it is believed: %t", g, c.isFooled(owner))
		}
		if g == signed && owner.Standing("hall") != mesh.Firm {
			t.Error("the owner waits for a save that is never loaded")
		}
	}
}

func TestASharedStoreIsBelievedOnlyWithTheRefereesSeal(t *testing.T) {
	genuine := func(store *Store) *entity.Record {
		saved, err := store.Load(t.Context(), testRoom, entity.Query{Zone: "hall", Placed: []string{"count"}})
		must(t, err)
		return new(*saved[0])
	}
	for name, c := range map[string]struct {
		room   string
		tamper func(*entity.Record)
		want   int64
	}{
		"untouched":       {"TEST", func(*entity.Record) {}, 1},
		"edited":          {"TEST", func(r *entity.Record) { r.Attributes = []entity.Attribute{{Name: "value", Value: entity.Int(99)}} }, 0},
		"unsealed":        {"TEST", func(r *entity.Record) { r.Seal = "" }, 0},
		"of another room": {"OTHER", func(*entity.Record) {}, 0},
	} {
		first, copied := sharedStore(), sharedStore()
		newCourt(t, signed, first).referee.Close()
		rec := genuine(first)
		c.tamper(rec)
		must(t, copied.Save(t.Context(), entity.Room{Name: c.room}, []entity.Filed{{Record: rec}}))

		s := newStory(t, signed.edit, seed(2))
		s.forged = c.want == 0
		referee := s.arrive(Account{Role: peer.Dedicated}, mesh.Config{Room: c.room, Store: copied, SaveSecret: "secret"}, hall)
		player := s.arrive(Account{}, mesh.Config{Room: c.room, Store: copied}, hall)
		s.Run(10 * time.Second)
		s.expect("count", "value", entity.Int(c.want), referee, player)
		if errors.Is(referee.Store(), entity.ErrDamaged) != (c.want == 0) {
			t.Errorf("%s: the referee says %v", name, referee.Store())
		}
	}

	s := newStory(t, signed.edit)
	careless := s.arrive(Account{Role: peer.Dedicated}, mesh.Config{Store: sharedStore()}, hall)
	s.Run(time.Second)
	if err := careless.Err(); !errors.Is(err, mesh.ErrConfig) || !strings.Contains(err.Error(), "SaveSecret") {
		t.Errorf("with no secret it gives %v", err)
	}
}

// overhear returns what a referee sends a newcomer, once the gate is open.
func (s *story) overhear(room string) (said []wire.Message) {
	referee := s.arrive(Account{Role: peer.Dedicated}, mesh.Config{Room: room}, hall)
	s.Run(10 * time.Second)
	referee.does("gate", "Open", "")
	spy := s.arrive(Account{}, mesh.Config{Room: room}, hall)
	spy.Tap(func(_ peer.ID, data []byte) {
		switch m, _ := wire.Decode(data); m.(type) {
		case *wire.Signer, *wire.Records:
			said = append(said, m)
		}
	})
	s.Run(5 * time.Second)
	spy.Close()
	referee.Close()
	return said
}

func TestWhatARefereeSignedElsewhereIsNotBelieved(t *testing.T) {
	for name, c := range map[string]struct {
		room            string
		hasEnded, works bool
	}{
		"in this room":              {room: "test", works: true},
		"in another":                {room: "other"},
		"in an earlier of its name": {room: "test", hasEnded: true},
	} {
		s := newStory(t, signed.edit)
		s.forged = true
		if !c.hasEnded {
			s.enter("someone who keeps the room open", cellar)
		}
		said := s.overhear(c.room)
		s.Run(time.Minute)
		bo, cheat := s.enter("bo", hall), s.enter("cheat", hall)
		for _, m := range said {
			cheat.machine.Inject(bo.machine, sim.Control, wire.Append(nil, m))
		}
		s.Run(time.Second)
		if isOpen := bo.Entity("gate").Bool("open"); isOpen != c.works {
			t.Errorf("%s: the gate is open: %t", name, isOpen)
		}
	}
}

func TestAnOutputCannotBeFaked(t *testing.T) {
	lever := func(spec *world.Spec, _ *Options) {
		lever := world.Entity{ID: "lever", Class: "button", Pos: cellar, Connections: []entity.Connection{{Output: "OnPressed", Target: "count", Input: "Add"}}}
		spec.Entities = append(spec.Entities, lever)
	}
	for name, c := range map[string]struct {
		source   string
		isBeside bool
		fools    guard
	}{
		"from a zone that the cheat isn't in": {source: "lever"},
		"from no entity":                      {source: "ghost", isBeside: true},
		"from one with no such connection":    {source: "hatch", isBeside: true},
		"from one that the cheat could host":  {source: "lever", isBeside: true, fools: dedicatedOnly},
	} {
		for _, g := range []guard{unguarded, dedicatedOnly, signed} {
			court := newCourt(t, g, nil, lever)
			must(t, court.cheat.Watch("cellar", c.isBeside))
			court.Run(3 * time.Second)
			fake := entity.Input{ID: entity.InputID{Origin: 7}, Name: "Add", Source: c.source}
			court.tell(&wire.Input{Zone: court.hall, Run: 9, First: true, Expires: time.Duration(court.Now().Add(time.Minute).UnixNano()), Entity: "count", Input: fake})
			court.Run(2 * time.Second)
			if court.isFooled() != (g <= c.fools) {
				t.Errorf("%s, in a %v hall, it works: %t", name, g, court.isFooled())
			}
			if g == unguarded {
				continue
			}
			must(t, court.referee.Watch("cellar", g == signed))
			must(t, court.bo.Watch("cellar", true))
			court.Run(3 * time.Second)
			before := court.bo.Entity("count").Int("value")
			court.bo.does("lever", "Press", "")
			court.Run(5 * time.Second)
			court.expect("count", "value", entity.Int(before+1), court.referee)
		}
	}
}

func TestAnUnsignedZoneCannotBeWiredToASignedOne(t *testing.T) {
	spec := storySpec()
	spec.Zones[2].Signed = true
	if _, err := world.New(spec); err == nil || !strings.Contains(err.Error(), "signed zone") {
		t.Errorf("it gives %v", err)
	}
}

func TestCoinsCannotBeMadeUpInASignedZone(t *testing.T) {
	for name, lie := range map[string]func(*court){
		"a transfer": func(c *court) {
			clock := uint64(c.Now().UnixMilli())
			c.tell(&wire.Offer{Zone: c.hall, ID: 7, Clock: clock, MadeAt: clock, Source: "vault", Target: "box", Parcel: string(entity.Data(9).Bytes())})
		},
		"a copy of the ledger": func(c *court) {
			c.referee.Close()
			c.Run(3 * time.Second)
			var held *ledger.Snapshot
			c.cheat.inside(func(st *state.State) { held = st.Held(c.hall).Ledger.Confirmed })
			head := held.Head
			head.Stamp.Counter += 1000
			box := &entity.Record{ID: "box", Stamp: head.Stamp, Attributes: []entity.Attribute{{Name: "coins", Value: entity.Int(9)}}}
			forged := held.Next(head, []*entity.Record{box})
			c.tell(wire.CopyOf(c.hall, forged, ledger.Version{}).Parts(wire.BatchBytes)[0])
			c.Run(time.Second)
			c.startReferee()
		},
	} {
		for _, g := range []guard{dedicatedOnly, signed} {
			c := newCourt(t, g, sharedStore(), safes)
			c.bo.pays("safe", "Remit", 5, "tin", c.bo.OwnEntity().ID)
			c.settle()
			lie(c)
			c.Run(10 * time.Second)
			for _, a := range []*actor{c.referee, c.bo} {
				if coins := a.Entity("box").Int("coins"); (coins == 9) != (g != signed) || a.Entity("tin").Int("coins") != 5 {
					t.Errorf("%s, in a %v hall: %s sees %d in the box", name, g, a.name, coins)
				}
			}
		}
	}
}

func TestParcelsEnterASignedZoneOnlyFromAnother(t *testing.T) {
	c := newCourt(t, signed, &Store{}, safes)
	must(t, c.referee.Watch("cellar", true))
	c.bo.pays("safe", "Remit", 5, "vault", c.bo.OwnEntity().ID)
	c.settle()
	c.expectCoins(c.referee, map[string]int64{"vault": 50, "safe": 10})
	if r := c.bo.result(c.bo.pay(c.bo.OwnEntity().ID, "Remit", 1, "box")); r.Status != mesh.Refused || !strings.Contains(r.Reason, "signed zone") {
		t.Errorf("from a player's own it is %+v", r)
	}
}
