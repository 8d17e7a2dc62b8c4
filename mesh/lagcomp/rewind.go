package lagcomp

import (
	"maps"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// This file says how far back a host looks, and what it finds there.

const (
	// resending covers a claim's later copies, and its wait for the host's frame.
	resending = 50 * time.Millisecond
	// frameWait is a sample's wait for the shooter's next frame.
	frameWait = 18 * time.Millisecond

	// Links are looked at this often. A latency falls at once, and rises each time
	// by at most maxRise, so that a burst of lag buys nothing.
	measureEvery = 250 * time.Millisecond
	maxRise      = 2 * time.Millisecond

	// settling is the age from which no late sample changes a player's past.
	settling = time.Second
)

// latencies are one way, jitter included.
type latencies struct {
	to         map[peer.ID]time.Duration
	measuredAt time.Time
}

func (l *latencies) measure(s *mesh.Session, now time.Time) {
	if now.Sub(l.measuredAt) < measureEvery {
		return
	}
	before := l.to
	l.to, l.measuredAt = map[peer.ID]time.Duration{}, now
	for _, link := range s.Stats().Links {
		if link.RTT == 0 {
			continue
		}
		latency := link.RTT/2 + 2*link.Jitter
		if old, isKnown := before[link.Peer.ID]; isKnown {
			latency = min(latency, old+maxRise)
		}
		l.to[link.Peer.ID] = latency
	}
}

// rewind returns how long before a claim's arrival here its shooter can have seen its target.
//
// The claim took the shooter's latency to get here. Before that, the target's samples took their own link
// to the shooter, which this peer can't measure. But that link is hardly slower than the way round through here.
func (f *Fight) rewind(shooter peer.ID, t Target) time.Duration {
	mover := t.Player
	if t.Entity != "" {
		mover = f.session.Entity(t.Entity).Holder.ID
	}
	playback := f.interval/2 + frameWait
	return min(2*f.latencies.to[shooter]+f.latencies.to[mover]+playback+resending, f.rules.MaxRewind)
}

// coasting returns how far past its last sample a shooter may have carried something on, when the next two were lost.
func (f *Fight) coasting() time.Duration { return min(f.interval*12/5, 160*time.Millisecond) }

// trail is a target's past, oldest first.
type trail []moment

type moment struct {
	at time.Time
	body
}

// at returns the last moment before a time, carried on to it.
func (t trail) at(then time.Time) (body, bool) {
	next, _ := slices.BinarySearchFunc(t, then, func(m moment, then time.Time) int {
		if m.at.After(then) {
			return 1
		}
		return -1
	})
	if next == 0 {
		return body{}, false
	}
	m := t[next-1]
	m.Pos = m.Pos.Add(m.Vel.Scale(min(then.Sub(m.at), frameWait).Seconds()))
	return m.body, true
}

// record keeps what the session doesn't: where entities were, and where players were when a slow shot was fired.
func (f *Fight) record() {
	trails := f.bench.trails
	add := func(t Target, m moment, memory time.Duration) {
		kept := trails[t]
		for len(kept) > 0 && m.at.Sub(kept[0].at) > memory {
			kept = kept[1:]
		}
		trails[t] = append(kept, m)
	}
	if shapeOf := f.rules.EntityShape; shapeOf != nil {
		for e := range f.session.Entities() {
			if shape := shapeOf(e); shape != nil && f.covers(e.Zone) {
				add(Target{Entity: e.ID}, moment{f.now, body{e.State, shape}}, f.rules.MaxRewind+2*deliberation+2*maxHitch)
			}
		}
	}
	if f.hasSlowShots() {
		then := f.now.Add(-settling)
		players := []peer.ID{f.session.Self().ID}
		for p := range f.session.Players() {
			players = append(players, p.ID)
		}
		for _, id := range players {
			if state, isKnown := f.session.PlayerAt(id, then); isKnown {
				add(Target{Player: id}, moment{then, body{State: state}}, maxFlight+longestRewind)
			}
		}
	}
	maps.DeleteFunc(trails, func(_ Target, t trail) bool { return f.now.Sub(t[len(t)-1].at) > 2*settling })
}

// hasSlowShots reports whether a claim can need more than the two seconds of [mesh.Session.PlayerAt].
func (f *Fight) hasSlowShots() bool {
	return slices.ContainsFunc(f.rules.Weapons, func(w Weapon) bool {
		return w.flight(w.Range)+f.rules.MaxRewind+clockError+deliberation+maxHitch+stride > 2*time.Second
	})
}

func (f *Fight) playerAt(id peer.ID, then time.Time) (motion.State, bool) {
	if state, isKnown := f.session.PlayerAt(id, then); isKnown {
		return state, true
	}
	b, isKnown := f.bench.trails[Target{Player: id}].at(then)
	return b.State, isKnown
}

// bodyAt reports false for a target that had no shape then.
func (f *Fight) bodyAt(t Target, then time.Time) (body, bool) {
	if t.Entity != "" {
		past := f.bench.trails[t]
		isCurrent := len(past) > 0 && then.Sub(past[len(past)-1].at) <= frameWait
		b, isKnown := past.at(then)
		return b, isKnown && isCurrent
	}
	state, isKnown := f.playerAt(t.Player, then)
	if !isKnown || f.rules.PlayerShape == nil {
		return body{}, false
	}
	shape := f.rules.PlayerShape(t.Player, state)
	return body{state, shape}, shape != nil
}
