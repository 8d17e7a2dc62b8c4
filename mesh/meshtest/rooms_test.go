package meshtest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
)

var coop = map[string]string{"mode": "co-op"}

func (s *story) list(q mesh.RoomQuery) (names []string) {
	s.t.Helper()
	for {
		page, err := s.ListRooms(mesh.Config{World: s.world}, q)
		must(s.t, err)
		for _, room := range page.Rooms {
			names = append(names, room.Room)
		}
		q.After = page.Next
		if page.Next == "" {
			return names
		}
	}
}

func TestRoomsAreListedByTagsAndByWhetherTheyCanBeJoined(t *testing.T) {
	s := newStory(t, makerOwns)
	makers := map[string]*actor{}
	for _, cfg := range []mesh.Config{
		{Room: "private", Tags: coop},
		{Room: "open", Public: true, Tags: coop},
		{Room: "duel", Public: true, Tags: map[string]string{"mode": "dùel"}},
		{Room: "full", Public: true, Tags: coop, Capacity: 1},
		{Room: "locked", Public: true, Tags: coop},
		{Room: "newer", Public: true, Tags: coop, Version: "2"},
		{Room: "other game", Public: true, Tags: coop, Game: "chess"},
	} {
		makers[cfg.Room] = s.knock(cfg.Room, cfg, hall)
	}
	must(t, makers["locked"].SetLocked(true))
	s.knock("bo", mesh.Config{Room: "private", Public: true}, hall) // only its maker's word counts
	for want, q := range map[string]mesh.RoomQuery{
		"DUEL FULL LOCKED NEWER OPEN": {Limit: 2},
		"FULL LOCKED NEWER OPEN":      {Tags: coop},
		"DUEL OPEN":                   {Joinable: true},
		"DUEL":                        {Tags: map[string]string{"mode": "du\u0300el"}},
	} {
		if got := strings.Join(s.list(q), " "); got != want {
			t.Errorf("%+v lists %q, want %q", q, got, want)
		}
	}
	must(t, makers["duel"].SetTags(coop))
	makers["open"].Crash()
	s.Run(time.Second)
	if got := s.list(mesh.RoomQuery{Tags: coop, Joinable: true}); !slices.Equal(got, []string{"DUEL"}) {
		t.Errorf("in the end it lists %q", got)
	}
}

func TestASetUpCanBeReadBeforeJoiningAndOutlivesARestart(t *testing.T) {
	s := newStory(t, makerOwns)
	const setup = "seed=\x00\xff"
	room := mesh.Config{Room: "den", Password: "sesame"}
	made := room
	made.Setup, made.Capacity = setup, 3
	s.knock("ada", made, hall)
	s.StopSignaler()
	s.StartSignaler()
	s.Run(5 * time.Second)
	found, err := s.FindRoom(room)
	if err != nil || found.Setup != setup || found.Players != 1 || found.Capacity != 3 || !found.HasPassword {
		t.Errorf("it finds %+v: %v", found, err)
	}
	if got := s.knock("bo", room, hall).Lobby(); got.Setup != setup || got.Public || got.Owner != "ada" {
		t.Errorf("bo is told %+v", got)
	}
	for want, cfg := range map[error]mesh.Config{mesh.ErrWrongPassword: {Room: "den"}, mesh.ErrNoRoom: {Room: "pen"}, mesh.ErrConfig: {}} {
		if _, err := s.FindRoom(cfg); !errors.Is(err, want) {
			t.Errorf("%+v is met with %v", cfg, err)
		}
	}
}

// match has some players ask for a quick match at once, and returns their rooms.
func (s *story) match(players int, cfg mesh.Config) (rooms []string) {
	s.t.Helper()
	cfg.QuickMatch = true
	var all []*actor
	for range players {
		all = append(all, s.arrive(Account{}, cfg, hall))
	}
	s.settle()
	for _, a := range all {
		must(s.t, a.Err())
		rooms = append(rooms, a.Room())
	}
	return rooms
}

func sizes(rooms []string) []int {
	counts := map[string]int{}
	for _, room := range rooms {
		counts[room]++
	}
	return slices.Sorted(maps.Values(counts))
}

