package squadronrules

import (
	"image"
	"slices"
	"testing"

	"github.com/zonemesh/zonemesh/mesh/peer"
)

// lane has teams in a row, which face the middle, and a wall below them. Each
// further ship of a team is a tile higher.
func lane(ships int, xs ...int) *Level {
	l := &Level{Size: image.Pt(20*Tile, 20*Tile), Barriers: []image.Rectangle{image.Rect(0, 12*Tile, 20*Tile, 13*Tile)}, Hull: 5}
	for look, x := range xs {
		team := Team{Name: Looks[look], Look: look}
		for i := range ships {
			team.Starts = append(team.Starts, image.Pt(x*Tile, (10-i)*Tile))
		}
		l.Teams = append(l.Teams, team)
	}
	return l
}

func first(int) int { return 0 }

// calm returns a battle whose wingmen do nothing, and whose flagships are the first ships.
func calm(l *Level) *Battle {
	b := NewBattle(l, 1, first)
	b.wingman = func(*ship) Command { return 0 }
	return b
}

func viewer(n int) peer.Info {
	return peer.Info{ID: peer.ID{byte(n + 1)}, Player: Looks[n], Name: Looks[n]}
}

func filled(l *Level) *Battle {
	b := calm(l)
	for n := range l.Teams {
		b.Join(viewer(n))
	}
	return b
}

func (b *Battle) run(ticks int) {
	for range ticks {
		b.Tick()
	}
}

func (b *Battle) flagship(team int) *ship { return b.squadrons[team].flagship }

// move is a command to a team's flagship, and the ticks that follow it.
type move struct {
	team    int
	command Command
	ticks   int
}

// actions are played in lane(1, 6, 14), which is also played through the network.
// Each ends at rest, so that the outcome doesn't depend on a tick more or less.
var actions = map[string]struct {
	moves []move
	at    image.Point // the first flagship
	hull  int         // the second
}{
	"a ship flies on until a barrier": {[]move{{0, Down, 60}}, image.Pt(6000, 11600), 5},
	"or the edge":                     {[]move{{0, Left, 90}, {0, Up, 150}}, image.Pt(400, 400), 5},
	"it passes through ships":         {[]move{{0, Right, 200}}, image.Pt(19600, 10000), 5},
	"stop":                            {[]move{{0, Up, 10}, {0, Stop, 60}}, image.Pt(6000, 9100), 5},
	"reverse":                         {[]move{{0, Reverse, 90}}, image.Pt(400, 10000), 5},
	"warp, which then recharges":      {[]move{{0, Warp, 30}, {0, Warp, 30}}, image.Pt(10000, 10000), 5},
	"warp through a barrier":          {[]move{{0, Down, 60}, {0, Warp, 30}}, image.Pt(6000, 15600), 5},
	"warp falls short of the edge":    {[]move{{0, Left, 90}, {0, Warp, 30}}, image.Pt(400, 10000), 5},
	"shot":                            {[]move{{0, Shoot, 60}}, image.Pt(6000, 10000), 4},
	"a gun reloads":                   {[]move{{0, Shoot, 5}, {0, Shoot, 30}, {0, Shoot, 60}}, image.Pt(6000, 10000), 3},
	"laser":                           {[]move{{0, Laser, 30}}, image.Pt(6000, 10000), 3},
	"a barrier stops both": {[]move{{1, Down, 30}, {1, Warp, 5}, {1, Left, 200}, {0, Left, 90}, {0, Down, 30}, {0, Shoot, 30}, {0, Laser, 60}},
		image.Pt(400, 11600), 5},
	"mine":                          {[]move{{0, LayMine, 30}, {1, Left, 200}}, image.Pt(6000, 10000), 3},
	"a time bomb waits":             {[]move{{0, Warp, 200}, {0, Warp, 5}, {0, LayBomb, 90}}, image.Pt(14000, 10000), 5},
	"and goes off":                  {[]move{{0, Warp, 200}, {0, Warp, 5}, {0, LayBomb, 150}}, image.Pt(14000, 10000), 2},
	"but not as far as eight tiles": {[]move{{0, LayBomb, 150}}, image.Pt(6000, 10000), 5},
	"a charge waits":                {[]move{{0, Warp, 200}, {0, Warp, 5}, {0, LayCharge, 400}, {1, Trigger, 30}}, image.Pt(14000, 10000), 5},
	"for its own trigger":           {[]move{{0, Warp, 200}, {0, Warp, 5}, {0, LayCharge, 5}, {0, Left, 200}, {0, Trigger, 5}, {0, Trigger, 30}}, image.Pt(400, 10000), 2},
	"an unknown command is none":    {[]move{{0, 200, 30}}, image.Pt(6000, 10000), 5},
}

