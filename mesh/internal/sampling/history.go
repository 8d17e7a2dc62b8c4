package sampling

import (
	"sort"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

// historySize covers two seconds at the highest sample rate.
const historySize = 64

// gentle is the acceleration, in m/s², up to which a change of velocity is
// taken for a curve and not a corner. It is a little more than gravity.
const gentle = 12

type moment struct {
	motion.State
	at time.Duration
	stretch
}

// stretch counts a subject's teleports and changes of parent so far. Nothing is interpolated across either.
type stretch struct{ teleports, mounts uint32 }

// History holds a subject's newest 64 states and answers for the times
// between them. It never allocates. The zero value is empty.
type History struct {
	first, size int
	model       *Model
	// parents holds the latest, by their count. It keeps pointers out of the ring, which the collector then skips.
	parents [8]string
	ring    [historySize]moment
}

func (h *History) parentOf(m *moment) *string { return &h.parents[int(m.mounts)%len(h.parents)] }

func (h *History) modelFor(m *moment) *Model {
	if *h.parentOf(m) != "" {
		return nil
	}
	return h.model
}

func (h *History) nth(i int) *moment { return &h.ring[(h.first+i)%historySize] }
func (h *History) newest() *moment   { return h.nth(h.size - 1) }

// Add appends the state at a time, reached by a teleport or not. It reports
// false, and changes nothing, unless that time is the latest yet.
func (h *History) Add(at time.Duration, s motion.State, teleport bool) bool {
	return h.add(at, s, "", teleport)
}

func (h *History) add(at time.Duration, s motion.State, parent string, teleport bool) bool {
	next := moment{State: s, at: at}
	if h.size > 0 {
		if at <= h.newest().at {
			return false
		}
		next.stretch = h.newest().stretch
	}
	if teleport {
		next.teleports++
	}
	if parent != *h.parentOf(&next) {
		next.mounts++
		*h.parentOf(&next) = parent
	}
	if h.size == historySize {
		h.first = (h.first + 1) % historySize
	} else {
		h.size++
	}
	*h.newest() = next
	return true
}

// At returns the state at a time, in logarithmic time. Past the newest state
// it extrapolates for at most reach, then stands still. It reports false for a
// time before the oldest.
func (h *History) At(at, reach time.Duration) (motion.State, bool) {
	if h.size == 0 || at < h.nth(0).at {
		return motion.State{}, false
	}
	return h.lookUp(at, reach).State, true
}

// lookUp needs a history that isn't empty. The moment's time is that of the
// state it was derived from.
func (h *History) lookUp(at, reach time.Duration) moment {
	i := h.size
	if at < h.newest().at {
		i = sort.Search(h.size, func(i int) bool { return h.nth(i).at > at })
	}
	if i == 0 {
		return *h.nth(0)
	}
	m := *h.nth(i - 1)
	model := h.modelFor(&m)
	if i < h.size && h.nth(i).stretch == m.stretch {
		m.State = between(&m, h.nth(i), at, model)
		return m
	}
	m.State = model.advance(m.State, min(at-m.at, reach))
	if at-m.at > reach {
		m.Vel = motion.Vec{}
	}
	return m
}

// between interpolates. Players steer by keys, so a sharp change of velocity
// is rebuilt as a corner, at the instant that best explains both positions; a
// spline would cut it by a hand's breadth. Whatever the velocities leave
// unexplained is spread evenly over the gap.
func between(a, b *moment, at time.Duration, model *Model) motion.State {
	span, t := (b.at - a.at).Seconds(), (at - a.at).Seconds()
	share := t / span
	// What would have happened by t, and by b, had the subject kept on.
	onward, end := model.advance(a.State, at-a.at), model.advance(a.State, b.at-a.at)
	change, excess := b.Vel.Sub(end.Vel), b.Pos.Sub(end.Pos)

	// How much of the change has happened by t, and its effect by t and by b.
	phase, sofar, whole := share, t*share/2, span/2
	if change.Len() > gentle*span || resting(end) != resting(b.State) {
		whole = min(max(excess.Dot(change)/change.Dot(change), 0), span)
		sofar = max(t-(span-whole), 0)
		phase = 0
		if sofar > 0 {
			phase = 1
		}
	}
	unexplained := excess.Sub(change.Scale(whole))
	return motion.State{
		Pos:   onward.Pos.Add(change.Scale(sofar)).Add(unexplained.Scale(share)),
		Vel:   onward.Vel.Add(change.Scale(phase)),
		Yaw:   turn(0, a.Yaw+turn(a.Yaw, b.Yaw)*share),
		Pitch: a.Pitch + (b.Pitch-a.Pitch)*share,
		Pose:  a.Pose,
	}
}
