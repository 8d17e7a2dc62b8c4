package signal_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/signal"
)

// hearing makes a hello that of a peer of this release.
func hearing(token string, h signaling.Hello) signaling.Hello {
	h.Token, h.Name, h.Capabilities = token, token, signaling.Lobbies
	return h
}

func (c *client) awaitLeader(leader *client) {
	c.t.Helper()
	c.await(func(m *signaling.Message) bool { return m.Leadership != nil && m.Leadership.Leader.Peer == leader.id })
}

// order returns the code of its refusal, or "".
func (c *client) order(o signaling.Order) signaling.Code {
	c.t.Helper()
	c.send(signaling.Message{Order: &o})
	if refusal := c.await(func(m *signaling.Message) bool { return m.Outcome != nil }).Outcome.Refusal; refusal != nil {
		return refusal.Code
	}
	return ""
}

func ask(t *testing.T, url string, q signaling.Query) *signaling.Message {
	t.Helper()
	c := newClient(t)
	c.dial(url)
	c.conn.SetReadLimit(signaling.MaxReply)
	c.read()
	c.send(signaling.Message{Query: &q})
	return c.read()
}

func pagesThroughRooms(t *testing.T, here, there string, room signaling.Hello) {
	room.Game = "pages"
	room.Settings = lobby.Settings{Public: true, Setup: make([]byte, lobby.MaxSetup), Tags: lobby.Tags{}}
	for i := range lobby.MaxTags {
		room.Settings.Tags[fmt.Sprint(i, strings.Repeat("<", lobby.MaxTagKey-2))] = strings.Repeat("<", lobby.MaxTagValue)
	}
	var want []string
	for i := range 12 {
		room.Room = fmt.Sprintf("R%02d", i)
		newClient(t).join([]string{here, there}[i%2], room)
		want = append(want, room.Room)
	}
	// Rooms as large as they can be don't all fit one message.
	eventually(t, "all are listed, once each", func() bool {
		var got []string
		for q := (signaling.Query{Game: room.Game}); ; {
			page := ask(t, here, q).Page
			for _, s := range page.Rooms {
				got = append(got, s.Room)
			}
			q.After = page.Next
			if page.Next == "" {
				return slices.Equal(got, want)
			}
		}
	})
}

func looksUpPrivateRooms(t *testing.T, here, there string, room signaling.Hello) {
	room.Game, room.Password, room.Settings.Setup = "private", "sesame", []byte("seed=7")
	newClient(t).join(here, room)
	if m := ask(t, there, signaling.Query{Game: room.Game, Room: room.Room}); m.Refusal == nil || m.Refusal.Code != signaling.WrongPassword {
		t.Errorf("without the password: %s", m.Encode())
	}
	if m := ask(t, there, signaling.Query{Game: room.Game, Room: room.Room, Password: "sesame"}); m.Page == nil || string(m.Page.Rooms[0].Setup) != "seed=7" {
		t.Errorf("with it: %s", m.Encode())
	}
	if m := ask(t, there, signaling.Query{Game: room.Game}); m.Page == nil || len(m.Page.Rooms) > 0 {
		t.Errorf("the list: %s", m.Encode())
	}
}

func matchesPartiesAtOnce(t *testing.T, here, there string, _ signaling.Hello) {
	const parties, size = 6, 3
	var racers sync.WaitGroup
	var rooms [parties * size]string
	for i := range rooms {
		racers.Go(func() {
			c := newClient(t)
			c.try([]string{here, there}[i%2], signaling.Hello{Game: "parties", Mode: signaling.Quick, Capacity: 7, Party: signaling.Party{Key: fmt.Sprint(i / size), Size: size}})
			rooms[i] = c.claims.Room
		})
	}
	racers.Wait()
	players := map[string]int{}
	for i, room := range rooms {
		players[room]++
		if room == "" || room != rooms[i/size*size] {
			t.Fatalf("party %d is split: %q", i/size, rooms)
		}
	}
	if !slices.Equal(slices.Collect(maps.Values(players)), []int{6, 6, 6}) {
		t.Errorf("the rooms have %v", players)
	}
}

func onlyTheLeaderBans(t *testing.T, here, there string, room signaling.Hello) {
	ada, eve := newClient(t).join(here, hearing("ada", room)), newClient(t).join(there, hearing("eve", room))
	bo := newClient(t).join(there, hearing("bo", room))
	bo.awaitLeader(ada)
	if code := eve.order(signaling.Order{Verb: signaling.Ban, Player: bo.claims.Player}); code != signaling.NotLeader {
		t.Errorf("a guest's ban: %q", code)
	}
	if code := ada.order(signaling.Order{Verb: signaling.Ban, Player: eve.claims.Player, Reason: "spam"}); code != "" {
		t.Fatalf("the leader's: %q", code)
	}
	signed := bo.await(func(m *signaling.Message) bool { return m.Notice != nil }).Notice
	notice, err := signed.Verify(bo.welcome.Keys, lobby.RoomOf(bo.claims))
	if err != nil || !notice.Excludes(eve.claims.Info(), eve.claims.Since) || notice.Reason != "spam" {
		t.Errorf("bo is told %+v: %v", notice, err)
	}
	if code := eve.refusal(); code != signaling.Banned {
		t.Errorf("eve is told %q", code)
	}
	for _, url := range []string{here, there} {
		_, withTicket := eve.resume(url, hearing("eve", room))
		if without := newClient(t).try(url, hearing("eve", room)); withTicket != signaling.Banned || without != signaling.Banned {
			t.Errorf("she is met with %q and %q", withTicket, without)
		}
	}
}

