package meshtest

import (
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
)

func topics(a *actor, topic string) (n int) {
	for _, m := range events[mesh.Message](a) {
		if m.Topic == topic {
			n++
		}
	}
	return n
}

func TestUnreliableMessagesNeverCrowdOutReliableOnes(t *testing.T) {
	s := newStory(t)
	ada, bo := s.enter("ada", hall), s.enter("bo", hall)
	toBo := mesh.ToPeer(bo.Self().ID)
	bo.Stall(true) // it is loading a level
	must(t, ada.Send(toBo, "quest", nil))
	for i := range 5400 {
		must(t, ada.SendUnreliable(toBo, "voice", []byte(strconv.Itoa(i))))
		s.Run(5 * ms)
	}
	must(t, ada.Send(toBo, "quest", nil))
	s.Run(time.Second)
	bo.Stall(false)
	s.Run(time.Second)

	if quests, resyncs := topics(bo, "quest"), len(events[mesh.Resync](bo)); quests != 2 || resyncs > 0 {
		t.Errorf("bo got %d of 2 reliable messages, and %d resyncs", quests, resyncs)
	}
	if dropped := int(bo.Stats().Drops.Of(stats.Overflow)); dropped == 0 || topics(bo, "voice")+dropped != 5400 {
		t.Errorf("bo got %d unreliable messages, and counts %d as dropped", topics(bo, "voice"), dropped)
	}
	if messages := events[mesh.Message](bo); string(messages[len(messages)-2].Data) != "5399" {
		t.Errorf("the newest unreliable message is %q", messages[len(messages)-2].Data)
	}
}

func TestAPlayersMessagesNeverPrecedeItsJoining(t *testing.T) {
	early := 0
	for n := range 360 {
		s := newStory(t, seed(n), network(netem.Conditions{Latency: 30 * ms, Jitter: 10 * ms, Loss: 0.05}))
		ada := s.enter("ada", hall)
		bo := s.arrive(Account{}, mesh.Config{Name: "bo"}, hall)
		greeted := false
		bo.each = func() {
			if !greeted && bo.SendUnreliable(mesh.ToPeer(ada.Self().ID), "wave", nil) == nil {
				must(t, bo.Send(mesh.ToPeer(ada.Self().ID), "hello", nil))
				greeted = true
			}
		}
		s.within(20*time.Second, "the greeting", func() bool { return topics(ada, "hello") > 0 })
		first := slices.IndexFunc(ada.events, func(e mesh.Event) bool {
			_, isJoin := e.(mesh.PlayerJoined)
			_, isMessage := e.(mesh.Message)
			return isJoin || isMessage
		})
		if _, isMessage := ada.events[first].(mesh.Message); isMessage {
			early++
		}
	}
	if early > 0 {
		t.Errorf("a message came first in %d of 360 seeds", early)
	}
}

func TestASpectatorsMessagesWaitForNoJoining(t *testing.T) {
	s := newStory(t)
	ada := s.enter("ada", hall)
	eye := s.arrive(Account{}, mesh.Config{Name: "eye", Spectator: true}, hall)
	s.settle()
	must(t, eye.Send(mesh.ToZone("hall"), "cheer", nil))
	s.within(100*ms, "the message", func() bool { return topics(ada, "cheer") == 1 })
}

func TestDespawnedCarriesWhatTheLastInputSet(t *testing.T) {
	s := newStory(t, func(spec *world.Spec, _ *Options) {
		spec.Classes = append(spec.Classes, &entity.Class{
			Name:       "crate",
			Attributes: entity.Attributes{"breaker": entity.Text(""), "hits": entity.Int(0)},
			Inputs: map[string]entity.Handler{
				"Stack": func(tx *entity.Tx) error {
					tx.Spawn(entity.Spawn{Class: "crate"})
					return nil
				},
				"Hit": func(tx *entity.Tx) error {
					tx.Set("hits", entity.Int(tx.Int("hits")+1))
					return nil
				},
				"Break": func(tx *entity.Tx) error {
					tx.Set("breaker", entity.Text(tx.Sender().Name))
					tx.Despawn()
					return nil
				},
			},
		})
		spec.Entities = append(spec.Entities, world.Entity{ID: "crate", Class: "crate", Pos: hall})
	})
	ada, bo, cy := s.trio()
	bo.does("crate", "Stack", "")
	for _, id := range []string{events[mesh.Spawned](bo)[0].Entity.ID, "crate"} {
		bo.does(id, "Hit", "")
		bo.does(id, "Break", "")
	}
	s.settle()
	for _, a := range []*actor{ada, bo, cy} {
		gone := events[mesh.Despawned](a)
		if len(gone) != 2 {
			t.Fatalf("%s saw %d despawn", a.name, len(gone))
		}
		for _, e := range gone {
			if e.Entity.Text("breaker") != "bo" || e.Entity.Int("hits") != 1 {
				t.Errorf("%s saw %s broken by %q after %d hits", a.name, e.Entity.ID, e.Entity.Text("breaker"), e.Entity.Int("hits"))
			}
		}
	}
}

func TestMessagesDontWaitForEverForASampleThatNeverComes(t *testing.T) {
	s := newStory(t)
	ada := s.enter("ada", hall)
	s.net.Tamper = func(_, to *sim.Peer, c sim.Channel, b []byte) []byte {
		if c == sim.Motion && to == ada.machine {
			return nil
		}
		return b
	}
	bo := s.arrive(Account{}, mesh.Config{Name: "bo"}, hall)
	s.within(time.Second, "a link", func() bool { return bo.Send(mesh.ToPeer(ada.Self().ID), "hello", nil) == nil })
	s.within(6*time.Second, "the message", func() bool { return topics(ada, "hello") == 1 })
}

func TestASessionOutlastsAnImpostorRoomButNotForEver(t *testing.T) {
	for stays, isFinal := range map[time.Duration]bool{30 * time.Second: false, 5 * time.Minute: true} {
		s := newStory(t)
		ada := s.enter("ada", hall)
		ada.Unplug(true)
		s.Run(2 * time.Minute) // in which her room ends
		other := s.arrive(Account{}, mesh.Config{Name: "other", Version: "2"}, hall)
		s.Run(time.Second)
		ada.Unplug(false)
		s.Run(stays)
		other.Close()
		s.Run(time.Minute)
		if err := ada.Directory(); errors.Is(err, mesh.ErrGaveUp) != isFinal || (err == nil) == isFinal {
			t.Errorf("with the room on another version for %v, the directory is at %v", stays, err)
		}
	}
}
