package plazarules

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/game/internal/arena"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/motion"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func xy(x, y float64) motion.Vec { return motion.Vec{X: x, Y: y} }

// town is plaza in the simulator.
type town struct {
	*meshtest.Sim
	t     *testing.T
	level *Level
	store meshtest.Store // the owner's
}

type visitor struct {
	*Player
	machine  *meshtest.Peer
	controls Controls
}

func newTown(t *testing.T) *town {
	t.Helper()
	level, err := Load("", "")
	must(t, err)
	w := &town{Sim: meshtest.New(meshtest.Options{Seed: 1, Network: netem.WiFi()}), t: t, level: level}
	t.Cleanup(func() { must(t, w.Err()) })
	return w
}

func (w *town) enter(role peer.Role, at motion.Vec) *visitor {
	w.t.Helper()
	v, cfg := &visitor{}, mesh.Config{World: w.level.World, Start: &at}
	if role == peer.Owner {
		cfg.Store = &w.store
	}
	var err error
	v.machine, err = w.JoinAs(meshtest.Account{Role: role}, cfg, func(*mesh.Session) { v.Frame(v.controls) })
	must(w.t, err)
	v.Player = w.level.NewPlayer(v.machine.Session, at, 3)
	must(w.t, w.Settle(time.Minute))
	return v
}

func (w *town) guest(x, y float64) *visitor { return w.enter(peer.Guest, xy(x, y)) }

func (w *town) walk(v *visitor, to motion.Vec) {
	w.t.Helper()
	if !v.WalkTo(to) || w.Until(30*time.Second, func() bool { return v.Pos.Dist(to) < 0.01 }) != nil {
		w.t.Fatalf("on the way to %v, the player is at %v", to, v.Pos)
	}
	w.Run(time.Second)
}

func (w *town) use(v *visitor) {
	v.Use()
	w.Run(time.Second)
}

func (v *visitor) sees(other *visitor) mesh.Player {
	p, _ := v.Session.Player(other.Session.Self().ID)
	return p
}

func (v *visitor) items() []mesh.Entity {
	return slices.DeleteFunc(slices.Collect(v.Session.Entities()), func(e mesh.Entity) bool { return e.Class != "item" })
}

func TestADoorBlocksUntilAnotherPlayerOpensIt(t *testing.T) {
	w := newTown(t)
	// The way from behind the kiosk to its inside leads round its walls.
	walker, porter, inside := w.guest(15, 2), w.guest(17.5, 9.6), xy(16.5, 6.5)
	walker.WalkTo(inside)
	w.Run(8 * time.Second)
	if walker.InTheWay != "kiosk" || walker.Pos.Y < 9 {
		t.Fatalf("the walker is at %v", walker.Pos)
	}
	w.use(porter)
	if walker.Pos.Dist(inside) > 0.01 {
		t.Errorf("the walker is at %v", walker.Pos)
	}
}

func TestTheVaultTakesTwoPlayersOnTwoPlates(t *testing.T) {
	w := newTown(t)
	ada, bo := w.guest(57.5, 7.4), w.guest(50, 10)
	open := func() bool { return bo.Session.Entity("vault").Bool("open") }
	w.use(ada)
	if open() || !strings.Contains(ada.Refusal, "locked") {
		t.Fatalf("by hand: %q", ada.Refusal)
	}
	left, right := w.level.Object("left-plate").Pos, w.level.Object("right-plate").Pos
	w.walk(ada, left)
	w.walk(bo, left)
	if open() {
		t.Fatal("two on one plate open it")
	}
	w.walk(bo, right)
	if !open() {
		t.Fatal("it stays shut")
	}
	w.walk(bo, xy(59.5, 4.5))
	w.Run(8 * time.Second)
	if open() {
		t.Fatal("it stays open")
	}
	w.use(bo)
	if !open() {
		t.Error("there is no way out")
	}
}

func TestTheCreatureWandersOnUnderANewHost(t *testing.T) {
	w := newTown(t)
	ada, bo, cy := w.guest(40, 12), w.guest(40, 12), w.guest(40, 12)
	last, travelled := cy.Session.Entity("hedgehog").Pos, 0.0
	for i := range 400 {
		w.Run(100 * time.Millisecond)
		if i == 100 {
			ada.machine.Crash()
			travelled = 0
		}
		now := cy.Session.Entity("hedgehog").Pos
		travelled += now.Dist(last)
		if now.Dist(last) > 0.8 {
			t.Fatalf("it leaps from %v to %v", last, now)
		}
		last = now
	}
	if travelled < 10 || last.Dist(bo.Session.Entity("hedgehog").Pos) > 0.3 {
		t.Errorf("under the new host it went %.1f m, to %v", travelled, last)
	}
}

