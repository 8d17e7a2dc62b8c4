package sim

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	maxViolations = 20
	// hostAuditInterval is how often a host's replicas are compared with the
	// histories, and boundsAuditInterval how often a node's limits are checked.
	hostAuditInterval   = 100 * time.Millisecond
	boundsAuditInterval = time.Second
)

// checker holds what must be true at every moment. It is fed by what each node
// reports, and keeps its own record of every commit.
type checker struct {
	violations []error
	histories  map[entityKey]*history
	written    map[zoneKey][]*history   // those that have a commit
	visited    map[entityKey][]*history // a portable's, in zones other than its first
	departures map[departureKey][]*commit
	applied    []appliedInput
	// rooted holds the zones that a store which roots the room has loaded since they were last empty.
	rooted map[zoneKey]bool
	fired  map[entity.InputID]time.Duration // when each output last was

	books       map[bookKey]*book
	endedLevels map[roomKey]bool
	audit       Audit
	// rule is nil until a game states one. Balance is what there should be beyond the world's defaults.
	rule    *Rule
	balance Goods
	surplus map[*entity.Record]Goods
}

// dossier is what the checker knows of one peer.
type dossier struct {
	holdings  holdings
	store     *watchedStore                // nil if it has none
	takeovers map[zone.Index]time.Duration // when the latest of each zone began
	visits    map[zone.Index]*visit
	listedAt  time.Duration   // the last time that it was
	inputs    map[uint32]bool // those without a result
	roomTime  time.Duration
	refusedAt map[entity.InputID]time.Duration // of its inputs to Confirmed entities
	absences  []absence
	// inherited holds the zones that it has inherited, each with since when it has been in the directory.
	inherited map[zone.Index]time.Duration
	isAbsent  bool

	hostAuditAt, boundsAuditAt time.Duration
}

func newChecker() checker {
	return checker{
		histories:   map[entityKey]*history{},
		visited:     map[entityKey][]*history{},
		written:     map[zoneKey][]*history{},
		departures:  map[departureKey][]*commit{},
		rooted:      map[zoneKey]bool{},
		fired:       map[entity.InputID]time.Duration{},
		books:       map[bookKey]*book{},
		endedLevels: map[roomKey]bool{},
		surplus:     map[*entity.Record]Goods{},
	}
}

func newDossier() dossier {
	return dossier{
		holdings:  holdings{},
		visits:    map[zone.Index]*visit{},
		listedAt:  longAgo,
		takeovers: map[zone.Index]time.Duration{},
		inputs:    map[uint32]bool{},
		refusedAt: map[entity.InputID]time.Duration{},
		inherited: map[zone.Index]time.Duration{},
	}
}

func (s *Sim) violate(format string, args ...any) {
	if len(s.violations) < maxViolations {
		s.violations = append(s.violations, fmt.Errorf("at %v: %s", s.now, fmt.Sprintf(format, args...)))
	}
}

// Violations returns every broken invariant so far, or nil.
func (s *Sim) Violations() error { return errors.Join(s.violations...) }

func (p *Peer) hold(h *history, c *commit) {
	if held := p.holdings.current(h); !c.beats(held) {
		p.sim.violate("%s's stamp for %q fell from %v to %v", p.Name(), h.id, held.record.Stamp, c.record.Stamp)
	}
	p.holdings.take(h, c, p.sim.now)
}

// Observe checks each event of p's node.
func (p *Peer) Observe(e state.Event) {
	switch e := e.(type) {
	case state.Committed:
		defer p.resumeStopwatch(p.pauseStopwatch())
		p.committed(e.Zone, e.Before, e.After, e.Input)
	case state.Merged:
		defer p.resumeStopwatch(p.pauseStopwatch())
		p.merged(e.Zone, e.Record)
	case state.EntryAdded:
		defer p.resumeStopwatch(p.pauseStopwatch())
		p.entryAdded(e)
	case state.LedgerConfirmed:
		defer p.resumeStopwatch(p.pauseStopwatch())
		p.ledgerConfirmed(e)
	case state.Inherited:
		p.inherited[e.Replica.Zone] = 0
	case state.Restored:
		p.restored(e.Zone, e.Record)
	case state.Forgot:
		p.forgot(e.Zone, e.Record)
	case state.ZoneEntered:
		defer p.resumeStopwatch(p.pauseStopwatch())
		p.entered(e.Zone.Index)
	case state.ZoneLeft:
		delete(p.visits, e.Zone.Index)
	case state.Restore:
		if p.st.StoreRoot() == stamps.Rooted {
			p.sim.rooted[zoneKey{p.roomKey(), e.Zone}] = true
		}
	case state.TakingOver:
		p.takeovers[e.Zone.Index] = p.sim.now
	case state.SyncTimedOut:
		p.syncTimedOut(e.Zone)
	case state.Suspected:
		if q := p.sim.byID[e.Peer]; q != nil && !q.ended {
			p.sim.timedOut(p, q)
		}
	}
}

