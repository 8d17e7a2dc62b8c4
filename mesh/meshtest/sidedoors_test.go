package meshtest

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/portable"
	"github.com/zonemesh/zonemesh/internal/spawnid"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// Most of these stories tell a lie in an ordinary zone, in the hope that the referee carries it into the signed hall.

func (c *court) soon() entity.Stamp {
	return entity.Stamp{Counter: uint64(c.Now().Add(time.Second).UnixMilli()), Writer: c.cheat.Self().ID}
}

// watchYard has all three watch the yard, which is an ordinary zone.
func (c *court) watchYard() zone.Index {
	for _, a := range []*actor{c.referee, c.bo, c.cheat} {
		must(c.t, a.Watch("yard", true))
	}
	c.Run(8 * time.Second)
	return c.world.Index("yard")
}

// forgeLedger sends a copy of an ordinary zone's ledger, with an escrow that nobody made.
func (c *court) forgeLedger(z zone.Index, e ledger.Escrow, records ...*entity.Record) {
	var held *ledger.Snapshot
	c.cheat.inside(func(st *state.State) { held = st.Held(z).Ledger.Confirmed })
	head := held.Head
	head.Stored, head.Voters, head.Stamp = true, nil, c.soon()
	head.Clock, e.MadeAt = head.Stamp.Counter, head.Stamp.Counter
	head.Escrows = []ledger.Escrow{e}
	for _, r := range records {
		r.Stamp = head.Stamp
	}
	c.tell(wire.CopyOf(z, held.Next(head, records), ledger.Version{}).Parts(wire.BatchBytes)[0])
}

func TestNoParcelIsSmuggledThroughAnOrdinaryLedger(t *testing.T) {
	store := &Store{}
	c := newCourt(t, signed, store, safes)
	c.forgeLedger(c.watchYard(), ledger.Escrow{ID: 7, Source: "vault", Target: "box", Zone: "hall", Parcel: string(entity.Data(9).Bytes())})
	c.Run(10 * time.Second)
	c.expect("box", "coins", entity.Int(0), c.referee, c.bo)
	if saved, _ := store.Load(t.Context(), testRoom, entity.Query{Placed: []string{"box"}}); len(saved) > 0 {
		t.Errorf("saved: %v", saved[0].Attributes)
	}
}

func TestNoPortableIsSmuggledThroughAnOrdinaryLedger(t *testing.T) {
	c := newCourt(t, signed, &Store{}, withPortables)
	id := spawnid.New(7, "yard")
	stub := &entity.Record{ID: id, Gone: true, Birth: &entity.Birth{Class: "relic", Pos: hall},
		Attributes: []entity.Attribute{{Name: "blasts", Value: entity.Int(99)}}, Portable: &portable.State{Hop: 1, Onward: "hall"}}
	stub.Portable.Place.Pos = hall
	c.forgeLedger(c.watchYard(), ledger.Escrow{ID: 7, Source: id, Target: id, Zone: "hall"}, stub)
	c.Run(10 * time.Second)
	if e := c.referee.Entity(id); e.Zone == "hall" {
		t.Errorf("a made-up relic is in the hall, with %d blasts", e.Int("blasts"))
	}
}

func TestASignedZonesPortableCannotBeShadowed(t *testing.T) {
	c := newCourt(t, signed, &Store{}, withPortables)
	z := c.watchYard()
	lie := &entity.Record{ID: "crate", Stamp: c.soon(), Attributes: []entity.Attribute{{Name: "value", Value: entity.Int(99)}}, Portable: &portable.State{Hop: 2}}
	lie.Portable.Place.Pos = yard
	c.tell(&wire.Records{Zone: z, Records: []*entity.Record{lie}})
	c.Run(5 * time.Second)
	c.expect("crate", "value", entity.Int(0), c.referee, c.bo)
	c.referee.inside(func(st *state.State) {
		if r := st.Held(c.hall).Get("crate"); r != nil && r.Gone {
			t.Errorf("the referee has written in the hall that the true crate left for %q", r.Portable.Onward)
		}
	})
}

func TestASignedZonesSpawnCannotBeShadowed(t *testing.T) {
	attic := func(spec *world.Spec, _ *Options) {
		spec.Zones = append(spec.Zones, world.Zone{Name: "attic", Area: zone.Rect(400, 0, 40, 40)})
	}
	c := newCourt(t, signed, &Store{}, attic)
	c.bo.does("chest", "Drop", "")
	id := c.bo.loot()[0].ID
	for _, a := range []*actor{c.referee, c.bo, c.cheat} {
		must(t, a.Watch("attic", true))
	}
	c.Run(8 * time.Second)
	lie := &entity.Record{ID: id, Stamp: c.soon(), Birth: &entity.Birth{Class: "loot", Pos: hall}, Attributes: []entity.Attribute{{Name: "gold", Value: entity.Int(99)}}}
	c.tell(&wire.Records{Zone: c.world.Index("attic"), Records: []*entity.Record{lie}})
	c.Run(3 * time.Second)
	c.expect(id, "gold", entity.Int(5), c.referee, c.bo)
}

