//go:build integration

package signal_test

import (
	"flag"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/emulators"
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/signal"
	"github.com/zonemesh/zonemesh/signal/firebase"
)

func newBackend(t *testing.T, lease time.Duration) *firebase.Backend {
	t.Helper()
	backend, err := firebase.NewBackend(t.Context(), firebase.Config{Project: emulators.Project, Dev: true, Lease: lease})
	must(t, err)
	t.Cleanup(backend.Close)
	return backend
}

// instance returns a signaler on the emulator, and a way to kill it.
func instance(t *testing.T, lease time.Duration) (url string, backend *firebase.Backend, kill func()) {
	t.Helper()
	backend = newBackend(t, lease)
	s := listen(t, signal.Config{Secrets: []string{secret}, Backend: backend, Limits: signal.Limits{Guesses: 100, Joins: 1000}})
	// But for a large room's blocks, closing leaves Firestore just as a crash would.
	return s.URL(), backend, func() { s.Close(); backend.Close() }
}

var largeRoom = flag.Int("large-room", 300, "the peers in the large room, an even number up to 16384")

// joinOnceFree waits while the last places lie with another instance.
func joinOnceFree(t *testing.T, url string, room signaling.Hello) *client {
	t.Helper()
	for poll, end := time.Tick(250*time.Millisecond), time.Now().Add(patience); ; <-poll {
		c := newClient(t)
		code := c.try(url, room)
		if code == "" {
			return c
		}
		if code != signaling.RoomFull || time.Now().After(end) {
			t.Fatalf("refused: %s", code)
		}
	}
}