// committed checks a record that p has written.
func (p *Peer) committed(z zone.Index, before, after *entity.Record, in entity.InputID) {
	s, h := p.sim, p.historyIn(z, after)
	if p.receiving {
		s.violate("%s wrote %q while taking a message, not in Update", p.Name(), after.ID)
	}
	if old := h.commits[after.Stamp]; old != nil && !sameRecord(old.record, after) {
		s.violate("%s wrote two records of %q under one stamp", p.Name(), after.ID)
	}
	c := &commit{record: after, parent: h.commits[before.Stamp], writer: p, at: s.now, root: stamps.Rooted, clockError: p.st.Now.Room - s.Now()}
	if in := p.st.Zones.Get(z); state.IsSaved(in.Replica.Define(after)) {
		c.root = in.Root
		c.isUnrooted = !s.rooted[zoneKey{p.roomKey(), z}]
	}
	c.madeFrom = c.parent
	if before.Portable.Hops() != after.Portable.Hops() {
		c.madeFrom = p.departureOf(after)
	} else if in == (entity.InputID{}) {
		p.checkRelease(z, before, after)
	}
	p.checkHolder(z, before, after, in)
	p.checkSurvival(z, h, c)
	h.add(c)
	p.hold(h, c)
	for _, o := range after.Pending {
		if !slices.ContainsFunc(before.Pending, func(was entity.Output) bool { return was.ID == o.ID }) {
			s.fired[entity.InputID{Origin: o.ID}] = s.now
		}
	}
	if in != (entity.InputID{}) {
		p.checkInput(h, c, in)
	}
}

// checkInput checks a commit that applied an input.
func (p *Peer) checkInput(h *history, c *commit, in entity.InputID) {
	s := p.sim
	for _, earlier := range p.commitsOf(c.record.ID, in) {
		// A timer or a departure never expires. So a host that has only an old
		// copy can fire its output anew, after the receipt for the first has gone.
		firedAnew := s.fired[in] > earlier.at && s.now-earlier.at > entity.ReceiptLife-time.Second
		if !firedAnew && c.continues(earlier) {
			s.violate("%s applied an input to %q that is in the record's ancestry already", p.Name(), h.id)
		}
	}
	// A sender turns to another host when it loses this one, which may still get the input.
	if sender := h.refused[in]; sender != nil && !s.cutOffSince(sender, p, s.now-entity.InputLife) {
		s.violate("%s applied an input to %q that its sender was told was refused", p.Name(), h.id)
	}
	h.byInput[in] = append(h.byInput[in], c)
}

func sameRecord(a, b *entity.Record) bool {
	encode := func(r *entity.Record) []byte { return wire.Append(nil, &wire.Records{Records: []*entity.Record{r}}) }
	return bytes.Equal(encode(a), encode(b))
}

// merged checks a record that p has taken from another peer, or from its store.
func (p *Peer) merged(z zone.Index, r *entity.Record) {
	h := p.historyOf(z, r)
	c := h.commits[r.Stamp]
	switch {
	case c == nil:
		p.sim.violate("%s holds a record of %q that no host wrote", p.Name(), r.ID)
		c = p.adopt(z, r)
	case !sameRecord(c.record, r):
		p.sim.violate("%s holds a record of %q that differs from the one written under its stamp", p.Name(), r.ID)
	}
	p.hold(h, c)
}

// restored takes a store's word for a record: it may be from another simulation,
// or of a class that has changed since.
func (p *Peer) restored(z zone.Index, r *entity.Record) {
	h := p.historyOf(z, r)
	c := h.commits[r.Stamp]
	if c == nil {
		c = p.adopt(z, r)
	}
	c.record = r
	if w := h.winner; w.isUnrooted && stamps.IsRooted(r.Stamp) && !w.descendsFrom(c) && !w.hasRootedAncestorAbove(c) {
		p.sim.violate("%s's commit to %q, written without the save, displaces it", w.writerName(), h.id)
	}
	p.store.holdings.take(h, c, p.sim.now)
}

