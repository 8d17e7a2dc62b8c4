package lobby

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Board is a room's notices: the latest about each player, in the order of their IDs, and ahead of
// those the settings. A board is replaced and never changed, so it can be shared.
type Board []Notice

func (b Board) search(player string) (int, bool) {
	return slices.BinarySearchFunc(b, player, func(n Notice, player string) int { return cmp.Compare(n.Player, player) })
}

// About returns the notice about a player, or the zero Notice.
func (b Board) About(player string) Notice {
	if i, found := b.search(player); found {
		return b[i]
	}
	return Notice{}
}

// Settings returns the room's.
func (b Board) Settings() Settings { return b.About("").Settings }

// Excluding returns the notice that keeps out the holder of a ticket, if there is one.
func (b Board) Excluding(who peer.Info, admittedAt int64) (Notice, bool) {
	n := b.About(who.Player)
	return n, n.Excludes(who, admittedAt)
}

// Latest returns when the newest notice was made, or zero.
func (b Board) Latest() (at int64) {
	for _, n := range b {
		at = max(at, n.At)
	}
	return at
}

// Bans returns the notices that are.
func (b Board) Bans() []Notice {
	return slices.DeleteFunc(slices.Clone(b), func(n Notice) bool { return n.Verdict != Banned })
}

// Post returns the board with a notice, and whether that is on it and wasn't before.
// Boards that have been given the same notices are the same, unless they have been full.
func (b Board) Post(n Notice) (Board, bool) {
	i, found := b.search(n.Player)
	if found && b[i].At >= n.At {
		return b, false
	}
	posted := slices.Clone(b)
	if found {
		posted[i] = n
		return posted, true
	}
	posted = slices.Insert(posted, i, n)
	if posted.countRemovals() <= MaxRemovals {
		return posted, true
	}
	dropped := posted.leastNeeded()
	if dropped == i {
		return b, false
	}
	return slices.Delete(posted, dropped, dropped+1), true
}

func (b Board) countRemovals() int {
	if _, hasSettings := b.search(""); hasSettings {
		return len(b) - 1
	}
	return len(b)
}

// leastNeeded returns the index of the oldest kick or pardon, or failing that of the newest ban.
func (b Board) leastNeeded() int {
	oldest, newestBan := -1, -1
	for i, n := range b {
		switch {
		case n.Player == "":
		case n.Verdict == Banned && (newestBan < 0 || n.At > b[newestBan].At):
			newestBan = i
		case n.Verdict != Banned && (oldest < 0 || n.At < b[oldest].At):
			oldest = i
		}
	}
	if oldest < 0 {
		return newestBan
	}
	return oldest
}

// Digest is the same for equal boards, and zero for an empty one.
func (b Board) Digest() uint32 {
	var lines []byte
	for _, n := range b {
		lines = fmt.Appendf(lines, "%d %s\n", n.At, n.Player)
	}
	return crc32.ChecksumIEEE(lines)
}
