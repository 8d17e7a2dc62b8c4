package signal_test

import (
	"crypto/ed25519"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/signal"
)

const secret = "the secret of the conformance suite"

func TestTheMemoryBackendConforms(t *testing.T) {
	url := listen(t, signal.Config{Secrets: []string{secret}, Limits: signal.Limits{Guesses: 100}}).URL()
	conform(t, url, url)
}

// conform holds a service to the protocol. It is reached at two URLs, which are
// two instances if the backend can have several.
func conform(t *testing.T, here, there string) {
	for name, test := range map[string]func(t *testing.T, here, there string, room signaling.Hello){
		"members are listed and told of changes":      listsAndTells,
		"of two who enter at once one sees the other": enterAtOnce,
		"a full zone turns a member away":             fullZone,
		"relays arrive in order":                      relaysInOrder,
		"rooms and games are sealed":                  sealed,
		"a sender cannot be forged":                   noForgedSender,
		"a peer ID cannot be taken over":              noTakeover,
		"a reconnect replaces the old connection":     reconnect,
		"codes, owners and passwords":                 codesAndPasswords,
		"only a valid ticket resumes":                 onlyValidTickets,
		"racing cannot overfill a room":               noOverfilling,
		"a place is kept for a cut socket":            placeIsKept,
		"a newer browser still links":                 newerBrowser,
		"game data is not relayed":                    noGameData,
		"a player's ghost gives way":                  ghostGivesWay,
		"public rooms are listed in pages":            pagesThroughRooms,
		"a private room is only looked up":            looksUpPrivateRooms,
		"parties who ask at once stay whole":          matchesPartiesAtOnce,
		"only the leader bans":                        onlyTheLeaderBans,
		"a ghost gives way in a zone too":             ghostLeavesItsZone,
		"two windows of a player both play":           twoWindowsPlay,
		"how accents are typed doesn't count":         accentsDontCount,
		"an ended room's ticket is no key":            oldTicketIsNoKey,
		"a password finds no open room":               passwordFindsNoOpenRoom,
	} {
		t.Run(name, func(t *testing.T) { test(t, here, there, signaling.Hello{Game: "g", Room: "../" + name}) })
	}
}

func listsAndTells(t *testing.T, here, there string, room signaling.Hello) {
	ada, bo := newClient(t).join(here, room), newClient(t).join(there, room)
	if l := ada.enter(1); len(l.Members) != 0 {
		t.Errorf("an empty zone lists %+v", l)
	}
	if l := bo.enter(1); !slices.Equal(l.Members, []peer.ID{ada.id}) || len(bo.enter(2).Members) != 0 {
		t.Errorf("bo is told %+v", l)
	}
	ada.notice(bo)
	bo.register(1, signaling.Holder)
	ada.awaitChange(bo, signaling.Holder)
	if l := newClient(t).join(here, room).enter(1); len(l.Members) != 1 || !slices.Equal(l.Holders, []signaling.Cache{{Peer: bo.id, Since: 5}}) {
		t.Errorf("a third is told %+v", l)
	}
	must(t, bo.conn.CloseNow())
	ada.awaitChange(bo, signaling.Absent)
}

func enterAtOnce(t *testing.T, here, there string, room signaling.Hello) {
	ada, bo := newClient(t).join(here, room), newClient(t).join(there, room)
	for zone := range uint16(20) {
		ada.register(zone, signaling.Member)
		if len(bo.enter(zone).Members)+len(ada.await(func(m *signaling.Message) bool { return m.Listing != nil }).Listing.Members) == 0 {
			t.Fatalf("both found zone %d empty", zone)
		}
	}
}

func fullZone(t *testing.T, here, there string, room signaling.Hello) {
	for i, url := range []string{here, there, here, there} {
		if l := newClient(t).join(url, room).enter(1); l.Full != (i == 3) {
			t.Errorf("member %d of 3 is told %+v", i+1, l)
		}
	}
}

func relaysInOrder(t *testing.T, here, there string, room signaling.Hello) {
	ada, bo := newClient(t).join(here, room), newClient(t).join(there, room)
	for attempt := range uint64(40) {
		ada.send(ada.offer(bo, attempt))
	}
	for attempt := range uint64(40) {
		if r := bo.nextRelay(); r.Attempt != attempt || !r.SignedBy(ada.claims.Key) {
			t.Fatalf("relay %d is %+v", attempt, r)
		}
	}
	bo.send(bo.offer(ada, 7))
	if ada.nextRelay().Attempt != 7 {
		t.Error("the answer went astray")
	}
}

