package duel

import (
	"testing"

	"github.com/zonemesh/zonemesh/game/internal/arena"
	"github.com/zonemesh/zonemesh/mesh/lagcomp"
)

func TestHonestHitsCountAtEveryPingAndForgedOnesNever(t *testing.T) {
	hits := 4000
	if testing.Short() {
		hits = 1000
	}
	r, err := Run(t.Context(), hits)
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range r.Bands {
		if b.Hits == 0 || float64(b.Accepted) < 0.995*float64(b.Hits) {
			t.Errorf("%+v", b)
		}
	}
	for _, v := range []lagcomp.Verdict{
		lagcomp.Absent, arena.SameTeam, arena.Protected, lagcomp.Repeated, lagcomp.Future, lagcomp.TooOld, lagcomp.Elsewhere, lagcomp.Missed, lagcomp.Wall, lagcomp.Accepted,
	} {
		if (r.Forged[v] == 0) != (v == lagcomp.Accepted) {
			t.Errorf("%d forged claims were found %s", r.Forged[v], v)
		}
	}
	t.Logf("%+v", r)
}
