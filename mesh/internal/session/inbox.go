package session

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// Limits on what waits for the next Update, input results aside.
const (
	MaxEvents     = 4096
	MaxEventBytes = 8 << 20
)

// turnReportInterval is the least time between two reports of a refusal by TURN.
// Every link would otherwise give its own.
const turnReportInterval = time.Minute

// A joining player's messages wait for its first sample, but not for one that
// never comes, nor at the cost of anyone else's place in the inbox.
const (
	maxHeldFor   = 5 * time.Second
	maxHeld      = MaxEvents / 4
	maxHeldBytes = MaxEventBytes / 4
)

// inbox queues only what can't be read off the node later. All the game's other
// events are the differences between two views, and so can't pile up.
type inbox struct {
	events        []state.Event
	queued, bytes int // results aside
	overflowed    bool
}

// observe takes each of the node's events.
func (s *Session) observe(e state.Event) {
	if s.tracer != nil {
		s.tracer.Observe(e)
	}
	log := s.settings.Logger
	switch event := e.(type) {
	case state.MessageReceived:
		s.push(e)
	case state.InputEnded:
		s.inbox.events = append(s.inbox.events, e)
	case state.ZoneFull, state.RolledBack, state.OrderFailed:
		s.push(e)
	case state.LinkClosed:
		log.Debug("link closed", "peer", event.Peer.ID, "cause", event.Peer.Closed)
	case state.LinkFailed:
		log.Info("link failed", "peer", event.Peer, "stage", event.Stage, "error", event.Err)
		s.push(e)
	case state.TURNRefused:
		if now := s.node.State().Now.Local; now >= s.turnQuietUntil {
			s.turnQuietUntil = now + turnReportInterval
			log.Warn("TURN refused", "error", event.Err)
			s.push(e)
		}
	case state.Undelivered:
		s.undelivered.count(event)
	case state.Load:
		s.load(event)
	case state.Save:
		s.save(event)
	case state.ReadLedger:
		s.readLedger(event)
	case state.WriteLedger:
		s.writeLedger(event)
	}
}

func sizeOf(e state.Event) int {
	m, _ := e.(state.MessageReceived)
	return len(m.Data)
}

func isUnreliable(e state.Event) bool {
	m, isMessage := e.(state.MessageReceived)
	return isMessage && !m.Reliable
}

func isResult(e state.Event) bool {
	_, is := e.(state.InputEnded)
	return is
}

func (in *inbox) isOverfull() bool { return in.queued > MaxEvents || in.bytes > MaxEventBytes }

func (in *inbox) add(e state.Event) {
	in.events = append(in.events, e)
	in.queued++
	in.bytes += sizeOf(e)
}

// dropOldest drops up to n events of some kind, and returns how many it did.
func (in *inbox) dropOldest(n int, isOfKind func(state.Event) bool) (dropped int) {
	in.events = slices.DeleteFunc(in.events, func(e state.Event) bool {
		if dropped == n || !isOfKind(e) {
			return false
		}
		dropped++
		in.queued--
		in.bytes -= sizeOf(e)
		return true
	})
	return dropped
}

// push queues an event. If that is one too many, unreliable messages give way.
// With none left, all that came before it goes, and the game must resync.
func (s *Session) push(e state.Event) {
	in, drops := &s.inbox, &s.node.State().Drops
	in.add(e)
	for in.isOverfull() {
		// Several go at once, so that a flood doesn't cost a sweep for each message.
		dropped := in.dropOldest(MaxEvents/16, isUnreliable)
		if dropped == 0 {
			dropped = in.dropOldest(in.queued-1, func(e state.Event) bool { return !isResult(e) })
			in.overflowed = true
		}
		drops.Add(stats.Overflow, uint64(dropped))
	}
}

// takeNews empties the inbox, but for messages that must wait.
func (s *Session) takeNews() (news []state.Event, overflowed bool) {
	events, overflowed := s.inbox.events, s.inbox.overflowed
	mayHold := s.err == nil && s.inbox.queued <= maxHeld && s.inbox.bytes <= maxHeldBytes
	s.inbox = inbox{}
	news = events[:0]
	for _, e := range events {
		switch event := e.(type) {
		case state.MessageReceived:
			if mayHold && s.isJoining(event.From.ID) {
				s.inbox.add(e)
				continue
			}
		case state.InputEnded:
			if !s.handOver(event) {
				continue
			}
		}
		news = append(news, e)
	}
	if s.err != nil {
		news = append(news, s.abandonInputs()...)
	}
	return news, overflowed
}

// isJoining reports whether a peer may be about to become one of the game's
// players. It does once it has said where it is, and a sample has come.
func (s *Session) isJoining(id peer.ID) bool {
	st := s.node.State()
	p := st.Peers.Get(id)
	if p == nil || st.Now.Local-p.ArrivedAt > maxHeldFor {
		return false
	}
	_, sampled := p.Track.Latest()
	return !p.HasPresence || st.InSight(p) && !sampled
}
