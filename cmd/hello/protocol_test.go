package main

import (
	"os"
	"strings"
	"testing"
)

// The protocol's walk-through joins this game, so its hello must name this world.
func TestTheProtocolPagesGiveThisWorldsHash(t *testing.T) {
	w, err := newWorld()
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range []string{"protocol.md", "protocol/signaling.md", "protocol/world-hash.md"} {
		text, err := os.ReadFile("../../docs/" + page)
		if err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(string(text), w.Hash()) {
			t.Errorf("%s doesn't have the hash %s", page, w.Hash())
		}
	}
}
