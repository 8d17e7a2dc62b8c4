package signal_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/signal"
)

// idle has a client answer pings and ignore messages from now on.
func (c *client) idle() {
	go func() {
		for {
			if _, _, err := c.conn.Read(c.t.Context()); err != nil {
				return
			}
		}
	}()
}

// leave says goodbye, and waits for the signaler to hang up.
func (c *client) leave() {
	c.t.Helper()
	c.send(signaling.Message{Bye: true})
	for c.read() != nil {
		continue
	}
}

// resume returns the same peer on a new connection, with its ticket, and the code of the refusal or "".
func (c *client) resume(url string, h signaling.Hello) (*client, signaling.Code) {
	c.t.Helper()
	h.Ticket = &c.ticket
	again := c.again()
	return again, again.try(url, h)
}

// eventually waits for what the signaler does in the background.
func eventually(t *testing.T, what string, so func() bool) {
	t.Helper()
	poll, end := time.Tick(20*time.Millisecond), time.Now().Add(patience)
	for !so() {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting until %s", what)
		}
		<-poll
	}
}

// reopen makes a room anew, once the last of that name has ended.
func reopen(t *testing.T, url string, room signaling.Hello) *client {
	t.Helper()
	room.Mode = signaling.Create
	maker := newClient(t)
	eventually(t, "the room has ended", func() bool { return maker.try(url, room) == "" })
	return maker
}

func as(token string, h signaling.Hello) signaling.Hello {
	h.Token = token
	return h
}

func withPassword(password string, h signaling.Hello) signaling.Hello {
	h.Password = password
	return h
}

func ghostGivesWay(t *testing.T, here, there string, room signaling.Hello) {
	room.Capacity = 2
	newClient(t).join(here, as("ada", room)).idle()

	crashed := newClient(t).join(here, as("bo", room))
	must(t, crashed.conn.CloseNow())
	if code := newClient(t).try(there, as("cy", room)); code != signaling.RoomFull {
		t.Errorf("a stranger asks for the place that is kept for bo: %q", code)
	}
	// This one never reads, and so answers no ping, like a machine that has lost its power.
	newClient(t).join(there, as("bo", room))
	playing := newClient(t).join(here, as("bo", room))
	playing.idle()

	if code := newClient(t).try(there, as("bo", room)); code != signaling.RoomFull {
		t.Errorf("a second window asks for the place of one that is playing: %q", code)
	}
}

func ghostLeavesItsZone(t *testing.T, here, there string, room signaling.Hello) {
	for _, player := range []string{"ada", "bo"} {
		c := newClient(t).join(here, as(player, room))
		c.enter(1)
		c.idle()
	}
	newClient(t).join(here, as("cy", room)).enter(1) // and never answers again
	if listing := newClient(t).join(there, as("cy", room)).enter(1); listing.Full {
		t.Error("the zone is full")
	}
}

func twoWindowsPlay(t *testing.T, here, there string, room signaling.Hello) {
	first := newClient(t).join(here, as("ada", room))
	first.enter(1)
	for _, url := range []string{here, there} {
		window := newClient(t).join(url, as("ada", room))
		if listing := window.enter(1); !slices.Contains(listing.Members, first.id) {
			t.Errorf("another window is told %+v", listing)
		}
		window.leave()
	}
}

func accentsDontCount(t *testing.T, here, there string, room signaling.Hello) {
	composed, decomposed := room, room
	composed.Room, composed.Password = "caf\u00e9", "s\u00e9same"
	decomposed.Room, decomposed.Password = "cafe\u0301", "se\u0301same"
	ada, bo := newClient(t).join(here, decomposed), newClient(t).join(there, composed)
	ada.enter(1)
	if listing := bo.enter(1); len(listing.Members) != 1 {
		t.Errorf("bo is told %+v", listing)
	}
	// A program of the first release files its save under the name in its ticket, and links only with tickets that have the same.
	if ada.claims.Room != "CAFE\u0301" || bo.claims.Room != ada.claims.Room {
		t.Errorf("their tickets are for %+q and %+q", ada.claims.Room, bo.claims.Room)
	}
}

func oldTicketIsNoKey(t *testing.T, here, there string, room signaling.Hello) {
	ada := newClient(t).join(here, as("ada", room))
	ada.leave()
	reopen(t, there, as("bo", withPassword("sesame", room)))

	if _, code := ada.resume(here, as("ada", room)); code != signaling.WrongPassword {
		t.Errorf("with the ticket of the room that has ended: %q", code)
	}
	back, code := ada.resume(here, as("ada", withPassword("sesame", room)))
	if code != "" || back.claims.Role != peer.Guest {
		t.Errorf("with the password too: %q, as %v", code, back.claims.Role)
	}
}

func passwordFindsNoOpenRoom(t *testing.T, here, there string, room signaling.Hello) {
	hers := as("ada", withPassword("sesame", room))
	ada := newClient(t).join(here, hers)
	ada.leave()
	reopen(t, there, as("eve", room))

	if code := newClient(t).try(here, hers); code != signaling.WrongPassword {
		t.Errorf("she returns the next day: %q", code)
	}
	if _, code := ada.resume(here, hers); code != signaling.WrongPassword {
		t.Errorf("her game wakes up, with its ticket: %q", code)
	}
}

