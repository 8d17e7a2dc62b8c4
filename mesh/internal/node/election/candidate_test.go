package election

import (
	"testing"

	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

func TestRankingGoesByRoleThenPlaceThenSeniorityThenLot(t *testing.T) {
	order := []candidate{
		{Dedicated: true, Occupant: true, Seniority: 9}, {Dedicated: true, Seniority: 1},
		{Occupant: true, Seniority: 2}, {Occupant: true, Seniority: 3}, {Seniority: 1},
	}
	for i, a := range order {
		for j, b := range order {
			if a.outranks(b, 0) != (i < j) {
				t.Errorf("%+v against %+v", a, b)
			}
		}
	}
	a, b, wins := candidate{Peer: peer.ID{1}}, candidate{Peer: peer.ID{2}}, 0
	for z := range zone.Index(100) {
		if a.outranks(b, z) == b.outranks(a, z) {
			t.Fatalf("zone %d has no order", z)
		} else if a.outranks(b, z) {
			wins++
		}
	}
	if wins < 30 || wins > 70 {
		t.Errorf("one of two tied peers gets %d of 100 zones", wins)
	}
}