func TestASignedZonesSaveCannotBeOverwrittenFromAnother(t *testing.T) {
	store := &Store{} // the referee's own
	c := newCourt(t, signed, store, savedClasses, safes)
	c.bo.does("chest", "Drop", "")
	c.bo.pays("safe", "Remit", 5, "tin")
	id := c.bo.loot()[0].ID
	z := c.watchYard()
	for _, id := range []string{id, ledger.HeadID("hall")} {
		c.tell(&wire.Records{Zone: z, Records: []*entity.Record{{ID: id, Stamp: c.soon(), Birth: &entity.Birth{Class: "loot", Pos: yard}}}})
	}
	c.Run(5 * time.Second)
	if saved, _ := store.Load(t.Context(), testRoom, entity.Query{Zone: "hall"}); len(saved) != 2 {
		t.Errorf("of the hall's loot and its ledger's head, %d are still saved", len(saved))
	}
	if r := c.bo.result(c.bo.pay("safe", "Remit", 1, "tin")); r.Status != mesh.Applied {
		t.Errorf("a payment in the hall is then %v: %s", r.Status, r.Reason)
	}
}

func TestASavedRecordThatPosesAsTheOriginIsDamaged(t *testing.T) {
	store := sharedStore()
	data, err := (&entity.Record{ID: ledger.OriginID, Stamp: entity.Stamp{Counter: 2}, Portable: &portable.State{Of: "safe"}}).MarshalBinary()
	must(t, err)
	rec := &entity.Record{}
	must(t, rec.UnmarshalBinary(data))
	must(t, store.Save(t.Context(), testRoom, []entity.Filed{{Record: rec}}))
	s := newStory(t, safes, signed.edit)
	s.forged = true
	referee := s.arrive(Account{Role: peer.Dedicated}, mesh.Config{Store: store, SaveSecret: "secret"}, hall)
	s.Run(5 * time.Second)
	if !errors.Is(referee.Store(), entity.ErrDamaged) {
		t.Errorf("the referee says %v", referee.Store())
	}
}

func TestANewcomerKnowsThatItLacksAnAbsentRefereesLedger(t *testing.T) {
	for _, g := range []guard{dedicatedOnly, signed} {
		store := sharedStore()
		c := newCourt(t, g, store, safes)
		c.bo.pays("safe", "Remit", 5, "tin")
		c.settle()
		c.referee.Close()
		c.Run(5 * time.Second)
		newcomer := c.arrive(Account{}, mesh.Config{Name: "newcomer", Store: store}, hall)
		c.Run(30 * time.Second)
		if e := newcomer.Entity("tin"); e.Int("coins") != 5 && e.Synced {
			t.Errorf("%v: it shows %d coins as synced, and the zone is %v; bo shows %d", g, e.Int("coins"), newcomer.Standing("hall"), c.bo.Entity("tin").Int("coins"))
		}
	}
}

func TestASecondRefereeKeepsTheFirstsLastCommit(t *testing.T) {
	c := newCourt(t, dedicatedOnly, nil)
	second := c.arrive(Account{Role: peer.Dedicated}, mesh.Config{Name: "second"}, hall)
	c.settle()
	c.expectHost("hall", c.referee, c.bo, second)
	c.Block([]*Peer{c.referee.Peer}, []*Peer{second.Peer})
	c.bo.does("count", "Add", "")
	c.referee.Crash()
	c.bo.Crash() // or it would replay its input
	c.Run(time.Minute)
	c.expect("count", "value", entity.Int(2), second, c.cheat)
}

func TestAClassThatReplacesABuiltinSendsToARefereesZone(t *testing.T) {
	own := func(spec *world.Spec, _ *Options) {
		spec.Classes = append(spec.Classes, &entity.Class{Name: "seat", Inputs: map[string]entity.Handler{
			"Go": func(tx *entity.Tx) error { tx.Send("count", "Add", nil); return nil }}})
		spec.Entities = append(spec.Entities, world.Entity{ID: "lever", Class: "seat", Pos: cellar})
	}
	c := newCourt(t, dedicatedOnly, nil, own)
	c.bo.does("lever", "Go", "")
	c.Run(15 * time.Second)
	c.expect("count", "value", entity.Int(2), c.referee)
}

func TestWhatAnHonestMemberBelievesARefereeDoesToo(t *testing.T) {
	c := newCourt(t, signed, nil)
	c.forged = true
	c.referee.Crash()
	c.bo.Close()
	c.Run(40 * time.Second)
	c.net.Tamper = func(from, _ *sim.Peer, ch sim.Channel, b []byte) []byte {
		m, _ := wire.Decode(b)
		s, is := m.(*wire.Signer)
		if !is || ch != sim.Control || from != c.cheat.machine {
			return b
		}
		text, _ := json.Marshal(s.Ticket)
		padded := strings.TrimSuffix(string(text), "]}") + `,{"kid":"` + strings.Repeat("<", 4000) + `"}]}`
		return append([]byte{b[0], byte(len(padded)) | 0x80, byte(len(padded) >> 7)}, padded...)
	}
	honest := c.arrive(Account{}, mesh.Config{Name: "honest"}, hall)
	c.Run(10 * time.Second)
	held := honest.Entity("count").Int("value")
	c.cheat.Close()
	c.Run(3 * time.Second)
	c.startReferee()
	c.Run(20 * time.Second)
	c.expect("count", "value", entity.Int(held), c.referee)
}
