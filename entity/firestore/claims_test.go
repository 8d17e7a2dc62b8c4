//go:build integration

package firestore

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// evening is one simulation, in which whoever makes a room owns it.
type evening struct {
	*meshtest.Sim
	t        *testing.T
	emulator emulator
}

// evenings counts them, so that each starts after the last has ended.
var evenings uint64

func (e emulator) evening(t *testing.T) evening {
	evenings++
	start := time.Now().Add(time.Duration(evenings) * 10 * time.Minute)
	return evening{Sim: meshtest.New(meshtest.Options{Seed: evenings, Start: start, MakerOwns: true}), t: t, emulator: e}
}

// add has a player join and add to the counter. All but visitors have the store.
func (ev evening) add(player string, cfg mesh.Config, amount string) *meshtest.Peer {
	ev.t.Helper()
	var err error
	cfg.World, err = world.New(world.Spec{Entities: []world.Entity{{ID: "count", Class: "counter"}}})
	must(ev.t, err)
	if !strings.HasPrefix(player, "visitor") {
		cfg.Store = ev.emulator.as(ev.t, player)
	}
	account := meshtest.Account{Player: player, Role: peer.Player}
	if player == "keeper" {
		account.Role = peer.Dedicated
	}
	p, err := ev.JoinAs(account, cfg, nil)
	must(ev.t, err)
	must(ev.t, ev.Settle(time.Minute))
	_, err = p.Input("count", "Add", []byte(amount))
	must(ev.t, err)
	ev.Run(5 * time.Second)
	return p
}

func expectCount(t *testing.T, who string, p *meshtest.Peer, want int64) {
	t.Helper()
	if got := p.Entity("count").Int("value"); got != want || p.Store() != nil || p.Unsaved() > 0 {
		t.Errorf("%s counts %d, want %d; unsaved: %d; the store is at %v", who, got, want, p.Unsaved(), p.Store())
	}
}

func (e emulator) squatting(t *testing.T) {
	room := mesh.Config{Room: "COTTAGE"}
	e.evening(t).add("eve", room, "500")
	// She does so with the first release too.
	eve := e.as(t, "eve")
	_, err := eve.byName(entity.Room{Name: room.Room}).Create(t.Context(), claim{Room: room.Room, Owner: "eve"})
	must(t, err)
	expectCount(t, "ada, after a stranger has saved under the name", e.evening(t).add("ada", room, "1"), 1)

	room.Room = "FARM"
	e.evening(t).add("ada", room, "10")
	together := e.evening(t)
	together.add("eve", room, "500")
	together.add("ada", room, "0")
	expectCount(t, "ada, after a stranger has opened her room first", e.evening(t).add("ada", room, "1"), 11)
}

func (e emulator) friends(t *testing.T) {
	room, hers := mesh.Config{Room: "camp", Owner: "ada"}, entity.Room{Name: "camp", Owner: "ada"}
	must(t, e.as(t, "ada").Share(t.Context(), hers, []string{"bo", "cy"}))
	for i, player := range []string{"bo", "ada", "cy", "bo"} {
		expectCount(t, player, e.evening(t).add(player, room, "1"), int64(i+1))
	}
	if err := e.as(t, "bo").Share(t.Context(), hers, []string{"eve"}); !errors.Is(err, entity.ErrReadOnly) {
		t.Errorf("bo shares it further: %v", err)
	}
	must(t, e.as(t, "ada").Share(t.Context(), hers, nil))
	e.evening(t).add("bo", room, "500")
	expectCount(t, "ada, after she has stopped sharing it", e.evening(t).add("ada", room, "1"), 5)
}

func (e emulator) friendsOnALevel(t *testing.T) {
	hers := entity.Room{Name: "CRYPT", Owner: "ada"}
	must(t, e.as(t, "ada").Share(t.Context(), hers, []string{"bo"}))
	saveAs := func(player, name string, counter uint64) error {
		record := &entity.Record{ID: "door", Stamp: entity.Stamp{Counter: counter, Writer: [16]byte{1}}}
		return e.as(t, player).Save(t.Context(), entity.Room{Name: name, Owner: "ada"}, []entity.Filed{{Record: record, Zone: "z"}})
	}
	const first, second = "CRYPT@0123456789ABCDEF", "CRYPT@FEDCBA9876543210"
	must(t, saveAs("bo", first, 1))
	must(t, saveAs("ada", first, 2))
	must(t, saveAs("ada", second, 1))
	must(t, saveAs("bo", second, 2))
	if saveAs("eve", first, 3) == nil || saveAs("eve", "CRYPT@0000000000000000", 1) == nil {
		t.Error("a stranger has saved a level")
	}
	bo := e.as(t, "bo")
	forged := claim{Room: first, Owner: "ada", Parent: bo.byOwner(hers).ID}
	if _, err := bo.byOwner(entity.Room{Name: "TOWER", Owner: "ada"}).Create(t.Context(), forged); err == nil {
		t.Error("a friend has claimed another room of hers")
	}
	must(t, e.as(t, "ada").Share(t.Context(), hers, nil))
	if saveAs("bo", first, 4) == nil {
		t.Error("bo saves a level that is no longer shared")
	}
}

func (e emulator) kept(t *testing.T) {
	yesterday := time.Now().Add(-24 * time.Hour).UnixMilli()
	e.put(t, "TOWN", "count", yesterday, thousand(yesterday))
	for name, saved := range map[string]int64{"TOWN": 1000, "NEWTOWN": 0} {
		room := mesh.Config{Room: name}
		expectCount(t, "the keeper", e.evening(t).add("keeper", room, "1"), saved+1)
		together := e.evening(t)
		together.add("visitor", room, "0")
		expectCount(t, "the keeper, in a visitor's room", together.add("keeper", room, "1"), saved+2)
		expectCount(t, "the keeper", e.evening(t).add("keeper", room, "1"), saved+3)
	}

	room := mesh.Config{Room: "MANOR"}
	e.evening(t).add("ada", room, "100")
	e.evening(t).add("keeper", room, "1")
	together := e.evening(t)
	expectCount(t, "ada, after a keeper has used the name", together.add("ada", room, "1"), 101)
	expectCount(t, "the keeper, in her room", together.add("keeper", room, "1"), 102)
}

func (e emulator) bothReleases(t *testing.T) {
	room := mesh.Config{Room: "BOTH"}
	first := e.evening(t)
	first.add("ada", room, "1")
	later := first.Now().UnixMilli()
	e.put(t, room.Room, "count", later, thousand(later))
	expectCount(t, "ada, after an evening on the first release", e.evening(t).add("ada", room, "1"), 1001)
	expectCount(t, "ada", e.evening(t).add("ada", room, "1"), 1002)
}
