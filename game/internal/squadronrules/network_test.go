package squadronrules

import (
	"image"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/match"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

var steady = netem.Conditions{Latency: 55 * time.Millisecond}

type room struct {
	*meshtest.Sim
	t       *testing.T
	level   *Level
	referee *meshtest.Peer
}

type seat struct {
	*Player
	machine *meshtest.Peer
}

func open(t *testing.T, l *Level, g match.Game[Craft, Command, Thing], network netem.Conditions) *room {
	r := &room{Sim: meshtest.New(meshtest.Options{Seed: 1, Network: network}), t: t, level: l}
	var host *match.Host[Craft, Command, Thing]
	var err error
	r.referee, err = r.JoinAs(meshtest.Account{Role: peer.Dedicated}, l.Config(), func(s *mesh.Session) { must(t, host.Update(s.Update())) })
	must(t, err)
	host, err = match.NewHost(r.referee.Session, l.Rules(), g)
	must(t, err)
	return r
}

func (r *room) join(name string) *seat {
	s, cfg := &seat{}, r.level.Config()
	cfg.Name = name
	var err error
	s.machine, err = r.JoinAs(meshtest.Account{Player: name}, cfg, func(*mesh.Session) { s.Frame() })
	must(r.t, err)
	s.Player = r.level.NewPlayer(s.machine.Session)
	return s
}

func (r *room) enter(name string) *seat {
	s := r.join(name)
	r.Run(10 * time.Second)
	return s
}

func (s *seat) ship(team int) Thing {
	if i := slices.IndexFunc(s.Things, func(t Thing) bool { return t.Kind == Ship && t.Team == team }); i >= 0 {
		return s.Things[i]
	}
	return Thing{}
}

func TestEveryActionThroughTheNetwork(t *testing.T) {
	for name, a := range actions {
		l := lane(1, 6, 14)
		r := open(t, l, calm(l), steady)
		seats := []*seat{r.enter("ada"), r.enter("bo"), r.enter("cy")}
		for _, m := range a.moves {
			seats[m.team].Command(m.command)
			r.Run(time.Duration(m.ticks) * Tick)
		}
		r.Run(15 * Tick)
		for i, s := range seats {
			if at, hull := s.ship(0).Pos, s.ship(1).Hull; at != a.at || hull != a.hull || s.Stats().Corrections > 0 {
				t.Errorf("%s: viewer %d sees it at %v, and a hull of %d, after %d corrections", name, i, at, hull, s.Stats().Corrections)
			}
		}
	}
}

func TestAllSeeTheSameResultOnABadNetwork(t *testing.T) {
	l, err := Load("crossroads")
	must(t, err)
	b := NewBattle(l, 1, first)
	r := open(t, l, b, netem.Awful())
	seats := []*seat{r.join("ada"), r.join("bo"), r.join("cy")}
	for i, s := range seats {
		s.Brain = NewBrain(l, uint64(i))
	}
	must(t, r.Until(5*time.Minute, func() bool { return b.report.Over() }))
	r.Run(8 * time.Second)
	for i, s := range seats {
		if !reflect.DeepEqual(s.Report(), b.Report()) {
			t.Errorf("viewer %d has %+v, and the referee %+v", i, s.Report(), b.Report())
		}
	}
}

func TestAShipFliesOnAndItsPlayerComesBackAfterARestartOrForfeits(t *testing.T) {
	l := lane(1, 6, 14)
	r := open(t, l, calm(l), netem.WiFi())
	ada, bo := r.enter("ada"), r.enter("bo")
	ada.Command(Up)
	r.Run(300 * time.Millisecond)
	ada.machine.Crash()
	r.Run(15 * time.Second)
	if bo.ship(0).Pos != image.Pt(6000, Radius) || bo.Report().Status(0) != "away" {
		t.Fatalf("bo sees %+v in %+v", bo.ship(0), bo.Report())
	}
	stranger := r.join("cy")
	ada = r.enter("ada")
	ada.Command(Left)
	r.Run(time.Minute)
	if bo.ship(0).Pos != image.Pt(Radius, Radius) || bo.Report().Over() || stranger.Team() != Nobody {
		t.Fatalf("bo sees %+v in %+v", bo.ship(0), bo.Report())
	}
	ada.machine.Close()
	r.Run(ReturnWindow*Tick - time.Second)
	early := bo.Report().Over()
	r.Run(2 * time.Second)
	if early || bo.Report().Verdict() != "bo wins by forfeit." {
		t.Errorf("%+v", bo.Report())
	}
}

func TestAPlayerWhoseNetworkWasDownComesBack(t *testing.T) {
	l := lane(1, 6, 14)
	r := open(t, l, calm(l), netem.WiFi())
	ada, bo := r.enter("ada"), r.enter("bo")
	ada.machine.Unplug(true)
	r.Run(12 * time.Second)
	ada.machine.Unplug(false)
	must(t, r.Until(20*time.Second, func() bool { return !ada.HostLost() }))
	r.Run(time.Second)
	ada.Command(Laser)
	r.Run(time.Minute)
	if bo.ship(1).Hull != 3 || ada.Report().Over() {
		t.Errorf("bo has %+v in %+v", bo.ship(1), ada.Report())
	}
}

func TestWithTheRefereeLostTheMatchEndsAndNobodyIsPromoted(t *testing.T) {
	l := lane(1, 6, 14)
	r := open(t, l, calm(l), netem.WiFi())
	seats := []*seat{r.enter("ada"), r.enter("bo")}
	r.referee.Crash()
	r.Run(time.Minute)
	for _, s := range seats {
		if got := s.Report(); got.Reason != RefereeLost || got.Winner != Nobody || !s.Session.Host(Zone).ID.IsZero() {
			t.Errorf("%+v, hosted by %v", got, s.Session.Host(Zone))
		}
	}
}

func TestAReportThatIsUnsafeToShowIsIgnored(t *testing.T) {
	for notice, want := range map[string]bool{
		`{"Teams":[{},{}]}`: true, `{"Teams":[{}]}`: false, `{"Teams":[{},{}],"Winner":2}`: false,
		`{"Teams":[{},{"By":-1}]}`: false, `{"Teams":[{},{"Name":"\u001b[2J"}]}`: false, `[`: false,
	} {
		if _, ok := lane(1, 6, 14).readReport(notice); ok != want {
			t.Errorf("%s: %v", notice, ok)
		}
	}
}
