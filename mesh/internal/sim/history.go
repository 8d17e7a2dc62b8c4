package sim

import (
	"iter"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/filing"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/zone"
)

// roomKey names one level of a room.
type roomKey struct {
	game, room string
	level      uint32
}

// entityKey names an entity of one room.
type entityKey struct {
	roomKey
	id string
}

// zoneKey names a zone of one room.
type zoneKey struct {
	roomKey
	zone zone.Index
}

// history is the tree of an entity's commits.
type history struct {
	id      string
	zone    zone.Index // once it has a commit
	commits map[entity.Stamp]*commit
	// winner is the commit with the greatest stamp, on which all replicas will converge.
	winner *commit
	// forked says that some commit was written without the winner of the time.
	forked bool

	byInput map[entity.InputID][]*commit
	refused map[entity.InputID]*Peer // by sender
}

// commit is one record that a host wrote. A nil commit is the world's default.
type commit struct {
	record *entity.Record
	parent *commit
	// madeFrom is the commit whose state it continues. That is its parent, unless it is a portable's
	// passage: such a one has the state that left a zone, whatever it was written over.
	madeFrom *commit
	// writer is nil for a record that a store had before the simulation began.
	writer *Peer
	at     time.Duration
	// root is the writer's own account of the zone, and isUnrooted says that no
	// load could have rooted it. ClockError is how far its room time was off.
	root       stamps.Root
	isUnrooted bool
	clockError time.Duration

	// excused holds the hosts that a fault kept from it while they were at work,
	// and whether each was on the lesser side then.
	excused map[*Peer]bool
	// exempt says that one of them has displaced it, or that it never won.
	exempt bool
}

// isExcusedForAnotherThan reports whether some other host could rightly go on
// without c, and so pass its own state on.
func (c *commit) isExcusedForAnotherThan(host *Peer) bool {
	for p, wasOnLesserSide := range c.excused {
		if p != host && !wasOnLesserSide {
			return true
		}
	}
	return false
}

func (c *commit) beats(other *commit) bool {
	if c == nil || other == nil {
		return c != nil
	}
	return c.record.Stamp.Compare(other.record.Stamp) > 0
}

// descendsFrom reports whether c is the ancestor, or was built on it.
func (c *commit) descendsFrom(ancestor *commit) bool {
	for c.beats(ancestor) {
		c = c.parent
	}
	return c == ancestor
}

// continues reports whether c's state was made from an earlier commit's, in whichever zone.
func (c *commit) continues(earlier *commit) bool {
	for c != nil && c != earlier && c.at >= earlier.at {
		c = c.madeFrom
	}
	return c == earlier
}

// hasRootedAncestorAbove reports whether c was built on a rooted commit that beats another.
func (c *commit) hasRootedAncestorAbove(other *commit) bool {
	for ; c.beats(other); c = c.parent {
		if !c.isUnrooted {
			return true
		}
	}
	return false
}

func (h *history) add(c *commit) {
	h.commits[c.record.Stamp] = c
	if !c.beats(h.winner) {
		return
	}
	// Commits that had lost are back in the winning line, and must survive again.
	for regained := c.parent; regained != nil && !h.winner.descendsFrom(regained); regained = regained.parent {
		regained.exempt = regained.writer == nil
	}
	h.winner = c
}

// missedBy yields the commits of the winner's line that base wasn't built on, newest first.
func (h *history) missedBy(base *commit) iter.Seq[*commit] {
	return func(yield func(*commit) bool) {
		for c := h.winner; c != nil; c = c.parent {
			for base.beats(c) {
				base = base.parent
			}
			if base == c || !yield(c) {
				return
			}
		}
	}
}

// holdings is what a peer or a store has held of each entity, oldest first.
type holdings map[*history][]holding

type holding struct {
	commit *commit
	since  time.Duration
}

// current returns what is held now.
func (hs holdings) current(h *history) *commit {
	log := hs[h]
	if len(log) == 0 {
		return nil
	}
	return log[len(log)-1].commit
}

// at returns what was held at a time.
func (hs holdings) at(h *history, then time.Duration) *commit {
	for _, held := range slices.Backward(hs[h]) {
		if held.since <= then {
			return held.commit
		}
	}
	return nil
}

// take notes a commit, unless a better one is held.
func (hs holdings) take(h *history, c *commit, now time.Duration) {
	if c.beats(hs.current(h)) {
		hs[h] = append(hs[h], holding{commit: c, since: now})
	}
}

// has reports whether c is part of what is held now.
func (hs holdings) has(h *history, c *commit) bool { return hs.current(h).descendsFrom(c) }

// hasHad reports whether c was part of what was held at a time, and still is.
func (hs holdings) hasHad(h *history, c *commit, since time.Duration) bool {
	return hs.has(h, c) && hs.at(h, since).descendsFrom(c)
}

func (p *Peer) roomKey() roomKey {
	return roomKey{p.st.Signaler.Claims.Game, p.st.Signaler.Claims.Room, p.st.Signaler.Claims.Level}
}

// history returns that of an entity of p's room.
func (p *Peer) history(id string) *history {
	key := entityKey{p.roomKey(), id}
	h := p.sim.histories[key]
	if h == nil {
		h = &history{
			id:      id,
			commits: map[entity.Stamp]*commit{},
			byInput: map[entity.InputID][]*commit{},
			refused: map[entity.InputID]*Peer{},
		}
		p.sim.histories[key] = h
	}
	return h
}

// historyOf returns that of a zone's record. A portable has one in each zone that it has been in.
func (p *Peer) historyOf(z zone.Index, r *entity.Record) *history {
	return p.history(filing.ID(p.st.World, p.st.World.Zone(z).Name, r))
}

// historyWith returns the one of an entity's that has had an input, or else that of the zone where it was sent.
func (p *Peer) historyWith(z zone.Index, id string, in entity.InputID) *history {
	sentTo := p.history(id)
	for _, h := range p.sim.visited[entityKey{p.roomKey(), id}] {
		if h.zone == z {
			sentTo = h
		}
	}
	for _, h := range append([]*history{sentTo, p.history(id)}, p.sim.visited[entityKey{p.roomKey(), id}]...) {
		if len(h.byInput[in]) > 0 {
			return h
		}
	}
	return sentTo
}

// commitsOf returns those that have applied an input to an entity, in whichever zone.
func (p *Peer) commitsOf(id string, in entity.InputID) []*commit {
	commits := slices.Clip(p.history(id).byInput[in])
	for _, h := range p.sim.visited[entityKey{p.roomKey(), id}] {
		commits = append(commits, h.byInput[in]...)
	}
	return commits
}

// historyIn is historyOf for an entity that is about to get a commit in a zone.
func (p *Peer) historyIn(z zone.Index, r *entity.Record) *history {
	h := p.historyOf(z, r)
	if h.winner == nil {
		h.zone = z
		if h.id != r.ID {
			key := entityKey{p.roomKey(), r.ID}
			p.sim.visited[key] = append(p.sim.visited[key], h)
		}
		key := zoneKey{p.roomKey(), z}
		p.sim.written[key] = append(p.sim.written[key], h)
	}
	return h
}

// Whole reports whether an entity of p's room has had a single line of commits,
// the last of which p holds. Then every input applied to it counts exactly once.
func (p *Peer) Whole(id string) bool {
	h := p.history(id)
	return !h.forked && p.holdings.current(h) == h.winner
}
