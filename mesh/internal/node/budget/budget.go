// Package budget keeps all that a node sends within one budget, and that within what
// its line carries. It measures and sets limits. Each part that sends keeps to its own;
// see [state.Upload].
//
// The line is judged by a panel of links. One that is slow or lossy is its peer's
// trouble, but what most of them have in common is at this end.
package budget

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

const (
	// tick is how often the rates are measured and the panel is heard.
	tick = 250 * time.Millisecond
	// rateWindow is about how long the rates are averaged over.
	rateWindow = 750 * time.Millisecond
	// leastLine is the lowest estimate of a line, in bytes a second. A node that sends
	// less isn't the cause of any trouble, and polls nobody.
	leastLine = 6000

	// The panel is polled every calmPoll, and every alertPoll while a verdict may be needed.
	calmPoll, alertPoll = 1200 * time.Millisecond, 400 * time.Millisecond

	// maxStretch is how often the gap between commits may be doubled.
	maxStretch = 3
	// floodedAt is the queueing at which it is doubled twice at once.
	floodedAt = 2 * maxQueueing
	// restretchAfter is how long a change in that takes to show in the rates.
	restretchAfter = time.Second
	// strainedAfter is how long a host puts up with a line that is too thin.
	strainedAfter = 2 * time.Second
	// strainedFor is how long it is then known for it, once the line has stopped being full.
	strainedFor = 5 * time.Minute
)

// Budget is one node's.
type Budget struct {
	st       *state.State
	tickedAt time.Duration
	spent    [state.Uses]int // as of then
	panel    panel
	line     line

	stretchedAt   time.Duration
	tooThinSince  time.Duration
	strainedUntil time.Duration
}

// New returns that of a node that has sent nothing. The budget is in bytes a second.
func New(st *state.State, budget int) *Budget {
	st.Upload.Budget = budget
	return &Budget{st: st, tickedAt: st.Now.Local}
}

// Handle takes an event.
func (b *Budget) Handle(e state.Event) {
	switch e := e.(type) {
	case state.Heard:
		b.tickIfDue() // a node that sends also hears, so this needs no alarm
	case state.LinkClosed:
		b.panel.dismiss(e.Peer)
	case state.Woke, state.RanLate:
		b.panel.forget(b.st.Now.Local) // what has queued up meanwhile isn't the line's doing
	}
}

// Review measures, if that is due.
func (b *Budget) Review() { b.tickIfDue() }

func (b *Budget) tickIfDue() {
	now, u := b.st.Now.Local, &b.st.Upload
	elapsed := now - b.tickedAt
	if elapsed < tick {
		return
	}
	b.tickedAt = now
	b.measure(elapsed)
	b.panel.review(b.st, b.pollInterval())
	b.line.review(now, elapsed, u, &b.panel)
	b.reviewStretch()
	b.reviewStrain()
}

func (b *Budget) pollInterval() time.Duration {
	switch u := &b.st.Upload; {
	case u.Total() <= leastLine && !u.IsLineLimited:
		return 0
	case u.Line != 0 || b.panel.showsTrouble():
		return alertPoll
	default:
		return calmPoll
	}
}

func (b *Budget) measure(elapsed time.Duration) {
	u := &b.st.Upload
	weight := min(float64(elapsed)/float64(rateWindow), 1)
	for use, spent := range u.Spent {
		rate := float64(spent-b.spent[use]) / elapsed.Seconds()
		u.Rates[use] = int(float64(u.Rates[use])*(1-weight) + rate*weight)
	}
	b.spent = u.Spent
}

// reviewStretch has changes merge for longer while they don't fit the line.
func (b *Budget) reviewStretch() {
	now, u := b.st.Now.Local, &b.st.Upload
	if now < b.stretchedAt+restretchAfter {
		return
	}
	changes, room := u.Rates[state.ForChanges], u.Line-u.Rates[state.ForControl]-u.VitalMotion
	room = max(room, u.Line/8)
	isTooMuch := u.Line != 0 && changes > room
	// The rates lag, so a line that has filled this fast is further over than they show.
	isFlooding := u.Line != 0 && b.line.queueing > floodedAt && changes > u.Line/2
	stretch := u.Stretch
	switch {
	case isFlooding:
		stretch = min(stretch+2, maxStretch)
	case isTooMuch:
		stretch = min(stretch+1, maxStretch)
	case u.Line == 0 || 2*changes < room:
		stretch = max(stretch-1, 0)
	}
	if stretch != u.Stretch {
		u.Stretch, b.stretchedAt = stretch, now
	}
}

// reviewStrain finds a host that can't keep up: its line is known to be the cause,
// and changes have to wait, or leave too little for what moves.
func (b *Budget) reviewStrain() {
	now, u := b.st.Now.Local, &b.st.Upload
	isTooThin := b.line.isProven && u.IsLineLimited && (u.Stretch > 0 || u.StarvesEntities)
	if !isTooThin {
		b.tooThinSince = 0
	} else if b.tooThinSince == 0 {
		b.tooThinSince = now
	}
	becomesStrained := isTooThin && now >= b.tooThinSince+strainedAfter
	staysStrained := u.Strained && u.IsLineLimited
	if becomesStrained || staysStrained {
		b.strainedUntil = now + strainedFor
	}
	if strained := now < b.strainedUntil; strained != u.Strained {
		u.Strained = strained
		b.st.ReviewNow()
	}
}

// Describe returns the budget as a game sees it.
func Describe(u *state.Upload) stats.Upload {
	return stats.Upload{
		Budget:      u.Budget,
		Limit:       u.Limit(),
		LineLimited: u.IsLineLimited,
		Strained:    u.Strained,
		OverBudget:  u.Total() > u.Limit()+u.Limit()/10, // the rates ripple by less
		Motion:      u.Rates[state.ForMotion] + u.Rates[state.ForMotionAcks],
		Changes:     u.Rates[state.ForChanges],
		Game:        u.Rates[state.ForGame],
		Bulk:        u.Rates[state.ForBulk],
		Carried:     u.Rates[state.ForCarried],
		Control:     u.Rates[state.ForControl],
	}
}