func TestAdmitHasItsSayOnEachRoomOfAQuickMatch(t *testing.T) {
	url := listen(t, signal.Config{Admit: func(_ context.Context, a *signal.Applicant) error {
		if a.Room == "MEMBERS" && a.Token != "member" || a.Token == "outlaw" {
			return errors.New("no")
		}
		return nil
	}}).URL()
	newClient(t).join(url, signaling.Hello{Room: "members", Token: "member", Settings: lobby.Settings{Public: true}})
	if c := newClient(t).join(url, signaling.Hello{Mode: signaling.Quick}); c.claims.Room == "MEMBERS" {
		t.Error("a quick match got round the hook")
	}
	if code := newClient(t).try(url, signaling.Hello{Mode: signaling.Quick, Token: "outlaw"}); code != signaling.Denied {
		t.Errorf("one whom it denies everything: %q", code)
	}
}

func TestQueriesGuessesAndOrdersAreLimited(t *testing.T) {
	url := listen(t, signal.Config{Limits: signal.Limits{Joins: 0.02, Guesses: never}}).URL()
	ada := newClient(t).join(url, hearing("ada", lobbyHello))
	var codes []signaling.Code
	for _, q := range []signaling.Query{{Room: "CCCCCC"}, {Room: "lobby"}, {Limit: 101}, {}, {}} {
		code := signaling.Code("page")
		if m := ask(t, url, q); m.Refusal != nil {
			code = m.Refusal.Code
		}
		codes = append(codes, code)
	}
	if want := []signaling.Code{signaling.NoRoom, signaling.TooFast, signaling.BadRequest, "page", signaling.TooFast}; !slices.Equal(codes, want) {
		t.Errorf("the answers are %q", codes)
	}
	obeyed := 0
	for ada.order(signaling.Order{Verb: signaling.Lock}) == "" {
		obeyed++
	}
	if obeyed < 64 || obeyed > 64+2*int(patience.Seconds()) {
		t.Errorf("%d orders were obeyed", obeyed)
	}
	ada.sync()
}

func TestAGuestsKeyCannotBeBorrowed(t *testing.T) {
	url := listen(t, signal.Config{}).URL()
	guest, ada := newClient(t), newClient(t)
	ada.dial(url)
	nonce := ada.read().Challenge.Nonce
	hello := signaling.Hello{Version: signaling.Version, Room: "r"}
	hello.Prove(ada.key, nonce)
	hello.Guest = signaling.NewGuest(guest.key, hello.Key, nonce)
	ada.send(signaling.Message{Hello: &hello})
	claims, err := ada.read().Welcome.Ticket.Read()
	if err != nil || claims.Player != hello.Guest.Player() || claims.Role != peer.Owner {
		t.Errorf("she is %+v: %v", claims, err)
	}
	if code := newClient(t).try(url, signaling.Hello{Room: "r", Guest: hello.Guest}); code != signaling.Denied {
		t.Errorf("her proof, played again: %q", code)
	}
}

func TestABannedPlayersTicketDoesNotServeAnother(t *testing.T) {
	url, room := listen(t, signal.Config{}).URL(), signaling.Hello{Room: "r", Password: "sesame"}
	ada, eve := newClient(t).join(url, hearing("ada", room)), newClient(t).join(url, hearing("eve", room))
	ada.order(signaling.Order{Verb: signaling.Ban, Player: eve.claims.Player})
	ada.order(signaling.Order{Verb: signaling.Lock})
	if _, code := eve.resume(url, hearing("afresh", room)); code != signaling.Locked {
		t.Errorf("she is met with %q", code)
	}
}

func TestAFormerLeaderWhoIsFirstBackDoesNotLead(t *testing.T) {
	cfg, room := signal.Config{Secrets: []string{secret}}, signaling.Hello{Room: "r"}
	url := listen(t, cfg).URL()
	ada, eve := newClient(t).join(url, hearing("ada", room)), newClient(t).join(url, hearing("eve", room))
	ada.order(signaling.Order{Verb: signaling.HandOver, Peer: eve.id})
	handedOver := eve.await(func(m *signaling.Message) bool { return m.Notice != nil })
	eve.order(signaling.Order{Verb: signaling.HandOver, Peer: ada.id})

	eve, _ = eve.resume(listen(t, cfg).URL(), hearing("eve", room))
	eve.send(*handedOver)
	if code := eve.order(signaling.Order{Verb: signaling.Ban, Player: "bo"}); code != signaling.NotLeader {
		t.Errorf("her ban: %q", code)
	}
}

func TestNeitherAnOldClientNorAnOldTicketLeadsAheadOfOthers(t *testing.T) {
	url, room := listen(t, signal.Config{}).URL(), signaling.Hello{Room: "r"}
	eve := newClient(t).join(url, hearing("eve", room))
	eve.leave()
	ada := reopen(t, url, hearing("ada", room))
	newClient(t).join(url, as("of the first release", room)).idle()
	bo := newClient(t).join(url, hearing("bo", room))
	for range 2 {
		eve, _ = eve.resume(url, hearing("eve", room))
	}
	bo.awaitLeader(ada)
	ada.leave()
	if m := bo.await(func(m *signaling.Message) bool { return m.Leadership != nil }); m.Leadership.Leader.Peer != bo.id {
		t.Errorf("%q leads", m.Leadership.Leader.Name)
	}
}