func TestEveryActionInTheRules(t *testing.T) {
	for name, a := range actions {
		b := filled(lane(1, 6, 14))
		for _, m := range a.moves {
			b.flagship(m.team).Command(m.command, 0)
			b.run(m.ticks)
		}
		if at, hull := b.flagship(0).State().Pos, b.flagship(1).hull; at != a.at || hull != a.hull || b.flagship(0).hull != 5 {
			t.Errorf("%s: it is at %v, and the other has a hull of %d", name, at, hull)
		}
	}
}

func TestABackdatedTurnEndsWhereAnEarlierOneWould(t *testing.T) {
	// The ship flies down, and reaches the wall in its 18th tick.
	for ago := range 7 {
		for _, turnAt := range []int{5, 15, 17} {
			early, late := filled(lane(1, 6, 14)), filled(lane(1, 6, 14))
			for b, ago := range map[*Battle]int{early: 0, late: ago} {
				b.flagship(0).Command(Down, 0)
				b.run(turnAt + ago)
				b.flagship(0).Command(Left, ago)
				b.run(10 - ago)
			}
			if want, got := image.Pt(6000-900, 10000+90*turnAt), late.flagship(0).State(); got != early.flagship(0).State() || got.Pos != want {
				t.Errorf("turning after %d ticks, %d late: %+v, want it at %v", turnAt, ago, got, want)
			}
		}
	}
}

func TestABackdatedShipStopsAtABarrierOnItsNewPath(t *testing.T) {
	l := lane(1, 6, 14)
	l.Teams[0].Starts[0].Y = 11400
	b := filled(l)
	b.run(10)
	b.flagship(0).Command(Down, 6)
	b.Tick()
	if b.flagship(0).State() != (Craft{Pos: image.Pt(6000, 11600), Heading: 2}) {
		t.Errorf("%+v", b.flagship(0).State())
	}
}

func TestARewoundShipMeetsMinesOnItsNewPathAndKeepsItsDamage(t *testing.T) {
	mine := func(b *Battle, at image.Point) {
		b.fire(b.flagship(1), Craft{Pos: at}, LayMine)
		b.run(10)
	}
	// This mine is in reach of the third tick's position alone, and not of where the ship ends up.
	b := filled(lane(1, 6, 14))
	mine(b, image.Pt(6000+mineRange, 10000-3*speed))
	b.flagship(0).Command(Up, 6)
	b.Tick()
	if b.flagship(0).hull != 3 {
		t.Error("it passed the mine unharmed")
	}

	b = filled(lane(1, 6, 14))
	mine(b, image.Pt(6000, 10000-mineRange-4*speed))
	b.flagship(0).Command(Up, 0)
	b.run(5)
	b.flagship(0).Command(Down, 4)
	b.Tick()
	if b.flagship(0).hull != 3 || b.flagship(0).State().Pos.Y <= 10000 || len(b.hazards) != 0 {
		t.Errorf("after a turn that would have avoided the mine: hull %d, %+v", b.flagship(0).hull, b.flagship(0).State())
	}
}