// adopt adds a record from outside the simulation to its history. No host could
// have known of it, so whatever it displaces is exempt.
func (p *Peer) adopt(z zone.Index, r *entity.Record) *commit {
	h := p.historyIn(z, r)
	c := &commit{record: r, at: p.sim.now, exempt: true}
	h.forked = h.winner != nil
	if c.beats(h.winner) {
		for displaced := range h.missedBy(nil) {
			displaced.exempt = true
		}
	}
	h.add(c)
	return c
}

// forgot notes that p no longer holds a record.
func (p *Peer) forgot(z zone.Index, r *entity.Record) {
	if !r.Expired(p.st.Now.Room) && p.isMember(z) {
		p.sim.violate("%s forgot %q, which is in one of its zones and hasn't expired", p.Name(), r.ID)
	}
	delete(p.holdings, p.historyOf(z, r))
}

// Sent notes an input of p's game.
func (p *Peer) Sent(seq uint32) { p.inputs[seq] = true }

// Handed checks a result that p's game has been given.
func (p *Peer) Handed(o state.InputEnded) {
	if !p.inputs[o.Seq] {
		p.sim.violate("%s got a second result for input %d", p.Name(), o.Seq)
	}
	delete(p.inputs, o.Seq)
	in := entity.InputFrom(p.ID, o.Seq)
	h := p.historyWith(o.Zone, o.Entity, in)
	if b := p.bookOf(o.Entity, in); b != nil {
		p.checkConfirmedResult(b, in, o)
		return
	}
	switch o.Status {
	case wire.Applied:
		p.checkApplied(o.Zone, h, in, o.Input)
	case wire.Refused:
		p.checkRefused(h, in, o.Input)
	case wire.Unknown, wire.Pending, wire.Moved:
	}
}

func (p *Peer) checkApplied(z zone.Index, h *history, in entity.InputID, name string) {
	s, commits := p.sim, h.byInput[in]
	s.applied = append(s.applied, appliedInput{h, in})
	isShown := func(c *commit) bool { return !c.beats(p.holdings.current(h)) || c.record.Expired(p.st.Now.Room) }
	switch {
	case len(commits) == 0:
		s.violate("%s was told that %s on %q was applied, but no host applied it", p.Name(), name, h.id)
	case h.zone == z && !slices.ContainsFunc(commits, isShown): // or else the portable has brought it along
		s.violate("%s was told that %s on %q was applied, before it had the commit", p.Name(), name, h.id)
	}
}

func (p *Peer) checkRefused(h *history, in entity.InputID, name string) {
	s := p.sim
	h.refused[in] = p
	for _, c := range h.byInput[in] {
		if s.mustSurvive(h, c) && !s.cutOffSince(p, c.writer, c.at) {
			s.violate("%s was told that %s on %q was refused, but it counts", p.Name(), name, h.id)
		}
	}
}

func (p *Peer) checkClock() {
	now := p.st.Now.Room
	if now < p.roomTime {
		p.sim.violate("%s's room time fell by %v", p.Name(), p.roomTime-now)
	}
	p.roomTime = now
}

// audit checks, now and then, what no single event shows.
func (p *Peer) audit() {
	p.checkClock()
	if p.ended {
		return
	}
	now := p.sim.now
	if p.listed() {
		p.listedAt = now
	}
	p.auditAbsence()
	for _, z := range p.st.Zones.Values() {
		if z.Replica.Ledger != nil && !z.Replica.Ledger.Confirmed.Stored {
			p.auditAcquaintance(z.Index)
		}
	}
	if now >= p.hostAuditAt && len(p.sim.written) > 0 {
		p.hostAuditAt = now + hostAuditInterval
		for _, z := range p.st.Zones.Keys() {
			p.auditSide(z)
			if p.Active() {
				_ = p.lacksDemanded(z) // it may be on its way; this only finds what is excused
			}
		}
	}
	if now >= p.boundsAuditAt {
		p.boundsAuditAt = now + boundsAuditInterval
		if err := p.node.CheckBounds(); err != nil {
			p.sim.violate("%s %v", p.Name(), err)
		}
	}
}

// isRunning is Running for the checker, which is called with a session's mutex held.
func (p *Peer) isRunning() bool { return !p.ended && p.st.Signaler.Admitted }

func (p *Peer) isMember(z zone.Index) bool { return p.st.Zones.Get(z) != nil }

func (p *Peer) isWriting(z zone.Index) bool { return p.isMember(z) && p.st.Zones.Get(z).Writing() }