func sealed(t *testing.T, here, there string, room signaling.Hello) {
	ada, bo := newClient(t).join(here, room), newClient(t).join(there, room)
	ada.enter(1)
	for _, elsewhere := range []signaling.Hello{{Game: "g", Room: "other"}, {Game: "h", Room: room.Room}, {Game: "g../", Room: room.Room[3:]}} {
		for _, url := range []string{here, there} {
			eve := newClient(t).join(url, elsewhere)
			if l := eve.enter(1); slices.Contains(l.Members, ada.id) {
				t.Errorf("from %+v she is listed", elsewhere)
			}
			eve.send(eve.offer(ada, 1))
			eve.sync()
		}
	}
	// It would be behind anything that had got through.
	bo.send(bo.offer(ada, 2))
	if ada.nextRelay().From != bo.id {
		t.Error("an offer crossed into another room")
	}
}

func noForgedSender(t *testing.T, here, there string, room signaling.Hello) {
	ada, bo, eve := newClient(t).join(here, room), newClient(t).join(there, room), newClient(t).join(there, room)
	// She shows bo's ticket as her own, and it is replaced with hers.
	borrowed := eve.offer(ada, 1)
	borrowed.Relay.Ticket = &bo.ticket
	eve.send(borrowed)
	if string(ada.nextRelay().Ticket.Claims) != string(eve.ticket.Claims) {
		t.Error("a borrowed ticket was passed on")
	}
	eve.send(bo.offer(ada, 1))
	if eve.refusal() != signaling.BadRequest {
		t.Error("she spoke in bo's name")
	}
}

func noTakeover(t *testing.T, here, there string, room signaling.Hello) {
	ada := newClient(t)
	var overheard signaling.Hello
	ada.try(here, room, func(h *signaling.Hello) { overheard = *h })
	for name, tamper := range map[string]func(*signaling.Hello){
		"her key":   func(h *signaling.Hello) { h.Key, h.Ticket = overheard.Key, &ada.ticket },
		"her hello": func(h *signaling.Hello) { *h = overheard },
		"no key":    func(h *signaling.Hello) { h.Key = nil },
	} {
		if code := newClient(t).try(there, room, tamper); code != signaling.Denied {
			t.Errorf("with %s: %q", name, code)
		}
	}
	ada.sync()
}

func reconnect(t *testing.T, here, there string, room signaling.Hello) {
	room.Capacity = 2
	old, bo := newClient(t).join(here, room), newClient(t).join(here, room)
	old.enter(1)
	// The room is full, and the signaler hasn't noticed that the old socket is dead.
	room.Ticket = &old.ticket
	ada := old.again().join(there, room)
	ada.enter(1)
	if code := old.refusal(); code != signaling.Replaced || old.read() != nil {
		t.Errorf("the old connection was told %q", code)
	}
	if l := bo.enter(1); !slices.Equal(l.Members, []peer.ID{ada.id}) || ada.claims.Role != peer.Owner {
		t.Errorf("after the old one's clean-up bo is told %+v, and ada is %v", l, ada.claims.Role)
	}
	bo.send(bo.offer(ada, 1))
	if ada.nextRelay().From != bo.id {
		t.Error("the offer went astray")
	}
	room.Ticket = nil
	if code := newClient(t).try(here, room); code != signaling.RoomFull {
		t.Errorf("the old one's clean-up freed her place: %q", code)
	}
}

func codesAndPasswords(t *testing.T, here, there string, _ signaling.Hello) {
	terms := signaling.Terms{Protocol: 1, Version: "1", World: "w"}
	ada := newClient(t).join(here, signaling.Hello{Mode: signaling.Create, Password: "sesame", Token: "ada's", Terms: terms})
	code := ada.claims.Room
	spoken := " " + strings.ToLower(code[:3]) + " " + code[3:]
	for want, h := range map[signaling.Code]signaling.Hello{
		signaling.NoRoom:        {Mode: signaling.JoinOnly, Room: code + "X"},
		signaling.RoomExists:    {Mode: signaling.Create, Room: spoken},
		signaling.WrongPassword: {Room: spoken, Password: "Sesame"},
		signaling.WrongWorld:    {Room: spoken, Password: "sesame", Terms: signaling.Terms{Protocol: 1, Version: "1"}},
		signaling.BadRequest:    {Room: " "},
	} {
		if got := newClient(t).try(there, h); got != want {
			t.Errorf("%+v: %q, want %q", h, got, want)
		}
	}
	right := signaling.Hello{Mode: signaling.JoinOnly, Room: spoken, Password: "sesame", Terms: terms}
	bo := newClient(t).join(there, right)
	right.Token = "ada's"
	second := newClient(t).join(there, right)
	if len(code) != 6 || ada.claims.Role != peer.Owner || bo.claims.Role != peer.Guest || second.claims.Role != peer.Owner || second.claims.Player != ada.claims.Player {
		t.Errorf("in room %q ada is %v, bo %v, and her second window %+v", code, ada.claims.Role, bo.claims.Role, second.claims)
	}
	ada.sync()
}

