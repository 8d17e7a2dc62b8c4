package state

import (
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

func TestAnEventsConsequencesComeBeforeTheNextEvent(t *testing.T) {
	var q Queue
	q.Post(Subscribe{Zone: 1})
	q.Post(Subscribe{Zone: 2})
	var order []zone.Index
	q.Drain(func(e Event) {
		z := e.(Subscribe).Zone
		order = append(order, z)
		if z < 100 {
			q.Post(Subscribe{Zone: z * 10})
		}
	})
	if want := []zone.Index{1, 10, 100, 2, 20, 200}; !slices.Equal(order, want) {
		t.Errorf("the order is %v, want %v", order, want)
	}
}

func TestAnAlarmKeepsTheNameOfItsEarliestDeadline(t *testing.T) {
	s := New(nil, peer.Info{}, 10)
	s.BeginReview()
	if s.Reached(30, "late") || s.Reached(20, "early") || !s.Reached(10, "due") {
		t.Error("only the deadline that is now has been reached")
	}
	if want := (Alarm{At: 20, Timer: "early"}); s.Alarm != want {
		t.Errorf("the alarm is %+v, want %+v", s.Alarm, want)
	}
}

func TestAPeerThatHasGoneIsNobody(t *testing.T) {
	owner := peer.Info{ID: peer.ID{1}, Player: "ada", Role: peer.Owner}
	guest := peer.Info{ID: peer.ID{2}, Player: "bo"}
	s := New(nil, owner, time.Hour)
	s.Peers.Set(guest.ID, NewPeer(guest))
	if s.Info(owner.ID) != owner || s.Info(guest.ID) != guest {
		t.Errorf("they are %+v and %+v", s.Info(owner.ID), s.Info(guest.ID))
	}
	s.Peers.Delete(guest.ID)
	if gone := s.Info(guest.ID); gone != (peer.Info{}) {
		t.Errorf("a peer without a link is %+v", gone)
	}
}

func TestAReplicasDigestsDependOnlyOnItsStamps(t *testing.T) {
	w, err := world.New(world.Spec{})
	if err != nil {
		t.Fatal(err)
	}
	record := func(id string, counter uint64) *entity.Record {
		return &entity.Record{ID: id, Stamp: entity.Stamp{Counter: counter}}
	}
	direct, roundabout := NewReplica(w, 0), NewReplica(w, 0)
	direct.Put(record("a", 2))
	direct.Put(record("b", 1))
	roundabout.Put(record("b", 1))
	roundabout.Put(record("a", 1))
	if direct.Digests(&Peer{}) == roundabout.Digests(&Peer{}) {
		t.Error("different stamps have the same digests")
	}
	roundabout.Put(record("a", 2))
	if direct.Digests(&Peer{}) != roundabout.Digests(&Peer{}) {
		t.Error("the same stamps have different digests")
	}
}
