//go:build integration

package firestore

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/entity/storetest"
	"github.com/zonemesh/zonemesh/internal/emulators"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// token is unsigned, as the Auth emulator's are. Without a player it is none.
func token(player string) string {
	if player == "" {
		return ""
	}
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"sub":%q,"user_id":%[1]q,"aud":%q,"dedicated":%t}`, player, emulators.Project, player == "keeper")
	return encode([]byte(`{"alg":"none","typ":"JWT"}`)) + "." + encode(claims) + "."
}

type emulator string

func (e emulator) open(t *testing.T, token func() string) *Store {
	t.Helper()
	s, err := Open(Config{Project: emulators.Project, Emulator: string(e), Token: func(context.Context) (string, error) { return token(), nil }})
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

func (e emulator) as(t *testing.T, player string) *Store {
	t.Helper()
	return e.open(t, func() string { return token(player) })
}

func TestFirestoreSaves(t *testing.T) {
	e := emulator(emulators.Firestore(t, "../../cmd/signaler/firestore.rules"))
	t.Run("conformance", e.conformance)
	t.Run("rules", e.rules)
	t.Run("visits", e.visits)
	t.Run("a stranger takes no name", e.squatting)
	t.Run("friends play without each other", e.friends)
	t.Run("and save its levels", e.friendsOnALevel)
	t.Run("a keeper's save is one whoever makes the room", e.kept)
	t.Run("an owner plays with both releases", e.bothReleases)
	t.Run("a group is saved whole", e.groups)
	t.Run("a pack follows its player", e.packs)
	t.Run("a portable is loaded once, where it was left", e.portables)
	t.Run("damage", e.damage)
	t.Run("earlier stamps", e.earlierStamps)
}

// These rules look up a different document for each record. So the emulator counts each
// look-up, as Google may count those of the real rules.
const uncachedRules = `rules_version = '2';
service cloud.firestore {
  match /databases/{database}/documents/zonemesh_saves/{room} {
    allow read, write: if true;
    match /zonemesh_records/{entity} {
      allow read: if true;
      allow write: if !exists(/databases/$(database)/documents/absent/$(entity));
    }
  }
}`

func TestABatchIsSavedThoughTheRulesMayLookUpOnlyTwentyDocuments(t *testing.T) {
	rules := filepath.Join(t.TempDir(), "rules")
	must(t, os.WriteFile(rules, []byte(uncachedRules), 0o600))
	store := emulator(emulators.Firestore(t, rules)).as(t, "ada")
	home := entity.Room{Game: "game", Name: "HOME", Owner: "ada"}
	var batch []entity.Filed
	for i := range 128 {
		batch = append(batch, entity.Filed{Record: &entity.Record{ID: fmt.Sprint("crate-", i), Stamp: entity.Stamp{Counter: 1, Writer: peer.ID{5}}}})
	}
	if err := store.merge(t.Context(), store.owned(home), batch, nil, new(skipped)); !errors.Is(err, entity.ErrReadOnly) {
		t.Fatalf("the emulator should refuse them in one commit: %v", err)
	}
	must(t, store.Save(t.Context(), home, batch))
	for _, filed := range batch {
		_, err := store.owned(home).record(filed.Record.ID).Get(t.Context())
		must(t, err)
	}
	// The most that one entry of a ledger writes, with its head and the origin.
	home.Name = "AWAY"
	must(t, store.Replace(t.Context(), home, entity.Stamp{}, batch[:18]))
}

func (e emulator) conformance(t *testing.T) {
	wire := emulators.NewWire(t, string(e))
	requests, deafAt := 0, 0
	flaky := emulator(wire.Address).open(t, func() string {
		requests++
		if requests == deafAt {
			wire.Deafen()
		}
		return token("ada")
	})
	first := map[*testing.T]bool{}
	storetest.Run(t, storetest.Subject{
		Owner: "ada",
		Open: func(t *testing.T) entity.Store {
			if !first[t] && t.Name() == "TestFirestoreSaves/conformance/a_lost_reply_is_harmless" {
				first[t] = true
				return flaky
			}
			return e.as(t, "ada")
		},
		LoseReply: func(save func(context.Context) error) error {
			deafAt = requests + 4 // a save looks at the token, finds its claim, reads, and then commits
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
			defer cancel()
			defer wire.Cut(false)
			return save(ctx)
		},
	})
}

// owned returns a room's save, if it is filed under its owner.
func (s *Store) owned(r entity.Room) save {
	return save{DocumentRef: s.byOwner(r), claim: claim{Game: r.Game, Room: r.Name, Owner: r.Owner}}
}

func gate(counter uint64) []entity.Filed {
	return []entity.Filed{{Record: &entity.Record{ID: "gate", Stamp: entity.Stamp{Counter: counter, Writer: peer.ID{5}}}}}
}

func (e emulator) rules(t *testing.T) {
	ctx, home := t.Context(), entity.Room{Game: "game", Name: "HOME", Owner: "ada"}
	ada, guest, neighbour, keeper, nobody := e.as(t, "ada"), e.as(t, "guest"), e.as(t, "bo"), e.as(t, "keeper"), e.as(t, "")
	if err := guest.Save(ctx, home, gate(1)); !errors.Is(err, entity.ErrReadOnly) {
		t.Errorf("a guest saves before the owner has: %v", err)
	}
	must(t, ada.Save(ctx, home, gate(10)))
	must(t, keeper.Save(ctx, home, gate(20)))
	must(t, neighbour.Save(ctx, entity.Room{Game: "game", Name: "NEXTDOOR", Owner: "bo"}, gate(10)))
	for name, s := range map[string]*Store{"guest": guest, "bo": neighbour} {
		// Each makes a room of that name, which is another save.
		must(t, s.Save(ctx, entity.Room{Game: "game", Name: "HOME", Owner: name}, gate(30)))
		if err := s.Save(ctx, home, gate(30)); !errors.Is(err, entity.ErrReadOnly) {
			t.Errorf("%s saves hers: %v", name, err)
		}
	}

	// A client needn't go through this package.
	denied := func(what string, err error) {
		t.Helper()
		if status.Code(err) != codes.PermissionDenied {
			t.Errorf("%s: %v", what, err)
		}
	}
	write := func(s *Store, id string, counter int64, writer byte) error {
		_, err := s.owned(home).record(id).Set(ctx, document{Record: "{}", Counter: counter, Writer: peer.ID{writer}.String()})
		return err
	}
	for name, s := range map[string]*Store{"guest": guest, "bo": neighbour, "nobody": nobody} {
		denied(name+" changes a record", write(s, "gate", 30, 5))
		denied(name+" adds one", write(s, "new", 30, 5))
		_, err := s.byOwner(home).Update(ctx, []firestore.Update{{Path: "writers", Value: []string{name}}})
		denied(name+" shares it", err)
		_, err = s.byOwner(entity.Room{Name: "UNSAVED", Owner: "ada"}).Create(ctx, claim{Room: "UNSAVED", Owner: name})
		denied(name+" takes her place under another name", err)
	}
	for name, s := range map[string]*Store{"ada": ada, "keeper": keeper, "guest": guest, "bo": neighbour, "nobody": nobody} {
		denied(name+" lowers a counter", write(s, "gate", 19, 9))
		denied(name+" lowers a writer", write(s, "gate", 20, 4))
		denied(name+" rewrites a stamp", write(s, "gate", 20, 5))
		denied(name+" writes far ahead", write(s, "gate", time.Now().Add(72*time.Hour).UnixMilli(), 5))
		_, err := s.owned(home).record("gate").Delete(ctx)
		denied(name+" deletes a record", err)
		_, err = s.byOwner(home).Set(ctx, claim{Game: "game", Room: "HOME", Owner: name})
		denied(name+" claims the room", err)
		_, err = s.byOwner(home).Update(ctx, []firestore.Update{{Path: "owner", Value: "bo"}})
		denied(name+" changes its owner", err)
		_, err = s.byOwner(home).Delete(ctx)
		denied(name+" deletes the claim", err)
		_, err = s.db.Collection(rooms).Documents(ctx).GetAll()
		denied(name+" lists the rooms", err)
		_, err = s.db.CollectionGroup(records).Documents(ctx).GetAll()
		denied(name+" lists all records", err)
	}
	must(t, write(ada, "control", 30, 5))

	query := entity.Query{Zone: "hall", Placed: []string{"gate"}}
	_, err := nobody.Load(ctx, home, query)
	denied("nobody reads", err)
	if got, err := guest.Load(ctx, home, query); err != nil || len(got) != 1 || got[0].Stamp != gate(20)[0].Stamp {
		t.Errorf("a guest reads %v: %v", got, err)
	}
}

// The simulator's clock isn't Firestore's, so its signaler is set to that.
func (e emulator) visits(t *testing.T) {
	w, err := world.New(world.Spec{Entities: []world.Entity{{ID: "count", Class: "counter"}}})
	must(t, err)
	seed := uint64(0)
	visit := func(player string, role peer.Role) int64 {
		seed++
		sim := meshtest.New(meshtest.Options{Seed: seed})
		sim.SkewSignaler(time.Since(sim.Now()))
		p, err := sim.JoinAs(meshtest.Account{Player: player, Role: role}, mesh.Config{World: w, Owner: "ada", Store: e.as(t, player)}, nil)
		must(t, err)
		must(t, sim.Settle(time.Minute))
		_, err = p.Input("count", "Add", nil)
		must(t, err)
		must(t, sim.Settle(time.Minute))
		p.Close()
		if p.Unsaved() > 0 || p.Store() != nil || errors.Is(p.Err(), mesh.ErrUnsaved) {
			t.Errorf("%s has %d unsaved: %v", player, p.Unsaved(), p.Store())
		}
		return p.Entity("count").Int("value")
	}
	if got := [...]int64{visit("ada", peer.Owner), visit("guest", peer.Guest), visit("ada", peer.Owner)}; got != [...]int64{1, 2, 2} {
		t.Errorf("the owner, a guest and the owner again count up to %v", got)
	}
}

// play has the owner of a room add one to some counters, and returns the session once it has closed.
func (e emulator) play(t *testing.T, room string, seed uint64, ids ...string) *meshtest.Peer {
	t.Helper()
	w, err := world.New(world.Spec{Entities: []world.Entity{{ID: "count", Class: "counter"}, {ID: "other", Class: "counter"}}})
	must(t, err)
	sim := meshtest.New(meshtest.Options{Seed: seed, Start: time.Now()})
	p, err := sim.JoinAs(meshtest.Account{Player: "ada", Role: peer.Owner}, mesh.Config{Room: room, World: w, Store: e.as(t, "ada")}, nil)
	must(t, err)
	must(t, sim.Settle(time.Minute))
	for _, id := range ids {
		_, err = p.Input(id, "Add", nil)
		must(t, err)
	}
	sim.Run(10 * time.Second)
	p.Close()
	return p
}

// put writes a document as the first release did.
func (e emulator) put(t *testing.T, room, id string, counter int64, record string) *firestore.DocumentRef {
	t.Helper()
	s, r := e.as(t, "ada"), entity.Room{Name: room, Owner: "ada"}
	sv := save{DocumentRef: s.byName(r)}
	_, _ = sv.Create(t.Context(), claim{Room: room, Owner: "ada"}) // it may exist, and else the next write fails
	_, err := sv.record(id).Set(t.Context(), document{Record: record, Counter: counter, Writer: peer.ID{5}.String()})
	must(t, err)
	return sv.record(id)
}

func thousand(counter int64) string {
	return fmt.Sprintf(`{"format":1,"id":"count","counter":%d,"writer":"%v","attributes":[{"name":"value","kind":"int","value":"1000"}]}`, counter, peer.ID{5})
}

func (e emulator) damage(t *testing.T) {
	yesterday := time.Now().Add(-24 * time.Hour).UnixMilli()
	e.put(t, "DAMAGED", "count", yesterday, thousand(yesterday))
	damaged := e.put(t, "DAMAGED", "other", yesterday, "{")
	for visit := range int64(2) {
		p := e.play(t, "DAMAGED", uint64(visit), "count", "other")
		if got := p.Entity("count").Int("value"); got != 1001+visit {
			t.Errorf("visit %d counts up to %d", visit, got)
		}
		if err := p.Store(); !errors.Is(err, entity.ErrDamaged) || !strings.Contains(err.Error(), `"other"`) {
			t.Errorf("the store is at %v", err)
		}
	}
	snapshot, err := damaged.Get(t.Context())
	if err != nil || snapshot.Data()["record"] != "{" {
		t.Errorf("the damaged document is now %v (%v)", snapshot.Data(), err)
	}
}

func (e emulator) earlierStamps(t *testing.T) {
	for room, offset := range map[string]time.Duration{"YESTERDAY": -24 * time.Hour, "AHEAD": 40 * time.Hour} {
		counter := time.Now().Add(offset).UnixMilli()
		e.put(t, room, "count", counter, thousand(counter))
		for visit := range int64(2) {
			p := e.play(t, room, uint64(visit), "count")
			if got := p.Entity("count").Int("value"); got != 1001+visit || p.Store() != nil || p.Standing(world.DefaultZone) != mesh.Firm {
				t.Errorf("%s: visit %d counts up to %d, is %v, and has its store at %v", room, visit, got, p.Standing(world.DefaultZone), p.Store())
			}
		}
	}
}
