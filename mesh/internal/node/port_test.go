package node

import (
	"crypto/ed25519"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
)

func TestAPeerThatHasGoneIsNobody(t *testing.T) {
	w, err := world.New(world.Spec{})
	if err != nil {
		t.Fatal(err)
	}
	n := New(Config{Key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), Name: "ada", World: w}, nil, nil, time.Hour)
	n.members.Admitted(peer.Info{Player: "ada", Role: peer.Owner})
	if gone := (*port)(n).Info(peer.ID{1}); gone != (peer.Info{}) {
		t.Errorf("a peer without a link is %+v", gone)
	}
}