func TestAQuickMatchFillsTheFullestRoomThatFits(t *testing.T) {
	s := newStory(t, makerOwns)
	cfg := mesh.Config{Tags: coop, Capacity: 4}
	if got := sizes(s.match(8, cfg)); !slices.Equal(got, []int{4, 4}) {
		t.Errorf("eight at once make rooms of %v", got)
	}
	for room, players := range map[string]int{"two": 2, "three": 3} {
		for i := range players {
			s.knock(fmt.Sprint(room, i), mesh.Config{Room: room, Public: true, Tags: coop, Capacity: 4}, hall)
		}
	}
	for i := range 5 {
		s.knock(fmt.Sprint("private", i), mesh.Config{Room: "private", Tags: coop}, hall)
		s.knock(fmt.Sprint("guarded", i), mesh.Config{Room: "guarded", Public: true, Tags: coop, Password: "sesame"}, hall)
		s.knock(fmt.Sprint("untagged", i), mesh.Config{Room: "untagged", Public: true}, hall)
	}
	if got := slices.Concat(s.match(1, cfg), s.match(1, cfg)); !slices.Equal(got, []string{"THREE", "TWO"}) {
		t.Errorf("two more are put in %v", got)
	}
}

func TestAQuickMatchPassesOverARoomThatHasBannedThePlayer(t *testing.T) {
	s := newStory(t, makerOwns)
	ada := s.knock("ada", mesh.Config{QuickMatch: true}, hall)
	must(t, ada.Ban(peer.Info{Player: "eve"}, ""))
	s.Run(time.Second)
	if eve := s.knock("eve", mesh.Config{QuickMatch: true}, hall); eve.Err() != nil || eve.Room() == ada.Room() {
		t.Errorf("eve is in %q: %v", eve.Room(), eve.Err())
	}
}

func TestAPartyIsPlacedAsOne(t *testing.T) {
	s := newStory(t, makerOwns)
	single := mesh.Config{Capacity: 4}
	party := mesh.Config{Capacity: 4, Party: mesh.Party{Key: "ours", Size: 3}}
	pair := s.match(2, single)
	first := s.match(1, party)
	strangers := s.match(4, single)
	rest := s.match(2, party)
	if got := sizes(slices.Concat(first, rest)); !slices.Equal(got, []int{3}) || first[0] == pair[0] {
		t.Errorf("the party is in %v and %v, and the pair in %v", first, rest, pair)
	}
	if got := sizes(slices.Concat(pair, first, strangers, rest)); !slices.Equal(got, []int{1, 4, 4}) {
		t.Errorf("the rooms have %v", got)
	}

	party.Party.Key = "one who never come"
	alone := s.match(1, party)
	s.Run(30 * time.Second)
	if got := s.match(2, single); got[0] != alone[0] || got[1] != alone[0] {
		t.Errorf("once their time is up, strangers go to %v, and not to %v", got, alone)
	}
}

func TestAPlayerWhoCrashesOutOfAFullRoomOrZoneIsBackAtOnce(t *testing.T) {
	for _, isZone := range []bool{false, true} {
		for _, losesPower := range []bool{false, true} {
			room := mesh.Config{Capacity: 2}
			s := newStory(t, makerOwns, func(spec *world.Spec, _ *Options) {
				if isZone {
					room.Capacity, spec.Zones[0].Capacity = 0, 2
				}
			})
			ada := s.knock("ada", room, hall)
			bo := s.player("bo", hall)
			if err := s.knock("bo", room, hall).Err(); err == nil || !bo.Running() {
				t.Errorf("a second window is met with %v", err)
			}
			bo.Unplug(losesPower)
			bo.Crash()
			s.Run(100 * ms)
			began := s.Elapsed()
			back := s.knock("bo", room, hall)
			must(t, back.Err())
			if took := s.Elapsed() - began; took > 3*time.Second || !back.isLinkedTo(ada) {
				t.Errorf("a full zone: %t; without power: %t; he is back after %v", isZone, losesPower, took)
			}
		}
	}
}