// A valid ticket lets its peer back in without the password. No other does.
func onlyValidTickets(t *testing.T, here, there string, room signaling.Hello) {
	room.Password = "sesame"
	ada := newClient(t).join(here, room)
	room.Password = ""
	eve, now := newClient(t), time.Duration(time.Now().UnixNano())
	claims := ticket.Claims{Game: "g", Room: ada.claims.Room, Player: eve.id.String(), Key: eve.key.Public().(ed25519.PublicKey)}
	elsewhere := claims
	elsewhere.Room = "ELSEWHERE"
	for name, tk := range map[string]ticket.Ticket{
		"expired":            ticket.NewIssuer(secret).Issue(claims, now-ticket.Life),
		"another signaler's": ticket.NewIssuer("other").Issue(claims, now),
		"another room's":     ticket.NewIssuer(secret).Issue(elsewhere, now),
		"another peer's":     ada.ticket,
	} {
		room.Ticket = &tk
		if eve.try(there, room) != signaling.WrongPassword {
			t.Errorf("%s ticket let her in", name)
		}
	}
	room.Ticket = new(ticket.NewIssuer(secret).Issue(claims, now))
	eve.join(there, room)
}

func noOverfilling(t *testing.T, here, there string, room signaling.Hello) {
	room.Capacity = 5
	var racers sync.WaitGroup
	var admitted, full atomic.Int32
	for i := range 24 {
		racers.Go(func() {
			switch newClient(t).try([]string{here, there}[i%2], room) {
			case "":
				admitted.Add(1)
			case signaling.RoomFull:
				full.Add(1)
			default:
			}
		})
	}
	racers.Wait()
	if admitted.Load() != 5 || full.Load() != 19 {
		t.Errorf("%d were admitted to 5 places, and %d told that it is full", admitted.Load(), full.Load())
	}
}

func placeIsKept(t *testing.T, here, there string, room signaling.Hello) {
	room.Capacity = 2
	ada, bo := newClient(t).join(here, room), newClient(t).join(there, room)
	ada.enter(1)
	bo.enter(1)
	ada.notice(bo)
	must(t, bo.conn.CloseNow())
	ada.awaitChange(bo, signaling.Absent)
	bo = bo.again().join(here, room)
	bo.send(signaling.Message{Bye: true})
	for end := time.Now().Add(patience); newClient(t).try(there, room) != ""; bo.read() {
		if time.Now().After(end) {
			t.Fatal("a goodbye didn't free the place")
		}
	}
}

func newerBrowser(t *testing.T, here, there string, room signaling.Hello) {
	ada, bo := newClient(t).join(here, room), newClient(t).join(there, room)
	offer, candidate := bo.offer(ada, 1), bo.offer(ada, 1)
	offer.Relay.Body += "a=of-next-year\r\na=long-lived-key:" + strings.Repeat("k", 600) + "\r\n"
	candidate.Relay.Kind, candidate.Relay.Ticket = signaling.Candidate, nil
	candidate.Relay.Body = "candidate:1 1 udp 2113937151 192.0.2.1 5000 typ host an-extension-of-next-year a=b,c"
	for _, m := range []signaling.Message{offer, candidate} {
		bo.send(m)
		if got := ada.nextRelay(); got.Body != m.Relay.Body {
			t.Errorf("ada got %q", got.Body)
		}
	}
}

func noGameData(t *testing.T, here, there string, room signaling.Hello) {
	ada := newClient(t).join(here, room)
	for name, tamper := range map[string]func(*signaling.Message){
		"chat":           func(m *signaling.Message) { m.Relay.Kind = "chat" },
		"a body of JSON": func(m *signaling.Message) { m.Relay.Body = `{"x":1}` },
		"lines of data":  func(m *signaling.Message) { m.Relay.Body += strings.Repeat("a=state:0102\r\n", 17) },
		"a false candidate": func(m *signaling.Message) {
			m.Relay.Kind, m.Relay.Ticket, m.Relay.Body = signaling.Candidate, nil, "candidate: x=1 y=2"
		},
		"an ask with a body": func(m *signaling.Message) { m.Relay.Kind = signaling.Ask },
		"a long signature":   func(m *signaling.Message) { m.Relay.Signature = make([]byte, 1000) },
		"a listing":          func(m *signaling.Message) { *m = signaling.Message{Listing: &signaling.Listing{}} },
	} {
		eve := newClient(t).join(there, room)
		m := eve.offer(ada, 1)
		tamper(&m)
		eve.send(m)
		if eve.refusal() != signaling.BadRequest {
			t.Errorf("%s was taken", name)
		}
	}
	// Well-formed offers at a game's rate are dropped once the pair's allowance is spent.
	eve, bo := newClient(t).join(there, room), newClient(t).join(there, room)
	for attempt := range uint64(600) {
		eve.send(eve.offer(ada, attempt))
	}
	eve.sync()
	bo.send(bo.offer(ada, 1))
	passed := 0
	for ada.nextRelay().From == eve.id {
		passed++
	}
	if passed < 80 || passed > 80+int(patience.Seconds()) {
		t.Errorf("%d of 600 got through", passed)
	}
}
