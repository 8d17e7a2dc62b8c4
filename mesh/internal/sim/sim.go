// Package sim runs sessions and the directory on a simulated network, in
// virtual time, on one goroutine. One seed gives one trace.
package sim

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Epoch is the Unix time at which a simulation usually starts.
const Epoch = 1_800_000_000 * time.Second

// Channel is one of a link's two.
type Channel uint8

// The channels.
const (
	Control Channel = iota
	Motion
)

// Sim is one simulated network.
type Sim struct {
	// Network is the conditions between any two peers, and between a peer and
	// the signaler.
	Network netem.Conditions
	// MakerOwns gives the maker of a room the owner's role, as the real signaler does.
	MakerOwns bool
	// Timed runs each peer's stopwatch.
	Timed bool
	// Tamper, if set, sees each message as it is sent and returns what to send
	// instead: nil for nothing.
	Tamper func(from, to *Peer, c Channel, message []byte) []byte

	log    *slog.Logger
	random *rand.Rand
	now    time.Duration
	agenda agenda
	start  time.Duration // as Unix time
	trace  uint64

	peers  []*Peer
	stores []*watchedStore
	byID   map[peer.ID]*Peer
	routes map[[2]*Peer]*route
	offers map[string]*end // by description
	serial int

	signaler
	checker
}

// New returns an empty network. The logger may be nil.
func New(seed uint64, start time.Duration, log *slog.Logger) *Sim {
	s := &Sim{
		// Another start gives other peer IDs, as a real later visit has.
		start: start, log: log, random: rand.New(rand.NewPCG(seed, uint64(start-Epoch))),
		byID: map[peer.ID]*Peer{}, routes: map[[2]*Peer]*route{}, offers: map[string]*end{},
	}
	s.checker = newChecker()
	s.StartSignaler()
	return s
}

// Elapsed returns the virtual time since the start.
func (s *Sim) Elapsed() time.Duration { return s.now }

// Now returns the true Unix time.
func (s *Sim) Now() time.Duration { return s.start + s.now }

// Peers returns everyone who has joined, in that order.
func (s *Sim) Peers() []*Peer { return s.peers }

// After schedules f.
func (s *Sim) After(d time.Duration, f func()) { s.agenda.push(s.now+max(d, 0), f) }

// Step runs the next event if it is due by the limit, and else advances to the
// limit. It reports whether it ran one.
func (s *Sim) Step(limit time.Duration) bool {
	if len(s.agenda.events) == 0 || s.agenda.events[0].at > limit {
		s.now = max(s.now, limit)
		return false
	}
	e := s.agenda.pop()
	s.now = e.at
	e.run()
	return true
}

// Trace returns a hash of every message delivered so far, with its time and recipient.
func (s *Sim) Trace() string { return fmt.Sprintf("%016x", s.trace) }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (s *Sim) record(to *Peer, message []byte) {
	for _, n := range [...]uint64{uint64(s.now), binary.BigEndian.Uint64(to.ID[:]), uint64(crc32.Checksum(message, castagnoli))} {
		s.trace = (s.trace ^ n) * 0x100000001b3
		s.trace ^= s.trace >> 32
	}
}

type event struct {
	at    time.Duration
	order uint64 // breaks ties by who was first scheduled
	run   func()
}

// agenda is a binary heap. It is the simulator's inner loop, where the boxing
// of container/heap would cost an allocation for every packet.
type agenda struct {
	events []event
	pushed uint64
}

func (a *agenda) before(i, j int) bool {
	x, y := &a.events[i], &a.events[j]
	return x.at < y.at || x.at == y.at && x.order < y.order
}

func (a *agenda) push(at time.Duration, run func()) {
	a.pushed++
	a.events = append(a.events, event{at, a.pushed, run})
	for i := len(a.events) - 1; i > 0 && a.before(i, (i-1)/2); i = (i - 1) / 2 {
		a.events[i], a.events[(i-1)/2] = a.events[(i-1)/2], a.events[i]
	}
}

func (a *agenda) pop() event {
	first, last := a.events[0], len(a.events)-1
	a.events[0], a.events[last] = a.events[last], event{}
	a.events = a.events[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && a.before(child+1, child) {
			child++
		}
		if !a.before(child, i) {
			break
		}
		a.events[i], a.events[child] = a.events[child], a.events[i]
	}
	return first
}
