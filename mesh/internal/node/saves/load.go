package saves

import (
	"errors"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/filing"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/stamps"
)

const (
	// failureTimeout is how long a failing store holds a sync up. Going on
	// without it means playing on the defaults, until the save comes and undoes that.
	failureTimeout = 5 * time.Second
	// takeoverTimeout is how long a takeover waits for one more try of a store that has been failing.
	takeoverTimeout = time.Second
	// freshFor is how long a load serves for the next sync too. It is shorter than
	// it takes to find a host dead, whose last commit may be only in the store.
	freshFor = time.Second
	// lastSaveAfter is how long a referee that has been cut off may go on saving firm commits.
	lastSaveAfter = 5 * time.Second
	// maxLoading limits the loads that are with the store at once.
	maxLoading = 16
)

// load is one of the node's zones.
type load struct {
	*state.Zone
	needed bool
	// asked says that the load which is with the store began after it was needed.
	asked    bool
	beganAt  time.Duration
	loadedAt time.Duration // when the last that succeeded began
	// takeoverUntil is when a takeover stops waiting for its try of a failing store, or zero.
	takeoverUntil time.Duration
	// hadReferee says that a dedicated zone had a host at the last review, and
	// reloadAt is when to look for the last save of one that it has lost, or zero.
	hadReferee bool
	reloadAt   time.Duration
}

// refresh has a zone loaded for a sync.
func (s *Saves) refresh(z *state.Zone) {
	if s.st.World.IsPlayerZone(z.Index) {
		z.OwnRoot = s.st.StoreRoot() // all that it has is in its ledger
		return
	}
	if !s.st.MayStore(z.Index, s.st.Self.Role) {
		return
	}
	l := s.loads.Get(z.Index)
	if l == nil || l.Zone != z {
		l = &load{Zone: z}
		s.loads.Set(z.Index, l)
	} else if s.st.Now.Local-l.loadedAt < freshFor {
		return
	}
	l.needed = true
	l.asked = false
	l.AwaitStoreUntil = s.awaitUntil(l)
	s.st.ReviewNow()
}

// retryForTakeover cuts a failing store's backoff short. It may have recovered since
// it was last tried, and hold commits that the new host would otherwise write over.
func (s *Saves) retryForTakeover(z *state.Zone) {
	l := s.loads.Get(z.Index)
	if l == nil || !l.needed || s.reads.err == nil {
		return
	}
	l.takeoverUntil = s.st.Now.Local + takeoverTimeout
	l.AwaitStoreUntil = s.awaitUntil(l)
}

// awaitUntil returns how long a sync should wait for a load.
func (s *Saves) awaitUntil(l *load) time.Duration {
	switch {
	case !l.needed:
		return 0
	case s.reads.err == nil:
		return state.Never
	case l.loadedAt != 0:
		return l.takeoverUntil // once the zone has been loaded, a single failure ends the wait
	}
	return max(s.reads.since+failureTimeout, l.takeoverUntil)
}

// reviewReferee loads a dedicated zone again once it has lost its host, who may have been saving
// in this same store. Later would be too late: a referee that is firm believes no member's records.
func (s *Saves) reviewReferee(l *load) {
	if !s.st.World.Zone(l.Index).Dedicated {
		return
	}
	hasReferee := !l.Host.IsZero()
	switch {
	case hasReferee:
		l.reloadAt = 0
	case l.hadReferee:
		l.reloadAt = s.st.Now.Local + lastSaveAfter
		s.refresh(l.Zone)
	}
	l.hadReferee = hasReferee
	if l.reloadAt != 0 && s.st.Reached(l.reloadAt, "saves: a lost referee's last save") {
		l.reloadAt = 0
		s.refresh(l.Zone)
	}
}

func (s *Saves) reviewLoads() {
	anyNeeded := false
	for _, l := range s.loads.Values() {
		s.reviewReferee(l)
		if !l.needed {
			continue
		}
		anyNeeded = true
		mayStart := !s.loading[l.Index] && len(s.loading) < maxLoading
		holdsUpTakeover := l.takeoverUntil > s.st.Now.Local
		if mayStart && (holdsUpTakeover || s.st.Reached(s.reads.retryAt, "saves: retry a load")) {
			s.startLoad(l)
		}
		if holdsUpTakeover {
			s.st.WakeBy(l.takeoverUntil, "saves: stop holding up a takeover")
		}
	}
	if !anyNeeded {
		s.reads = failures{}
	} else if timeoutAt := s.reads.since + failureTimeout; s.reads.err != nil && timeoutAt > s.st.Now.Local {
		s.st.WakeBy(timeoutAt, "saves: stop waiting for a load")
	}
}

func (s *Saves) startLoad(l *load) {
	l.asked = true
	l.beganAt = s.st.Now.Local
	s.loading[l.Index] = true
	q := entity.Query{Zone: s.st.World.Zone(l.Index).Name, Now: s.st.Now.Room}
	for _, d := range s.st.World.Placed(l.Index) {
		if state.IsSaved(d) && !d.Class.Confirmed {
			q.Placed = append(q.Placed, d.ID)
		}
	}
	s.st.Post(state.Load{Zone: l.Index, Room: s.st.Room(), Query: q})
}

func (s *Saves) loaded(e state.Loaded) {
	delete(s.loading, e.Zone)
	err := s.noteSkipped(e.Err)
	s.note(&s.reads, "loading", err)
	switch l := s.loads.Get(e.Zone); {
	case l == nil:
	case err != nil:
		l.OwnRoot = stamps.Unrooted
		if l.asked {
			l.takeoverUntil = 0
		}
	default:
		s.restore(l, e.Records, s.rootAfter(e.Err))
	}
	for _, l := range s.loads.Values() {
		l.AwaitStoreUntil = s.awaitUntil(l)
	}
}

// rootAfter takes the error of a load that may have skipped some records. Unless those are damaged,
// another release of the game will read them, and must not find them beaten by a guest's copy of this play.
func (s *Saves) rootAfter(skipped error) stamps.Root {
	isWhole := skipped == nil || errors.Is(skipped, entity.ErrDamaged) && !errors.Is(skipped, entity.ErrLaterFormat)
	if isWhole {
		return s.st.StoreRoot()
	}
	return min(s.st.StoreRoot(), stamps.Kept)
}

func (s *Saves) restore(l *load, stored []*entity.Record, root stamps.Root) {
	if l.asked {
		l.needed = false
		l.loadedAt = l.beganAt
		l.OwnRoot = root
	}
	var records, upToDate, outdated []*entity.Record
	for _, r := range stored {
		r = filing.Unfile(s.st.World, r)
		if r == nil || l.Replica.Define(r) == nil {
			continue // the world no longer has it
		}
		rec, wasAhead := s.fromStore(l.Zone, r)
		held := l.Replica.Get(r.ID)
		switch {
		case rec == nil || held != nil && held.Stamp.Compare(rec.Stamp) > 0:
			outdated = append(outdated, held)
		case wasAhead:
			outdated = append(outdated, rec)
		default:
			upToDate = append(upToDate, s.file(l.Index, rec).Record)
		}
		if rec != nil {
			records = append(records, rec)
		}
	}
	s.stored(upToDate)
	for _, rec := range outdated {
		// An earlier save of it may have lost to a stamp of another era.
		if s.eras[s.file(l.Index, rec).ID] > 0 {
			s.changed(l.Index, rec)
		}
	}
	s.st.Post(state.Restore{Zone: l.Index, Records: records})
}
