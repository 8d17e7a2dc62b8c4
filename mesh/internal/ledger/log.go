package ledger

import (
	"slices"

	"github.com/zonemesh/zonemesh/entity"
)

// Limits of a tail. A host adds no entry to one that has reached either, so with
// the largest entry it still fits one message.
const (
	MaxTail       = 128
	MaxTailBytes  = 64 << 10
	MaxEntryBytes = 128 << 10
)

// Ballot orders the hosts of a ledger, as in Paxos. Its Writer is the host.
type Ballot = entity.Stamp

// Log is what one peer holds of a ledger.
type Log struct {
	// Confirmed will last.
	Confirmed *Snapshot
	// Tail holds the snapshots after that, one for each entry. Another host may replace them.
	Tail []*Snapshot
	// Promised is the least ballot that this peer still follows, and Accepted the one that its tail is of.
	Promised, Accepted Ballot

	// used is the counter of the last entry that this peer made.
	used uint64
}

// NewLog returns that of a ledger with no entry.
func NewLog() *Log { return &Log{Confirmed: &Snapshot{}} }

// Tip returns the newest snapshot, which is the one that a game is shown.
func (l *Log) Tip() *Snapshot {
	if len(l.Tail) == 0 {
		return l.Confirmed
	}
	return l.Tail[len(l.Tail)-1]
}

// Depth returns how many of the tail's entries lead up to a version. It reports false if that isn't in the log.
func (l *Log) Depth(v Version) (entries int, isInLog bool) {
	i := slices.IndexFunc(l.Tail, func(s *Snapshot) bool { return s.Version == v })
	return i + 1, i >= 0 || l.Confirmed.Version == v
}

// At returns the snapshot after some of the tail's entries.
func (l *Log) At(depth int) *Snapshot {
	if depth == 0 {
		return l.Confirmed
	}
	return l.Tail[depth-1]
}

// Confirm confirms the tail's first entries.
func (l *Log) Confirm(entries int) {
	l.Confirmed, l.Tail = l.At(entries), slices.Clone(l.Tail[entries:])
}

// Adopt takes a snapshot that was confirmed elsewhere. It reports whether the tail leads on from that.
// If not, the tail can never be confirmed, and is dropped.
func (l *Log) Adopt(s *Snapshot) (isInLog bool) {
	depth, isInLog := l.Depth(s.Version)
	if isInLog {
		l.Confirm(depth)
	} else {
		l.Confirmed, l.Tail = s, nil
	}
	return isInLog
}

// IsFull reports whether the tail must get shorter before it has another entry.
func (l *Log) IsFull() bool {
	bytes := 0
	for _, s := range l.Tail {
		bytes += Size(s.Written)
	}
	// A reply is dropped only once it is confirmed, and so has been passed on.
	unconfirmed := Head{Replies: slices.DeleteFunc(slices.Clone(l.Tip().Replies), func(r Reply) bool { return slices.Contains(l.Confirmed.Replies, r) })}
	return len(l.Tail) >= MaxTail || bytes >= MaxTailBytes || unconfirmed.ReplyBytes() > MaxReplyBytes-2*entity.MaxReply
}