func TestFirestore(t *testing.T) {
	address := emulators.Firestore(t, "../cmd/signaler/firestore.rules")
	t.Setenv("FIRESTORE_EMULATOR_HOST", address)

	t.Run("conforms", func(t *testing.T) {
		here, _, _ := instance(t, 0)
		there, _, _ := instance(t, 0)
		conform(t, here, there)
	})

	t.Run("a room outlives its only instance, whoever comes first", func(t *testing.T) {
		const lease = 6 * time.Second
		url, _, kill := instance(t, lease)
		outlivesRestart(t, url, func() string {
			kill()
			next, _, _ := instance(t, lease)
			probe := signaling.Hello{Room: "home", Mode: signaling.JoinOnly, Password: "sesame"}
			eventually(t, "the room has gone with the lease", func() bool { return newClient(t).try(next, probe) == signaling.NoRoom })
			return next
		})
	})

	t.Run("codes cannot be guessed by making rooms", func(t *testing.T) {
		guessesAreLimited(t, listen(t, signal.Config{Backend: newBackend(t, 0)}).URL())
	})

	t.Run("a dead instance's entries and places go with its lease", func(t *testing.T) {
		here, backend, _ := instance(t, 6*time.Second)
		there, _, kill := instance(t, 6*time.Second)
		room := signaling.Hello{Room: "lease", Capacity: 2}
		ada, bo := newClient(t).join(here, room), newClient(t).join(there, room)
		ada.enter(1)
		bo.enter(1)
		ada.notice(bo)
		kill()
		ada.awaitChange(bo, signaling.Absent)
		cy := newClient(t).join(here, room)
		// Its entry and its lease are deleted too, not just ignored.
		for end := time.Now().Add(patience); backend.Usage().Deletes < 2; cy.enter(1) {
			if time.Now().After(end) {
				t.Fatalf("the usage is %+v", backend.Usage())
			}
		}
	})

	t.Run("an instance outgrows a connection's hundred streams", func(t *testing.T) {
		t.Setenv("FIRESTORE_EMULATOR_HOST", emulators.LimitStreams(t, address, 100))
		url, _, _ := instance(t, 0)
		const rooms, zones = 300, 1000
		var last *client
		for room := range rooms {
			if last != nil {
				last.idle()
			}
			last = newClient(t).join(url, signaling.Hello{Room: fmt.Sprint("many-", room)})
			for zone := room; zone < zones; zone += rooms {
				last.enter(uint16(1 + zone/rooms))
			}
		}
		// The last listener must really be listening.
		there, _, _ := instance(t, 0)
		visitor := newClient(t).join(there, signaling.Hello{Room: fmt.Sprint("many-", rooms-1)})
		visitor.enter(1)
		last.notice(visitor)
		if status, body := get(t, url, "/health", ""); status != http.StatusOK {
			t.Errorf("its health: %d, %s", status, body)
		}
	})

	t.Run("health fails while Firestore is out of reach", func(t *testing.T) {
		wire := emulators.NewWire(t, address)
		t.Setenv("FIRESTORE_EMULATOR_HOST", wire.Address)
		url, _, _ := instance(t, 3*time.Second)
		awaitHealth := func(want int) {
			t.Helper()
			for poll, end := time.Tick(100*time.Millisecond), time.Now().Add(patience); ; <-poll {
				status, body := get(t, url, "/health", "")
				if status == want {
					return
				}
				if time.Now().After(end) {
					t.Fatalf("its health: %d, %s", status, body)
				}
			}
		}
		wire.Cut(true)
		awaitHealth(http.StatusServiceUnavailable)
		wire.Cut(false)
		awaitHealth(http.StatusOK)
	})

	t.Run("a large room fills exactly, and its document stays small and cool", func(t *testing.T) {
		here, backend, _ := instance(t, 0)
		there, _, _ := instance(t, 0)
		newClient(t).join(here, signaling.Hello{Room: "largest", Capacity: signaling.MaxPeers})

		urls, room := []string{here, there}, signaling.Hello{Room: "large", Capacity: *largeRoom}
		var peers []*client
		for i := range room.Capacity {
			peers = append(peers, joinOnceFree(t, urls[i%2], room))
			if i != room.Capacity-2 { // that one is to move
				peers[i].idle()
			}
		}
		for _, url := range urls {
			if code := newClient(t).try(url, room); code != signaling.RoomFull {
				t.Errorf("one more is met with %q", code)
			}
		}
		must(t, backend.UpdateRoom(t.Context(), directory.KeyOf(&room), func(r *directory.Room, _ string) bool {
			if len(r.Places) > 66 {
				t.Errorf("the document lists %d places", len(r.Places))
			}
			return false
		}))

		mover := peers[room.Capacity-2]
		again := room
		again.Ticket = &mover.ticket
		mover.again().join(there, again)
		if code := mover.refusal(); code != signaling.Replaced {
			t.Errorf("the connection that a peer has moved from ends with %q", code)
		}
		peers[len(peers)-4].send(signaling.Message{Bye: true})
		joinOnceFree(t, there, room)
	})

	t.Run("in a large room a ghost gives way, a ban holds, and the longest there leads", func(t *testing.T) {
		here, _, _ := instance(t, 0)
		there, _, _ := instance(t, 0)
		room := signaling.Hello{Room: "crowd", Capacity: signaling.MaxRoster + 3}
		var first []*client
		for range signaling.MaxRoster {
			first = append(first, newClient(t).join(here, room))
			first[len(first)-1].idle()
		}
		ada := joinOnceFree(t, there, hearing("ada", room))
		eve := joinOnceFree(t, there, hearing("eve", room))
		joinOnceFree(t, there, hearing("bo", room)) // and never answers again
		bo := newClient(t).join(here, hearing("bo", room))
		for _, c := range first {
			c.send(signaling.Message{Bye: true})
		}
		ada.awaitLeader(ada)
		if code := ada.order(signaling.Order{Verb: signaling.Ban, Player: eve.claims.Player}); code != "" || eve.refusal() != signaling.Banned {
			t.Errorf("her ban: %q", code)
		}
		bo.awaitLeader(ada)
	})

	t.Run("a leader goes with its instance's lease", func(t *testing.T) {
		here, _, _ := instance(t, 6*time.Second)
		there, _, kill := instance(t, 6*time.Second)
		room := signaling.Hello{Room: "orphaned"}
		ada, bo := newClient(t).join(there, hearing("ada", room)), newClient(t).join(here, hearing("bo", room))
		bo.awaitLeader(ada)
		kill()
		bo.awaitLeader(bo)
	})

	t.Run("a listing reads each room once, and then only its changes", func(t *testing.T) {
		here, backend, _ := instance(t, 40*time.Second)
		there, _, _ := instance(t, 0)
		const public = 20
		for i := range 2 * public {
			newClient(t).join(there, signaling.Hello{Game: "costs", Room: fmt.Sprint(i), Settings: lobby.Settings{Public: i < public}}).idle()
		}
		reads := func(queries int) uint64 {
			before := backend.Usage().Reads
			for range queries {
				if page := ask(t, here, signaling.Query{Game: "costs"}).Page; len(page.Rooms) != public {
					t.Fatalf("it lists %d rooms", len(page.Rooms))
				}
			}
			return backend.Usage().Reads - before
		}
		first, later := reads(1), reads(100)
		t.Logf("the first query reads %d documents, and the next hundred %d", first, later)
		// A renewal of the lease may come in between, and reads every instance's.
		const leases = 10
		if first < public || first > public+leases || later > leases {
			t.Error("those are too many")
		}
	})

	t.Run("a deploy doesn't count a large room's peers twice", func(t *testing.T) {
		leaving, _, stop := instance(t, 0)
		next, _, _ := instance(t, 0)
		room := signaling.Hello{Room: "deploy", Capacity: 200}
		var peers []*client
		for i := range 160 {
			peers = append(peers, newClient(t).join(leaving, room))
			peers[i].idle()
		}
		stop()
		for _, p := range peers {
			again := room
			again.Ticket = &p.ticket
			p.again().join(next, again).idle()
		}
		for range 30 {
			newClient(t).join(next, room)
		}
	})

	t.Run("the rules keep clients out", func(t *testing.T) {
		for _, path := range []string{"zonemesh_rooms", "zonemesh_rooms/r/zonemesh_places", "zonemesh_rooms/r/zones/1/zonemesh_entries", "zonemesh_rendezvous", "zonemesh_instances", "zonemesh_instances/i/zonemesh_inbox"} {
			for _, method := range []string{http.MethodGet, http.MethodPost} {
				request, err := http.NewRequestWithContext(t.Context(), method, "http://"+address+"/v1/projects/"+emulators.Project+"/databases/(default)/documents/"+path, nil)
				must(t, err)
				response, err := http.DefaultClient.Do(request)
				must(t, err)
				must(t, response.Body.Close())
				if response.StatusCode != http.StatusForbidden {
					t.Errorf("%s %s: status %d", method, path, response.StatusCode)
				}
			}
		}
	})
}