func TestOfTwoWhoReachForOneThingOneGetsIt(t *testing.T) {
	w := newTown(t)
	ada, bo, cy := w.guest(26.2, 12.5), w.guest(20, 14), w.guest(20, 14)
	w.use(ada)
	w.walk(ada, xy(20, 14.5))
	if ReadProfile(bo.sees(ada).Profile) != (Profile{Look: 3, Carrying: "apple"}) {
		t.Fatalf("ada's profile is %s", bo.sees(ada).Profile)
	}
	ada.Drop()
	w.Run(time.Second)
	bo.Use()
	w.use(cy)
	if ada.Carrying != "" || bo.Carrying+cy.Carrying != "apple" || len(ada.items()) > 0 {
		t.Errorf("they carry %q, %q and %q", ada.Carrying, bo.Carrying, cy.Carrying)
	}
}

func TestLavaKillsUnlessJumpedAndTheDeadDropWhatTheyCarry(t *testing.T) {
	w := newTown(t)
	ada, bo := w.guest(39, 35), w.guest(35, 36)
	ada.Carrying, ada.controls = "gem", Controls{Steer: xy(1, 0), Jump: true}
	w.Run(350 * time.Millisecond)
	ada.controls.Jump = false
	if bo.sees(ada).Pos.Z < 0.4 {
		t.Errorf("bo sees her at %v", bo.sees(ada).Pos)
	}
	must(t, w.Until(3*time.Second, func() bool { return bo.sees(ada).Pose&Dead != 0 }))
	ada.controls = (Controls{})
	if ada.Pos.X < 46 {
		t.Errorf("she died at %v, and not in the second stream", ada.Pos)
	}
	w.Run(3 * time.Second)
	if dropped := bo.items(); len(dropped) != 1 || within(w.level.lava, dropped[0].Pos) || ada.Carrying != "" || bo.sees(ada).Pos != xy(36, 34.5) || ada.Pose != 0 {
		t.Errorf("she dropped %v, and is at %v", dropped, bo.sees(ada).Pos)
	}
}

func TestALateJoinerFindsTheLoungeAsItIs(t *testing.T) {
	w := newTown(t)
	ada, bo := w.guest(15.5, 26.6), w.guest(19.5, 29.3)
	w.use(ada)
	w.use(bo)
	ada.controls.Crouch = true
	ada.Point(w.level.Object("table").Pos)
	w.Run(50 * time.Second)

	cy := w.guest(19.5, 29.3)
	track, at := Playing(ada.Session.Entity("jukebox").Values, ada.Session.Now())
	if theirs, theirAt := Playing(cy.Session.Entity("jukebox").Values, cy.Session.Now()); theirs != track || (theirAt-at).Abs() > 30*time.Millisecond {
		t.Errorf("one hears track %d at %v, and the other %d at %v", track, at, theirs, theirAt)
	}
	if cy.sees(ada).Pose != Crouching || ReadProfile(cy.sees(ada).Profile).Selected != "table" || cy.sees(bo).Pose != Sitting {
		t.Errorf("cy sees %+v and %+v", cy.sees(ada), cy.sees(bo))
	}
	if _, free := cy.Nearest(); free {
		t.Error("bo's seat is on offer")
	}
	w.walk(bo, xy(18, 32))
	w.use(cy)
	if cy.Pose != Sitting || bo.Pose != 0 {
		t.Errorf("the poses are %d and %d", cy.Pose, bo.Pose)
	}
}

func TestOnlyTheOwnerMovesFurnitureAndItStaysMoved(t *testing.T) {
	w := newTown(t)
	guest, owner := w.guest(18, 33), w.enter(peer.Owner, xy(18, 33))
	for v, to := range map[*visitor]motion.Vec{guest: xy(5, 28), owner: xy(10, 30)} {
		v.Point(w.level.Object("table").Pos)
		v.Point(to)
	}
	w.Run(2 * time.Second)
	if !strings.Contains(guest.Refusal, "only the room's owner") {
		t.Errorf("the guest was told %q", guest.Refusal)
	}
	guest.machine.Crash()
	owner.machine.Crash()
	w.Run(time.Minute)
	if at := Where(w.enter(peer.Owner, xy(18, 33)).Session.Entity("table")); at != xy(10, 30) {
		t.Errorf("on the next visit it is at %v", at)
	}
}

