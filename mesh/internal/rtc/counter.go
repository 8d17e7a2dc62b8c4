package rtc

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/bottleneck"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// network is what all of a transport's sockets have in common.
type network struct {
	total      counter
	conditions atomic.Pointer[netem.Conditions] // nil for none

	mu       sync.Mutex
	epoch    time.Time
	up, down bottleneck.Queue
}

// pass puts a packet through one direction of the line that the conditions describe.
func (n *network) pass(q *bottleneck.Queue, size, bitsPerSecond int, buffer time.Duration) (time.Duration, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.epoch.IsZero() {
		n.epoch = time.Now()
	}
	return q.Pass(time.Since(n.epoch), size, bitsPerSecond, buffer)
}

func (n *network) impose(c netem.Conditions) {
	if c == (netem.Conditions{}) {
		n.conditions.Store(nil)
	} else {
		n.conditions.Store(&c)
	}
}

// counter counts IP packets.
type counter struct{ sent, received tally }

type tally struct{ bytes, packets atomic.Uint64 }

func (c *counter) read(sent, received *stats.Traffic) {
	sent.Wire, sent.Datagrams = c.sent.bytes.Load(), c.sent.packets.Load()
	received.Wire, received.Datagrams = c.received.bytes.Load(), c.received.packets.Load()
}