func TestLosingTheFlagshipRemovesTheSquadronAndTheLastWins(t *testing.T) {
	b := filled(lane(2, 6, 14, 18))
	b.Join(viewer(3))
	b.flagship(1).hull = 1
	b.flagship(0).Command(Laser, 0)
	b.Tick()
	if len(b.ships) != 4 || b.report.Over() || b.Avatar(viewer(1).ID) != nil || len(b.visibleTo(viewer(1).ID)) != 5 || b.report.Status(1) != "destroyed by dart" {
		t.Fatalf("%d ships, and %+v", len(b.ships), b.report)
	}
	for range 3 {
		b.flagship(0).Command(Shoot, 0)
		b.run(50)
	}
	if r := b.report; r.Winner != 0 || r.Reason != LastFlagship || r.Teams[0].Damage != 6 || r.Teams[0].Kills != 2 {
		t.Fatalf("%+v", r)
	}
	revealed := 0
	for _, thing := range b.visibleTo(viewer(3).ID) {
		revealed += int(flag(thing.Flagship))
	}
	b.run(Interval)
	if revealed != 3 || b.report.Round != 2 || len(b.ships) != 6 || b.Avatar(viewer(3).ID) != nil {
		t.Errorf("%d flagships were revealed, and then came %+v", revealed, b.report)
	}
}

func TestTheLastTwoDyingTogetherIsADraw(t *testing.T) {
	b := filled(lane(1, 6, 14))
	for team := range 2 {
		b.flagship(team).hull = 1
		b.flagship(team).Command(Shoot, 0)
	}
	b.run(60)
	if b.report.Reason != Draw || b.report.Winner != Nobody {
		t.Errorf("%+v", b.report)
	}
}

func TestAPlayerMayComeBackUntilTheWindowsLastTick(t *testing.T) {
	for away, want := range map[int]Reason{ReturnWindow - 1: "", ReturnWindow: Forfeit} {
		b := filled(lane(1, 6, 14))
		b.flagship(0).Command(Up, 0)
		b.Leave(viewer(0).ID)
		b.run(away)
		again := viewer(0)
		again.ID[5] = 1
		b.Join(again)
		b.run(5)
		if b.report.Reason != want || (b.Avatar(again.ID) != nil) != (want == "") || b.flagship(0).State().Pos.Y != Radius {
			t.Errorf("after %d ticks: %+v", away, b.report)
		}
	}
}

func TestALonePlayerWhoLeavesFreesTheTeam(t *testing.T) {
	b := calm(lane(1, 6, 14))
	b.Join(viewer(0))
	b.Leave(viewer(0).ID)
	b.run(ReturnWindow)
	b.Join(viewer(1))
	if b.report.Over() || len(b.ships) != 1 || b.report.Teams[0].Name != "crab" {
		t.Errorf("%+v", b.report)
	}
}

func TestAMineIsSeenOnlyByItsTeamAndFromNearby(t *testing.T) {
	b := filled(lane(1, 6, 14))
	b.flagship(0).Command(LayMine, 0)
	sees := func() (who []int) {
		for n := range 3 {
			if len(b.visibleTo(viewer(n).ID)) == 3 {
				who = append(who, n)
			}
		}
		return who
	}
	b.flagship(1).Command(Left, 0)
	b.Tick()
	far := sees()
	b.run(70)
	if !slices.Equal(far, []int{0}) || !slices.Equal(sees(), []int{0, 1}) {
		t.Errorf("from afar %v see it, and then %v", far, sees())
	}
}

func TestBotsFinishARoundOnEveryMap(t *testing.T) {
	for _, name := range []string{"crossroads", "melee"} {
		l, err := Load(name)
		must(t, err)
		for seed := range uint64(40) {
			b := NewBattle(l, seed, first)
			for n := range 2 + int(seed)%(len(l.Teams)-1) {
				b.Join(viewer(n))
			}
			for ; !b.report.Over() && b.now < 3*60*60; b.Tick() {
				for _, s := range b.ships {
					if !l.free(s.State().Pos) {
						t.Fatalf("%s, seed %d: a ship is in a barrier at %v", name, seed, s.State().Pos)
					} else if s == s.squadron.flagship {
						s.Command(b.wingman(s), int(seed%7))
					}
				}
			}
			if !b.report.Over() {
				t.Errorf("%s, seed %d: no result in three minutes", name, seed)
			}
		}
	}
}

func TestWhenAPlayersSecondWindowClosesTheFirstSteersAgain(t *testing.T) {
	b, second := filled(lane(1, 6, 14)), viewer(0)
	second.ID[5] = 1
	b.Join(second)
	b.Leave(second.ID)
	b.run(ReturnWindow + 1)
	if b.Avatar(viewer(0).ID) == nil {
		t.Errorf("%+v", b.report)
	}
}