func TestOnTheIslandTheTaggedCannotLeaveAndTheSlainDropWhatTheyCarry(t *testing.T) {
	w := newTown(t)
	ada, bo := w.guest(23.5, 8), w.guest(123, 22.5)
	w.use(ada)
	w.walk(ada, xy(118, 22.5))
	w.Run(arena.Protection)
	for bo.Carrying = "gem"; bo.Pose&Dead == 0 && w.Elapsed() < time.Minute; w.Run(400 * time.Millisecond) {
		ada.Fire(bo.Pos)
	}
	w.walk(ada, w.level.Object("to the square").Pos)
	w.use(ada)
	if !strings.Contains(ada.Refusal, "after a fight") || len(ada.items()) != 1 || bo.Carrying != "" || bo.Pose != 0 {
		t.Errorf("ada was told %q, and sees %v", ada.Refusal, ada.items())
	}
	w.Run(arena.Tagging)
	w.use(ada)
	if ada.Session.Zone() != "square" {
		t.Errorf("she is in the %s", ada.Session.Zone())
	}
}

func TestBotsStrollClearOfWallsAndFight(t *testing.T) {
	w := newTown(t)
	var bots []*Bot
	for i := range 6 {
		home := w.level.BotHome(i)
		p, err := w.Join(mesh.Config{World: w.level.World, Start: &home}, func(*mesh.Session) { bots[i].Frame() })
		must(t, err)
		bots = append(bots, w.level.NewBot(p.Session, home, uint64(i)))
	}
	zones, deaths := map[string]bool{}, 0
	for range 120 {
		w.Run(time.Second)
		for _, b := range bots {
			zones[b.Session.Zone()] = true
			if b.deck == "" && slices.ContainsFunc(w.level.solids, func(s box) bool { return s.holds(b.Pos) }) {
				t.Fatalf("a bot is inside a wall at %v", b.Pos)
			}
			deaths += int(b.Pose & Dead)
		}
	}
	if len(zones) < 3 || deaths == 0 {
		t.Errorf("they have been in %v, and nobody has died: %t", zones, deaths == 0)
	}
}

func TestATradeTakesBothAcceptancesOfTheSameTerms(t *testing.T) {
	w := newTown(t)
	ada, bo := w.guest(21.2, 17), w.guest(20, 18)
	step := func(acts ...func()) {
		for _, act := range acts {
			act()
			must(t, w.Settle(time.Minute))
		}
	}
	expect := func(v *visitor, want Goods) {
		t.Helper()
		if got := Holds.Get(v.Session.OwnEntity()); !maps.Equal(got, want) {
			t.Errorf("the pack holds %v, want %v (%s)", got, want, v.Refusal)
		}
	}
	apple, gem, gems := Goods{"apple": 1}, Goods{"gem": 1}, Goods{"gem": 2}
	offer := func(from, to *visitor, goods Goods) func() {
		return func() { from.MakeOffer(Offer{To: to.Session.OwnEntity().ID, Gives: goods}) }
	}
	step(ada.Use, bo.Use, func() { ada.Loot("apple") }, func() { bo.Loot("gem") }, func() { bo.Loot("gem") })

	// He lowers his offer once she has accepted.
	step(offer(ada, bo, apple), offer(bo, ada, gems), func() { ada.Accept(gems) }, offer(bo, ada, gem), func() { bo.Accept(apple) })
	expect(ada, apple)
	// He puts away what he has offered.
	step(func() { bo.Stow("gem") }, func() { bo.Stow("gem") }, func() { ada.Accept(gem) })
	expect(ada, apple)
	step(func() { bo.Loot("gem") }, func() { ada.Accept(gem) })
	expect(ada, gem)
	expect(bo, apple)
}

func TestAnOrdinaryMapHasItsOrdinaryHash(t *testing.T) {
	const path = "../../../testdata/maps/three-zones.tmx"
	level, err := Load(path, "")
	must(t, err)
	if plain, err := tiled.LoadFile(path, tiled.Options{}); err != nil || plain.World.Hash() != level.World.Hash() || level.Combat != nil {
		t.Errorf("plaza makes another world of it: %v", err)
	}
}

func TestARefereeMovesTheCreature(t *testing.T) {
	w := newTown(t)
	var creature string
	for d := range w.level.World.Entities() {
		if d.Class.Name == "creature" {
			creature = d.ID
		}
	}
	home := w.level.World.Entity(creature)
	visitor := w.enter(peer.Guest, home.Pos)
	var referee *Player
	machine, err := w.JoinAs(meshtest.Account{Role: peer.Dedicated}, mesh.Config{World: w.level.World, Spectator: true}, func(*mesh.Session) { referee.Referee() })
	must(t, err)
	referee = w.level.NewPlayer(machine.Session, home.Pos, 0)
	must(t, machine.Watch(home.Zone, true))
	must(t, w.Until(time.Minute, func() bool { return machine.Hosts(home.Zone) }))
	w.Run(time.Second)
	before := visitor.Session.Entity(creature).Pos
	must(t, w.Until(20*time.Second, func() bool { return visitor.Session.Entity(creature).Pos.Dist(before) > 1 }))
}