// outlivesRestart takes a signaler's URL, and a way to replace it by one that has lost its rooms.
func outlivesRestart(t *testing.T, url string, restart func() (url string)) {
	room := signaling.Hello{Room: "home", Password: "sesame", Capacity: 3, Terms: signaling.Terms{Version: "1"}}
	ada, bo := newClient(t).join(url, as("ada", room)), newClient(t).join(url, as("bo", room))
	url = restart()

	squatted := signaling.Hello{Room: "home", Token: "eve", Terms: signaling.Terms{Version: "2"}}
	eve := newClient(t).join(url, squatted)
	// His ticket alone brings the password back.
	bo, code := bo.resume(url, as("bo", withPassword("", room)))
	if code != "" || bo.claims.Owner != ada.claims.Player || bo.claims.Capacity != 3 {
		t.Fatalf("the first to return is met with %q, and his ticket says %+v", code, bo.claims)
	}
	eve.refusal()
	if _, code := eve.resume(url, squatted); code != signaling.WrongPassword {
		t.Errorf("the one who came first tries again: %q", code)
	}
	if code := newClient(t).try(url, withPassword("sesame", squatted)); code != signaling.WrongVersion {
		t.Errorf("another version, with the password: %q", code)
	}
	if back, code := ada.resume(url, as("ada", room)); code != "" || back.claims.Role != peer.Owner {
		t.Errorf("the owner returns: %q, as %v", code, back.claims.Role)
	}
	newClient(t).join(url, room)
}

func TestARoomOutlivesARestartWhoeverComesFirst(t *testing.T) {
	cfg := signal.Config{Secrets: []string{secret}}
	first := listen(t, cfg)
	outlivesRestart(t, first.URL(), func() string {
		first.Close()
		return listen(t, cfg).URL()
	})
}

func TestAfterARestartARoomThatHadEndedDoesNotReturn(t *testing.T) {
	cfg, room := signal.Config{Secrets: []string{secret}}, signaling.Hello{Room: "home"}
	first := listen(t, cfg)
	eve := newClient(t).join(first.URL(), as("eve", room))
	eve.leave()
	hers := as("ada", withPassword("sesame", room))
	ada := reopen(t, first.URL(), hers)
	first.Close()

	url := listen(t, cfg).URL()
	eve.resume(url, as("eve", room))
	if back, code := ada.resume(url, hers); code != "" || back.claims.Role != peer.Owner {
		t.Errorf("the owner returns: %q, as %v", code, back.claims.Role)
	}
	if _, code := eve.resume(url, as("eve", room)); code != signaling.WrongPassword {
		t.Errorf("the earlier room's ticket: %q", code)
	}
}

// guessesAreLimited takes a signaler with the default limits, that has had no wrong guess.
func guessesAreLimited(t *testing.T, url string) {
	answered := 0
	for i := range 200 {
		guess := signaling.Hello{Room: signaling.NewCode([signaling.CodeLength]byte{byte(i), byte(i / 16)})}
		if i%2 == 1 {
			guess.Mode = signaling.Create
		}
		guesser := newClient(t)
		if guesser.try(url, guess) == "" {
			answered++
			guesser.leave()
		}
	}
	if answered < 10 || answered > 10+int(patience.Seconds())/10 {
		t.Errorf("%d of 200 guesses were answered", answered)
	}
	newClient(t).join(url, signaling.Hello{Room: "a name is no secret"})
	newClient(t).join(url, signaling.Hello{Mode: signaling.Create})
}

func TestCodesCannotBeGuessedByMakingRooms(t *testing.T) {
	guessesAreLimited(t, listen(t, signal.Config{}).URL())
}

func TestTicketHoldersReturnAtOnceFromOneAddress(t *testing.T) {
	const peers = 2000
	roomOf := func(i int) signaling.Hello { return signaling.Hello{Room: fmt.Sprint("room-", i/8)} }
	first := listen(t, signal.Config{Secrets: []string{secret}, Limits: signal.Limits{Joins: peers}})
	var clients []*client
	for i := range peers {
		c := newClient(t).join(first.URL(), roomOf(i))
		must(t, c.conn.CloseNow())
		clients = append(clients, c)
	}
	first.Close()

	url := listen(t, signal.Config{Secrets: []string{secret}}).URL()
	for i, c := range clients {
		back, code := c.resume(url, roomOf(i))
		if code != "" {
			t.Fatalf("peer %d is met with %q", i+1, code)
		}
		must(t, back.conn.CloseNow())
	}
	for i := range 500 {
		newClient(t).join(url, roomOf(i)).leave()
	}
}

func TestASecondRestartDoesNotGiveTheRoomToOneWhoWasTurnedOut(t *testing.T) {
	cfg, open := signal.Config{Secrets: []string{secret}}, signaling.Hello{Room: "home"}
	hers := as("ada", withPassword("sesame", open))
	ada := newClient(t).join(listen(t, cfg).URL(), hers)
	second := listen(t, cfg).URL()
	eve := newClient(t).join(second, as("eve", open))
	ada, _ = ada.resume(second, hers)
	for _, isEveFirst := range []bool{true, false} {
		third := listen(t, cfg).URL()
		if isEveFirst {
			eve.resume(third, as("eve", open))
		}
		back, _ := ada.resume(third, hers)
		if _, code := eve.resume(third, as("eve", open)); back.claims.Role != peer.Owner || code != signaling.WrongPassword {
			t.Errorf("with eve first: %t, ada is %v, and eve is met with %q", isEveFirst, back.claims.Role, code)
		}
	}
}
