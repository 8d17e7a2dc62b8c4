package budget

import (
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
)

const (
	testBudget = 40_000
	baseRTT    = 50 * time.Millisecond
)

// rig is a node with eight links, which sends all that it may.
type rig struct {
	*parttest.Rig
	// changes is the rate of its commits, which no limit lowers.
	changes int
}

// path is what the panel's nth link does to a node that sends at some rate.
type path func(n, rate int) (queueing time.Duration, loss float64)

func free(int, int) (time.Duration, float64) { return 0, 0 }

// thin drops all that is beyond a rate.
func thin(carries int) path {
	return func(_, rate int) (time.Duration, float64) { return 0, max(1-float64(carries)/float64(rate), 0) }
}

func newRig(t *testing.T) *rig {
	r := &rig{Rig: parttest.New(t)}
	r.Part = New(r.State, testBudget)
	for n := range byte(8) {
		r.Link(n+1, parttest.Hall).Capabilities = wire.Supported
	}
	r.send(5*time.Second, free)
	return r
}

func (r *rig) polled() (peers []*state.Peer) {
	for _, p := range r.Peers.Values() {
		if p.PollInterval != 0 {
			peers = append(peers, p)
		}
	}
	return peers
}

func (r *rig) send(length time.Duration, over path) {
	const ticksPerSecond, datagramsPerTick = int(time.Second / tick), 20
	for range length / tick {
		r.Skip(tick)
		motion := max(r.Upload.Limit()-r.changes, 0)
		r.Upload.Spent[state.ForMotion] += motion / ticksPerSecond
		r.Upload.Spent[state.ForChanges] += r.changes / ticksPerSecond
		for n, p := range r.polled() {
			queueing, loss := over(n, motion+r.changes)
			p.Feedback.RTT, p.Feedback.SentAt = baseRTT+queueing, r.Now.Local
			p.Feedback.Sent += datagramsPerTick
			p.Feedback.Lost += int(loss * datagramsPerTick)
		}
		r.Review()
	}
}

func TestAFullLineIsCutToBelowWhatItDeliversAndThenProbed(t *testing.T) {
	const carries = 20_000
	r := newRig(t)
	r.send(time.Second, thin(carries))
	cut := r.Upload.Limit()
	if !r.Upload.IsLineLimited || cut > carries || cut < carries*3/4 {
		t.Fatalf("the limit is %d", cut)
	}
	r.send(10*time.Second, free)
	if grown := float64(r.Upload.Limit()) / float64(cut); grown < 1.5 || grown > 1.7 {
		t.Errorf("ten clean seconds raise it %.2f times", grown)
	}
}

func TestOnlyWhatMostLinksShareIsTheLines(t *testing.T) {
	for slowLinks, wantCut := range map[int]bool{2: false, 3: true} {
		r := newRig(t)
		r.send(time.Second, func(n, _ int) (time.Duration, float64) {
			if n < slowLinks {
				return 300 * time.Millisecond, 0.3
			}
			return 0, 0
		})
		if isCut := r.Upload.Limit() < testBudget; isCut != wantCut {
			t.Errorf("with %d slow links of %d, the limit is %d", slowLinks, len(r.polled()), r.Upload.Limit())
		}
	}
}

func TestCutsThatDoNotHelpAreUndone(t *testing.T) {
	for name, trouble := range map[string]path{
		"a radio":       func(int, int) (time.Duration, float64) { return 0, 0.2 },
		"a longer path": func(int, int) (time.Duration, float64) { return 200 * time.Millisecond, 0 },
	} {
		r := newRig(t)
		r.send(time.Second, trouble)
		wasCut := r.Upload.Limit() < testBudget
		r.send(10*time.Second, trouble)
		if !wasCut || r.Upload.Limit() != testBudget || r.Upload.Strained {
			t.Errorf("%s: it cut: %v; now %+v", name, wasCut, r.Upload)
		}
	}
}

// Retransmissions that the budget doesn't see can keep a buffer full, however little is sent.
func TestCutsStayWhileABufferOverflows(t *testing.T) {
	r := newRig(t)
	for range 10 {
		r.send(time.Second, func(int, int) (time.Duration, float64) { return time.Second, 0.3 })
		if !r.Upload.IsLineLimited {
			t.Fatalf("the cuts were undone: %+v", r.Upload)
		}
	}
}

func TestChangesThatDoNotFitTheLineWaitAndStrainTheHostForLong(t *testing.T) {
	r := newRig(t)
	r.changes = 30_000
	r.send(2*time.Second, thin(20_000))
	r.changes = 19_000
	r.send(4*time.Second, thin(20_000))
	if u := &r.Upload; u.CommitGap() == state.CommitInterval || !u.Strained {
		t.Fatalf("on the thin line: %+v", u)
	}
	r.changes = 0
	r.send(time.Minute, free)
	if u := &r.Upload; u.CommitGap() != state.CommitInterval || !u.Strained {
		t.Errorf("a minute later: %+v", u)
	}
	r.send(strainedFor, free)
	if r.Upload.Strained {
		t.Error("it stays strained")
	}
}

func TestANodeThatSendsLittlePollsNobody(t *testing.T) {
	r := newRig(t)
	busy := len(r.polled())
	r.Upload.Budget = leastLine / 2
	r.send(5*time.Second, free)
	if quiet := len(r.polled()); busy != panelSize || quiet != 0 {
		t.Errorf("it polled %d, and now polls %d", busy, quiet)
	}
}

func TestChangesThatFloodALineWaitFourTimesAsLongFromTheFirstCut(t *testing.T) {
	r := newRig(t)
	r.changes = 30_000
	r.send(2*time.Second, free)
	r.send(tick, func(int, int) (time.Duration, float64) { return 500 * time.Millisecond, 0 })
	if gap := r.Upload.CommitGap(); gap != 4*state.CommitInterval {
		t.Errorf("they wait %v: %+v", gap, r.Upload)
	}
}

func TestOneBurstOfLossStrainsNoHostButAThinLineWithNoBufferDoes(t *testing.T) {
	burst := newRig(t)
	burst.Upload.StarvesEntities = true
	burst.send(tick, func(int, int) (time.Duration, float64) { return 0, 0.15 })
	wasCut := burst.Upload.IsLineLimited
	burst.send(15*time.Second, free)
	if !wasCut || burst.Upload.Strained {
		t.Errorf("the burst cut the limit: %v; now %+v", wasCut, burst.Upload)
	}

	line := newRig(t)
	line.Upload.StarvesEntities = true
	line.send(15*time.Second, thin(33_000))
	if !line.Upload.Strained {
		t.Errorf("on the thin line: %+v", line.Upload)
	}
}