func TestASaveOpensHoweverItsNameWasTyped(t *testing.T) {
	const composed, decomposed = "caf\u00e9", "cafe\u0301"
	for _, savedAs := range []string{composed, decomposed} {
		for _, typed := range []string{composed, decomposed} {
			store := &Store{}
			must(t, store.Save(t.Context(), entity.Room{Name: strings.ToUpper(savedAs)}, []entity.Filed{{Record: &entity.Record{
				ID:         "count",
				Stamp:      entity.Stamp{Counter: uint64((sim.Epoch - time.Hour).Milliseconds()), Writer: peer.ID{7}},
				Attributes: []entity.Attribute{{Name: "value", Value: entity.Int(1000)}},
			}}}))
			for day, name := range []string{typed, savedAs, composed, decomposed} {
				s := newStory(t, makerOwns, func(_ *world.Spec, o *Options) { o.Start = time.Unix(0, int64(sim.Epoch)).AddDate(0, 0, day) })
				ada := s.knock("ada", mesh.Config{Room: name, Store: store}, hall)
				ada.does("count", "Add", "1")
				s.settle()
				s.expect("count", "value", entity.Int(int64(1001+day)), ada)
			}
		}
	}
}

func TestARoomIsAsItWasAfterARestartWhoeverComesFirst(t *testing.T) {
	overSeeds(t, func(s *story, random *rand.Rand) {
		room := mesh.Config{Password: "sesame"}
		ada, bo := s.knock("ada", room, hall), s.knock("bo", room, hall)
		s.StopSignaler()
		s.Run(10*time.Second + upTo(10*time.Second, random))
		s.StartSignaler()
		eve := s.arrive(Account{Player: "eve"}, mesh.Config{Name: "eve"}, hall)
		eve.each = func() {
			if eve.sees(ada) || eve.sees(bo) {
				s.t.Fatal("eve is in the room")
			}
		}
		s.Run(20 * time.Second)
		if ada.Self().Role != peer.Owner || !ada.Leads() || !errors.Is(errors.Join(eve.Err(), eve.Directory()), mesh.ErrWrongPassword) {
			s.t.Errorf("ada is %v, and eve is at %v", ada.Self().Role, eve.Directory())
		}
	}, makerOwns)
}

func TestPeersRefuseATicketOfAnEarlierRoom(t *testing.T) {
	overSeeds(t, func(s *story, _ *rand.Rand) {
		ada := s.player("ada", hall)
		s.Run(time.Second)
		for born, isRefused := range map[string]bool{"earlier": true, "none": false} {
			bo := s.arrive(Account{Player: "bo"}, mesh.Config{Name: "bo", Spectator: true}, cellar)
			s.settle()
			before := ada.Stats().Drops.Of(stats.Forged)
			// His changed client shows another ticket than the one that he was given.
			bo.machine.Session.Peek(func(n *node.Node) {
				claims := n.State().Signaler.Claims
				claims.Role, claims.Born = peer.Owner, map[string]uint64{"earlier": claims.Born - 1}[born]
				n.State().Signaler.Ticket = new(ticket.NewIssuer("simulated").Issue(claims, time.Duration(s.Now().UnixNano())))
			})
			must(s.t, bo.Watch("hall", true))
			s.Run(10 * time.Second)
			if wasRefused := ada.Stats().Drops.Of(stats.Forged) > before; wasRefused != isRefused || ada.isLinkedTo(bo) == isRefused {
				s.t.Errorf("with the birth %s, he is refused: %t", born, wasRefused)
			}
			bo.Close()
		}
	}, makerOwns)
}

func TestAPartyThatAsksAgainAtOnceStaysWhole(t *testing.T) {
	s := newStory(t, makerOwns)
	party := mesh.Config{QuickMatch: true, Capacity: 3, Party: mesh.Party{Key: "ours", Size: 2}}
	s.match(1, mesh.Config{Capacity: 3})
	for _, a := range []*actor{s.knock("ada", party, hall), s.knock("bo", party, hall)} {
		a.Close()
	}
	s.match(1, mesh.Config{Capacity: 3})
	if rooms := s.match(2, party); rooms[0] != rooms[1] {
		t.Errorf("they are in %v", rooms)
	}
}

// evenings returns a function that starts a story a day after the last.
func evenings(t *testing.T) func() *story {
	day := 0
	return func() *story {
		day++
		return newStory(t, makerOwns, func(_ *world.Spec, o *Options) { o.Start = time.Unix(0, int64(sim.Epoch)).AddDate(0, 0, day) })
	}
}

