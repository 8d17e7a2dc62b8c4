package state

import "time"

// Use is what bytes are sent for.
type Use uint8

// The uses.
const (
	ForControl    Use = iota // presence, inputs, pings, and the acknowledgements of control messages
	ForChanges               // commits and results
	ForMotion                // samples and beats
	ForMotionAcks            // the acknowledgements of other peers' datagrams
	ForGame                  // the game's own messages
	ForCarried               // tunnels, this node's or others'
	ForBulk                  // the answers to pulls
	Uses
)

// CommitInterval is the usual gap between a busy host's messages to one member.
const CommitInterval = 100 * time.Millisecond

// backedUpStretch is the least stretch while the line is backed up.
const backedUpStretch = 2

// Upload is the one budget for all that a node sends. Rates are bytes a second, on the wire.
type Upload struct {
	// Budget is the game's, and doesn't change.
	Budget int
	// Line is what the line is thought to carry, or zero if it has set no limit lately.
	Line int
	// IsLineLimited says that the line has lately been full.
	IsLineLimited bool
	// Strained says that it is too thin to host on.
	Strained bool
	// Stretch is how many times the gap between commits has been doubled, to fit the line.
	Stretch int
	// Rates is what has lately been sent.
	Rates [Uses]int

	// Spent counts bytes. It is changed by links.
	Spent [Uses]int
	// IsBackedUp says that acknowledgements are late on most links, and IsFlooded on nearly all of many. Likewise.
	IsBackedUp, IsFlooded bool
	// VitalMotion is the rate that comes ahead of changes: beats, and the player's own
	// avatar to those nearest. It is changed by motionsync.
	VitalMotion int
	// StarvesEntities says that the nearest entities can't have the samples they need. Likewise.
	StarvesEntities bool
}

// Limit returns the rate that the node keeps to.
func (u *Upload) Limit() int {
	if u.Line == 0 {
		return u.Budget
	}
	return min(u.Budget, u.Line)
}

// Total returns the sum of the rates.
func (u *Upload) Total() (sum int) {
	for _, rate := range u.Rates {
		sum += rate
	}
	return sum
}

// bulkFloor is the rate that keeps a download going, however much moves.
func (u *Upload) bulkFloor() int { return u.Limit() / 4 }

// LeftForBulk returns the rate at which downloads may be served.
func (u *Upload) LeftForBulk() int {
	return max(u.Limit()-(u.Total()-u.Rates[ForBulk]), u.bulkFloor(), 1)
}

// LeftForGame returns the rate that a known line has for the game's own messages.
func (u *Upload) LeftForGame() int {
	ahead := u.Rates[ForControl] + u.Rates[ForChanges] + u.VitalMotion
	return max(u.Line-ahead, u.Line/4)
}

// LeftForMotion returns the rate for samples, beats, their acknowledgements and
// tunnels. Changes and the game's messages may pass the budget, and while the line
// takes that, they leave motion half of it.
func (u *Upload) LeftForMotion() int {
	if u.IsFlooded {
		return 0 // every link goes at the slowest pace until the buffer has drained
	}
	taken := u.Rates[ForControl] + u.Rates[ForChanges] + u.Rates[ForGame] + min(u.Rates[ForBulk], u.bulkFloor())
	left := max(u.Budget-taken, u.Budget/2)
	if u.Line == 0 {
		return left
	}
	return min(left, u.Line-taken)
}

// CommitGap returns the gap between a busy host's messages to one member.
func (u *Upload) CommitGap() time.Duration {
	if u.IsBackedUp {
		return CommitInterval << max(u.Stretch, backedUpStretch)
	}
	return CommitInterval << u.Stretch
}

// IsHeavyWithChanges reports whether commits and results take a large part of the limit.
func (u *Upload) IsHeavyWithChanges() bool { return u.Rates[ForChanges] > u.Limit()/4 }
