package plazarules

import (
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

func (w *town) steer(v *visitor, way motion.Vec, d time.Duration) {
	v.controls.Steer = way
	w.Run(d)
	v.controls.Steer = motion.Vec{}
	w.Run(time.Second)
}

func (w *town) open(v *visitor, door string) {
	w.t.Helper()
	_, err := v.Session.Input(door, "Open", nil)
	must(w.t, err)
	w.Run(time.Second)
}

func TestACrateIsThrownThroughTheGardenGateAndStoppedByAShutOne(t *testing.T) {
	w := newTown(t)
	ada, bo := w.guest(27.5, 16), w.guest(40, 16)
	for _, want := range []string{"square", "garden"} {
		w.walk(ada, ada.Session.Entity("crate-2").Pos.Add(xy(-0.5, 0)))
		w.use(ada)
		w.walk(ada, xy(27, 15.5))
		w.steer(ada, xy(1, 0), 400*time.Millisecond)
		if seen := bo.Session.Entity("crate-2"); seen.Holder.ID != ada.Session.Self().ID || seen.Pos.Dist(ada.Pos.Add(overhead)) > 0.02 {
			t.Fatalf("she is at %v, and he sees the crate at %v, held by %v", ada.Pos, seen.Pos, seen.Holder.ID)
		}
		ada.Throw()
		w.Run(4 * time.Second)
		hers, his := ada.Session.Entity("crate-2"), bo.Session.Entity("crate-2")
		if his.Zone != want || his.Pos.Z != 0 || his.Pos.Dist(hers.Pos) > 0.02 {
			t.Errorf("it lies in the %s at %v for him, and at %v for her; want the %s", his.Zone, his.Pos, hers.Pos, want)
		}
		w.open(ada, "garden-gate")
	}
}

func TestAKickedBallRollsAndStops(t *testing.T) {
	w := newTown(t)
	ada, bo := w.guest(23, 17), w.guest(27, 16)
	from := bo.Session.Entity("ball").Pos
	w.steer(bo, xy(0, 1), 300*time.Millisecond)
	w.Run(6 * time.Second)
	if ball := ada.Session.Entity("ball"); ball.Pos.Dist(from) < 1 || ball.Vel != (motion.Vec{}) || !ada.Session.HasAuthority("ball") {
		t.Errorf("it has gone from %v to %v, and moves at %v", from, ball.Pos, ball.Vel)
	}
}

// watchRider returns the furthest that a viewer draws a rider from its place, over some time.
func (w *town) watchRider(viewer, rider *visitor, d time.Duration) (furthest float64) {
	for end := w.Elapsed() + d; w.Elapsed() < end; w.Run(50 * time.Millisecond) {
		p, _ := viewer.Session.Player(rider.Session.Self().ID)
		furthest = max(furthest, p.RelativeTo(viewer.Session.Entity(rider.deck).State).Pos.Dist(rider.aboard.Pos))
	}
	return furthest
}

func TestOneDrivesTheCartIntoTheGardenWithAnotherAboard(t *testing.T) {
	w := newTown(t)
	ada, bo, cy := w.guest(23, 17), w.guest(26, 20.3), w.guest(28.2, 20.3)
	w.open(ada, "garden-gate")
	w.use(cy)
	cy.controls.Steer = xy(0, -1)
	must(t, w.Until(5*time.Second, func() bool { return cy.Pos.Y < 16.6 }))
	cy.controls.Steer = xy(1, 0)
	off := max(w.watchRider(ada, bo, 2*time.Second), w.watchRider(cy, bo, time.Second), w.watchRider(ada, cy, time.Second))
	if cart := ada.Session.Entity("cart"); cart.Zone != "garden" || bo.deck != "cart" || bo.Session.Zone() != "garden" || off > 0.02 {
		t.Errorf("the cart is in the %s at %v, its passenger on %q at %v, and they are drawn %.3f m off", cart.Zone, cart.Pos, bo.deck, bo.Pos, off)
	}
}

func TestTheFerryTakesAPlayerAndACrateToTheIsland(t *testing.T) {
	w := newTown(t)
	ada, bo := w.guest(108.5, 24.5), w.guest(122, 27)
	w.use(ada)
	isDocked := func(x float64) func() bool {
		return func() bool { return ada.Session.Entity("ferry").Pos.Dist(xy(x, 27)) < 0.02 }
	}
	must(t, w.Until(time.Minute, isDocked(118.15)))
	w.steer(ada, xy(0, 1), time.Second)
	if ada.Pos.Y > 26 {
		t.Fatalf("she has walked on water to %v", ada.Pos)
	}
	w.steer(ada, xy(0, -1), 100*time.Millisecond)
	must(t, w.Until(time.Minute, isDocked(108.75)))
	w.steer(ada, xy(0, 1), 300*time.Millisecond)
	ada.Drop()
	off := w.watchRider(bo, ada, 10*time.Second)
	must(t, w.Until(3*time.Second, isDocked(118.15)))
	crate := bo.Session.Entity("crate-3")
	if ada.Session.Zone() != "island" || crate.Zone != "island" || crate.Parent != "ferry" || off > 0.02 {
		t.Errorf("she is at %v, drawn %.3f m off, and the crate is in the %s on %q", ada.Pos, off, crate.Zone, crate.Parent)
	}
	w.steer(ada, xy(1, 0), time.Second)
	if ada.deck != "" || ada.Pos.X < 121 {
		t.Errorf("she hasn't got ashore, and is at %v", ada.Pos)
	}
}