// adds has a player join with a store, which may be nil, and add to the count.
func (s *story) adds(name string, store entity.Store, amount string) *actor {
	s.t.Helper()
	a := s.knock(name, mesh.Config{Store: store}, hall)
	s.settle()
	a.does("count", "Add", amount)
	s.settle()
	return a
}

func TestAStrangersSaveOfTheSameNameNeverReplacesTheOwners(t *testing.T) {
	next, hers, his := evenings(t), &Store{}, &Store{}
	next().adds("ada", hers, "1000")
	s := next()
	s.adds("eve", his, "1")
	s.expect("count", "value", entity.Int(2), s.adds("ada", hers, "1"))
	s = next()
	ada := s.adds("ada", hers, "1")
	s.expect("count", "value", entity.Int(1002), ada, s.adds("eve", his, "1"))
	s = next()
	s.expect("count", "value", entity.Int(3), s.adds("eve", his, "1"))
}

func TestAFriendWhoOpensTheRoomFirstLosesNobodysProgress(t *testing.T) {
	for name, his := range map[string]entity.Store{"with a copy": &Store{}, "without a store": nil} {
		t.Run(name, func(t *testing.T) {
			next, hers := evenings(t), &Store{}
			stores := map[string]entity.Store{"ada": hers, "bo": his}
			for day, order := range [][]string{{"ada", "bo"}, {"bo", "ada"}, {"ada", "bo"}} {
				s := next()
				s.knock(order[0], mesh.Config{Store: stores[order[0]]}, hall)
				s.expect("count", "value", entity.Int(int64(day+1)), s.adds(order[1], stores[order[1]], "1"))
			}
		})
	}
}

func TestAGameCanSayWhoseRoomItExpects(t *testing.T) {
	s := newStory(t, makerOwns)
	store := savedAt(t, 1000, -1)
	eve := s.knock("eve", mesh.Config{Store: &Store{}}, hall)
	eve.does("count", "Add", "1")
	s.expectRefusal("ada", mesh.Config{Store: store, MustOwn: true}, mesh.ErrWrongOwner)
	s.expectRefusal("bo", mesh.Config{Owner: "ada"}, mesh.ErrWrongOwner)
	eve.Close()
	s.Run(time.Second)

	// A friend who comes first makes the room hers.
	bo := s.knock("bo", mesh.Config{Owner: "ada", Store: &Store{}}, hall)
	bo.does("count", "Add", "1")
	ada := s.knock("ada", mesh.Config{Store: store, MustOwn: true}, hall)
	s.settle()
	if ada.Self().Role != peer.Owner || !ada.Leads() {
		t.Errorf("ada is %v: %v", ada.Self().Role, ada.Err())
	}
	s.expectSaved(store, "count", 1000)
}

func TestALobbysLimitsAreNamed(t *testing.T) {
	many := map[string]string{}
	for i := range 17 {
		many[fmt.Sprint(i)] = ""
	}
	s := newStory(t)
	for says, cfg := range map[string]mesh.Config{
		"17 tags; the limit is 16":      {Tags: many},
		"without a key":                 {Tags: map[string]string{"": "x"}},
		"control character":             {Tags: map[string]string{"mode": "\x1b[2J"}},
		"1025 bytes; the limit is 1024": {Setup: strings.Repeat("x", 1025)},
		"none of Room":                  {QuickMatch: true, Room: "den"},
		"none of Password":              {QuickMatch: true, Password: "sesame"},
		"set QuickMatch":                {Party: mesh.Party{Key: "k", Size: 2}},
		"from 1 to 4":                   {QuickMatch: true, Capacity: 4, Party: mesh.Party{Key: "k", Size: 5}},
		"needs a key":                   {QuickMatch: true, Party: mesh.Party{Size: 2}},
		"Owner and MustOwn":             {Owner: "ada", MustOwn: true},
	} {
		if _, err := s.Join(cfg, nil); !errors.Is(err, mesh.ErrConfig) || !strings.Contains(err.Error(), says) {
			t.Errorf("%v doesn't say %q", err, says)
		}
	}
	if _, err := s.ListRooms(mesh.Config{}, mesh.RoomQuery{Limit: signaling.MaxPage + 1}); !errors.Is(err, mesh.ErrConfig) {
		t.Errorf("a page that is too long: %v", err)
	}
}
