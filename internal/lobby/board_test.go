package lobby_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/zonemesh/zonemesh/internal/lobby"
)

func post(b lobby.Board, notices ...lobby.Notice) lobby.Board {
	for _, n := range notices {
		b, _ = b.Post(n)
	}
	return b
}

func TestBoardsAgreeWhateverOrderNoticesComeIn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var notices []lobby.Notice
	for at := range int64(200) {
		verdict := []lobby.Verdict{lobby.Kicked, lobby.Banned, lobby.Pardoned}[random.IntN(3)]
		notices = append(notices, lobby.Notice{At: at + 1, Player: fmt.Sprint(random.IntN(40)), Verdict: verdict})
	}
	want := post(nil, notices...)
	if want.Digest() == post(nil, notices[:199]...).Digest() {
		t.Error("the digest misses a notice")
	}
	for range 20 {
		random.Shuffle(len(notices), func(i, j int) { notices[i], notices[j] = notices[j], notices[i] })
		if got := post(nil, notices...); got.Digest() != want.Digest() || len(got.Bans()) != len(want.Bans()) {
			t.Fatalf("%v differs from %v", got, want)
		}
	}
}

func TestAFullBoardForgetsKicksAndNeverBansOrSettings(t *testing.T) {
	b := post(nil, lobby.Notice{At: 1, Settings: lobby.Settings{Locked: true}}, lobby.Notice{At: 2, Player: "first", Verdict: lobby.Banned})
	for i := range int64(2 * lobby.MaxRemovals) {
		b = post(b, lobby.Notice{At: 3 + i, Player: fmt.Sprint("kicked-", i), Verdict: lobby.Kicked})
	}
	if _, isNews := b.Post(lobby.Notice{At: 3, Player: "kicked-0", Verdict: lobby.Kicked}); isNews || len(b) != lobby.MaxRemovals+1 {
		t.Errorf("a forgotten kick is news again, or there are %d notices", len(b))
	}
	for i := range int64(2 * lobby.MaxRemovals) {
		b = post(b, lobby.Notice{At: 1000 + i, Player: fmt.Sprint("banned-", i), Verdict: lobby.Banned})
	}
	if len(b.Bans()) != lobby.MaxRemovals || b.About("first").Verdict != lobby.Banned || !b.Settings().Locked {
		t.Errorf("it has %d bans, and the settings %+v", len(b.Bans()), b.Settings())
	}
}
