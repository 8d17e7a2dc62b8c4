package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/zonemesh/zonemesh/cmd/zonemesh/internal/warehouse"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/motion"
)

const (
	carriers, carriedThings = 8, 30
	carryTime               = 2 * time.Minute
	carryFrame              = time.Second / 60
	// handOverWindow is how long after a hand-over, on any screen, a thing's steps count as part of it.
	handOverWindow = time.Second
)

// carryWatch looks at every screen in every frame.
type carryWatch struct {
	sim *meshtest.Sim
	// owners holds who has been told that a grab was applied, and has yet to let go.
	owners      map[string]*carrier
	handedOver  map[string]time.Duration
	grabs       int
	lateGrabs   int
	lostRaces   int
	twoHolders  int
	jumps       []float64
	longestStep float64
}

type carrier struct {
	*warehouse.Worker
	session *mesh.Session
	grabbed map[mesh.InputID]string
	// lastGrab is the one by which it has what it holds.
	lastGrab mesh.InputID
	shown    map[string]shownThing
}

type shownThing struct {
	mesh.Entity
	hasAuthority bool
}

func carry(context.Context) (Metrics, error) { return carryFor(carryTime) }

func carryFor(length time.Duration) (m Metrics, err error) {
	w, err := warehouse.World(carriedThings)
	if err != nil {
		return nil, err
	}
	sim := meshtest.New(meshtest.Options{Seed: 1, Network: netem.Conditions{Latency: 60 * ms, Jitter: 20 * ms, Loss: 0.02}, Frame: carryFrame})
	sim.Conserve(warehouse.Rule())
	watch := &carryWatch{sim: sim, owners: map[string]*carrier{}, handedOver: map[string]time.Duration{}}
	var all []*carrier
	for i := range carriers {
		start := motion.Vec{X: 3 + 6*float64(i), Y: 8}
		c := watch.newCarrier(i, start)
		p, err := sim.Join(mesh.Config{World: w, Start: &start}, func(s *mesh.Session) { watch.frame(c, c.Step(s)) })
		if err != nil {
			return nil, err
		}
		c.session, all = p.Session, append(all, c)
	}
	if err := sim.Settle(time.Minute); err != nil {
		return nil, err
	}
	for _, c := range all {
		c.IsIdle, c.IsBecalmed = false, false
	}
	sim.Run(length)
	if len(watch.jumps) == 0 {
		return nil, fmt.Errorf("%d grabs led to no hand-over", watch.grabs)
	}
	m.add("grabs", float64(watch.grabs)).atLeast(100 * length.Minutes())
	m.add("grabs_shown_late", float64(watch.lateGrabs)).atMost(0).Baseline = "not in the grabber's own frame"
	m.add("races_lost", float64(watch.lostRaces))
	m.add("two_holders", float64(watch.twoHolders)).atMost(0)
	m.add("crossings", float64(sim.Audit().Crossings)).atLeast(25 * length.Minutes())
	m.add("jump_max_cm", 100*quantile(watch.jumps, 1)).atMost(25)
	m.add("jump_p999_cm", 100*quantile(watch.jumps, 0.999))
	m.add("jump_anywhere_max_cm", 100*watch.longestStep).Baseline = "hand-over or not"
	return m, sim.Err()
}

func (w *carryWatch) newCarrier(n int, start motion.Vec) *carrier {
	c := &carrier{grabbed: map[mesh.InputID]string{}}
	c.Worker = &warehouse.Worker{Random: rand.New(rand.NewPCG(uint64(n), 11)), Frame: carryFrame, IsIdle: true, IsBecalmed: true}
	c.Place(start)
	c.OnGrab = func(thing string, result mesh.InputID) {
		if !c.shown[thing].Holder.ID.IsZero() {
			return // it has grabbed at what it saw another hold
		}
		w.grabs++
		c.grabbed[result], c.lastGrab = thing, result
		// It shows another as the holder, if word of their grab has come since the last frame.
		if c.session.Entity(thing).Holder.ID.IsZero() {
			w.lateGrabs++
		}
	}
	return c
}

func (w *carryWatch) frame(c *carrier, events []mesh.Event) {
	for thing, owner := range w.owners {
		if owner.Held() != thing {
			delete(w.owners, thing)
		}
	}
	for _, ev := range events {
		if result, isResult := ev.(mesh.InputResult); isResult && c.grabbed[result.ID] != "" {
			w.noteResult(c, result)
		}
	}
	shown := make(map[string]shownThing, len(c.shown))
	for e := range c.session.Entities() {
		if !e.Portable {
			continue
		}
		shown[e.ID] = shownThing{Entity: e, hasAuthority: c.session.HasAuthority(e.ID)}
		if was, wasShown := c.shown[e.ID]; wasShown {
			w.noteStep(was, shown[e.ID])
		}
	}
	c.shown = shown
}

func (w *carryWatch) noteResult(c *carrier, result mesh.InputResult) {
	switch owner := w.owners[result.Entity]; {
	case result.Status != mesh.Applied:
		w.lostRaces++
	case result.ID != c.lastGrab || c.Held() != result.Entity:
	case owner != nil && owner != c:
		w.twoHolders++
	default:
		w.owners[result.Entity] = c
	}
}

// noteStep takes for a jump how far a thing is drawn from where the velocity that it is drawn with would have put it.
func (w *carryWatch) noteStep(was, is shownThing) {
	if was.Holder.ID != is.Holder.ID || was.hasAuthority != is.hasAuthority || was.Zone != is.Zone || was.Parent != is.Parent {
		w.handedOver[is.ID] = w.sim.Elapsed()
	}
	step := is.Pos.Sub(was.Pos)
	jump := min(step.Dist(was.Vel.Scale(carryFrame.Seconds())), step.Dist(is.Vel.Scale(carryFrame.Seconds())))
	w.longestStep = max(w.longestStep, jump)
	if at, hasBeen := w.handedOver[is.ID]; hasBeen && w.sim.Elapsed() < at+handOverWindow {
		w.jumps = append(w.jumps, jump)
	}
}
