package state

import (
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Queue holds the events that have been posted and not yet handled. The node
// drains it after each step, so it never holds more than one step's.
type Queue struct {
	events []Event
	// datagrams are reused after each drain, so that a frame allocates nothing.
	datagrams []*SendDatagram
	inUse     int
}

// Post adds an event.
func (q *Queue) Post(e Event) { q.events = append(q.events, e) }

// Drain hands each event to handle, which may post more. Those come next, ahead
// of any that were waiting: an event's consequences are complete before the
// event after it begins.
func (q *Queue) Drain(handle func(Event)) {
	q.drainFrom(0, handle)
	q.inUse = 0
}

func (q *Queue) drainFrom(first int, handle func(Event)) {
	end := len(q.events)
	for i := first; i < end; i++ {
		handle(q.events[i])
		if len(q.events) > end {
			q.drainFrom(end, handle)
		}
	}
	clear(q.events[first:])
	q.events = q.events[:first]
}

// NewDatagram returns an empty datagram to fill and post. It is valid until the
// queue has been drained.
func (q *Queue) NewDatagram(to *Peer) *SendDatagram {
	if q.inUse == len(q.datagrams) {
		q.datagrams = append(q.datagrams, &SendDatagram{})
	}
	d := q.datagrams[q.inUse]
	q.inUse++
	*d = SendDatagram{To: to, Frames: d.Frames[:0]}
	return d
}

// Send posts a control message. Without a link to the peer it does nothing. A
// message to the node itself is received like any other, which lets a host
// treat its own inputs like anyone's.
func (s *State) Send(to peer.ID, m wire.Message) {
	if to == s.Self.ID {
		s.Post(Received{From: s.Self, Message: m})
	} else if p := s.Peers.Get(to); p != nil {
		s.send(p, wire.Append(nil, m))
	}
}

// SendBulk posts part of the answer to a pull, and returns its length.
func (s *State) SendBulk(to *Peer, m wire.Message) int {
	encoded := wire.Append(nil, m)
	to.Backlog += len(encoded)
	s.Post(SendControl{To: to, Encoded: encoded, IsBulk: true})
	return len(encoded)
}

// Multicast posts a control message to several peers, and encodes it once.
func (s *State) Multicast(to []*Peer, m wire.Message) {
	encoded := wire.Append(nil, m)
	for _, p := range to {
		s.send(p, encoded)
	}
}

func (s *State) send(to *Peer, encoded []byte) {
	// Until links has had its turn, the message waits.
	if wire.IsGame(encoded) {
		to.GameBacklog += len(encoded)
	} else {
		to.Backlog += len(encoded)
	}
	s.Post(SendControl{To: to, Encoded: encoded})
}
