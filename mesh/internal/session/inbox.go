package session

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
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

// inbox queues only what can't be read off the node later. All the game's other
// events are the differences between two views, and so can't pile up.
type inbox struct {
	events        []state.Event
	queued, bytes int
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
		s.push(e, len(event.Data))
	case state.InputEnded:
		s.inbox.events = append(s.inbox.events, e)
	case state.ZoneFull:
		s.push(e, 0)
	case state.LinkClosed:
		log.Debug("link closed", "peer", event.Peer.ID, "cause", event.Peer.Closed)
	case state.LinkFailed:
		log.Info("link failed", "peer", event.Peer, "stage", event.Stage, "error", event.Err)
		s.push(e, 0)
	case state.TURNRefused:
		if now := s.node.State().Now.Local; now >= s.turnQuietUntil {
			s.turnQuietUntil = now + turnReportInterval
			log.Warn("TURN refused", "error", event.Err)
			s.push(e, 0)
		}
	case state.Load:
		s.load(event)
	case state.Save:
		s.save(event)
	}
}

func (s *Session) push(e state.Event, size int) {
	in := &s.inbox
	if in.queued == MaxEvents || in.bytes+size > MaxEventBytes {
		s.node.State().Drops.Add(stats.Overflow, uint64(in.queued))
		in.events = slices.DeleteFunc(in.events, func(e state.Event) bool {
			_, isResult := e.(state.InputEnded)
			return !isResult
		})
		in.queued, in.bytes, in.overflowed = 0, 0, true
	}
	in.events = append(in.events, e)
	in.queued++
	in.bytes += size
}

// takeNews empties the inbox.
func (s *Session) takeNews() (news []state.Event, overflowed bool) {
	news, overflowed = s.inbox.events, s.inbox.overflowed
	s.inbox = inbox{}
	for _, e := range news {
		if result, is := e.(state.InputEnded); is {
			delete(s.inputs, result.Seq)
			if s.tracer != nil {
				s.tracer.Handed(result)
			}
		}
	}
	return news, overflowed
}
