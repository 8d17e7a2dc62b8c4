// Package session stands between a game, a driver and a node. It holds the one
// mutex, gives the node its turns, calls the store, and keeps what happens
// between two frames for the game's next Update.
package session

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// Driver is a network and a clock, real or simulated. Its methods are called
// under the session's mutex, but for Insist, Succeed and Shutdown.
type Driver interface {
	node.Driver
	// Now returns the local time, which is above zero and never falls.
	Now() time.Duration
	// Suspended returns how long the machine has been asleep, with local time
	// standing still, since it was last asked.
	Suspended() time.Duration
	// WakeAt asks for a Turn no later than a local time.
	WakeAt(time.Duration)
	// Describe adds what only the driver knows to a snapshot of these links.
	Describe(*stats.Session, []state.Link)
	SetNetwork(netem.Conditions)
	// Go does slow work elsewhere, within a limit, and gives its news a Turn.
	Go(limit time.Duration, work func(context.Context) (news func(*node.Node)))
	// Insist tries until it succeeds or a closing session can wait no longer.
	Insist(try func(context.Context) error) error
	// Succeed starts the session of the next level, and has this one retired without making the game wait.
	Succeed(Settings) (*Session, error)
	// Shutdown lets the node run until it has left, calls finish, and lets the links
	// drain. It returns when nothing is left running, unless no time can pass in it.
	Shutdown(left <-chan struct{}, finish func())
}

// Tracer watches a session's inner workings, for checking invariants. It is
// called under the session's mutex.
type Tracer interface {
	// Observe sees each of the node's events.
	Observe(state.Event)
	// Sent reports an input that the game made, and Handed a result that it got.
	Sent(seq uint32)
	Handed(state.InputEnded)
	// Working is called with true as the session begins a turn or an Update, and
	// with false as it ends one.
	Working(bool)
}

// Session is the part of a mesh.Session that the game shares with the network.
type Session struct {
	settings   Settings
	key        ed25519.PrivateKey
	driver     Driver
	tracer     Tracer
	claim      *claim
	migrations *migrations

	mu             sync.Mutex
	node           *node.Node
	inbox          inbox
	err            error         // why the session has ended
	settled        chan struct{} // closed once it is ready or has ended
	waiting        bool          // settled is still open
	isReady        bool
	inputs         map[uint32]pendingInput
	left           chan struct{} // closed once the node has
	hasLeft        bool
	isGuestByToken bool
	undelivered    undelivered
	turnQuietUntil time.Duration // no further refusal by TURN is reported before then
	earlierLoss    error         // what an earlier level couldn't save

	retired   chan struct{} // closed once it has given way to the next level's, and saved
	nextLevel atomic.Pointer[signaling.Level]
	// updating is touched only by the game's goroutine, so if a command finds
	// it set, that command is from a handler, and would deadlock.
	updating bool
	shutdown sync.Once
}

// New returns a session that waits for its driver to bring a welcome. All its
// randomness, its key included, comes from the seed. The tracer may be nil.
func New(settings Settings, seed [32]byte, driver Driver, tracer Tracer) (*Session, error) {
	settings.Logger = cmp.Or(settings.Logger, slog.New(slog.DiscardHandler))
	source := rand.NewChaCha8(seed)
	keySeed := make([]byte, ed25519.SeedSize)
	_, _ = source.Read(keySeed) // it never fails
	s := &Session{
		settings:   settings,
		key:        ed25519.NewKeyFromSeed(keySeed),
		driver:     driver,
		tracer:     tracer,
		migrations: newMigrations(settings.Node.World),
		settled:    make(chan struct{}),
		waiting:    true,
		inputs:     map[uint32]pendingInput{},
		left:       make(chan struct{}),
		retired:    make(chan struct{}),
	}
	if settings.key != nil {
		s.key = settings.key
	}
	if settings.OwnedStore != nil {
		s.claim = &claim{store: settings.OwnedStore}
	}
	var err error
	s.node, err = node.New(settings.Node, s.key, rand.New(source), driver, s.observe, driver.Now())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrConfig, err)
	}
	return s, nil
}

// Settings returns those that it was made with.
func (s *Session) Settings() *Settings { return &s.settings }

// Turn gives the node a turn in which f, unless it is nil, acts on it. Once the
// node has left the room it only returns why.
func (s *Session) Turn(f func(*node.Node)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.turn(f)
}

// Do is Turn for a command of the game's.
func (s *Session) Do(f func(*node.Node) error) (err error) {
	if s.updating {
		return errors.New("a handler can't call the session; it has only its Tx")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return s.err
	}
	_ = s.turn(func(n *node.Node) { err = f(n) }) // it hasn't left
	return err
}

func (s *Session) turn(f func(*node.Node)) error {
	if s.hasLeft {
		return s.err
	}
	if s.tracer != nil {
		s.tracer.Working(true)
		defer s.tracer.Working(false)
	}
	s.node.Begin(s.driver.Now())
	if pause := s.driver.Suspended(); pause > 0 {
		s.node.Slept(pause)
	}
	if f != nil {
		f(s.node)
	}
	s.driver.WakeAt(s.node.Settle())
	switch {
	case s.node.HasLeft():
		s.becomeLeft()
	case s.endIfRemoved():
	case !s.waiting:
	case s.lacksSaveSecret():
		s.end(fmt.Errorf("%w: the referee of a signed zone needs a SaveSecret, since players can write to its store", ErrConfig))
	case s.node.Ready():
		s.isReady = true
		s.settle()
	case s.node.ShutOut() && s.settings.Hello.Ticket == nil:
		s.end(fmt.Errorf("%w: there is no place where this peer starts; try later, or start elsewhere", ErrZoneFull))
	}
	return nil
}

// Peek shows the node to f without giving it a turn.
func (s *Session) Peek(f func(*node.Node)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f(s.node)
}

// Read is Peek for the game's goroutine, which in a handler has the mutex already.
func (s *Session) Read(f func(*node.Node)) {
	if s.updating {
		f(s.node)
	} else {
		s.Peek(f)
	}
}

// Frame is what one Update shows to the game's view.
type Frame struct {
	Node *node.Node
	// Joined says that the node has been ready, and Err why the session has ended.
	Joined bool
	Err    error
	// News is what has happened since the last frame and can't be read off the
	// node. Overflowed says that some of it was dropped.
	News       []state.Event
	Overflowed bool
}

// Update runs the host's handlers, and then calls view with the mutex still held.
func (s *Session) Update(view func(Frame)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.updating = true
	defer func() { s.updating = false }()
	if s.err == nil {
		_ = s.turn((*node.Node).Update) // it hasn't left
	}
	if s.tracer != nil {
		s.tracer.Working(true)
		defer s.tracer.Working(false)
	}
	news, overflowed := s.takeNews()
	view(Frame{Node: s.node, Joined: s.isReady, Err: s.err, News: news, Overflowed: overflowed})
}

func (s *Session) settle() {
	if s.waiting {
		s.waiting = false
		close(s.settled)
	}
}

// Settled is closed once the session is ready, has ended, or is to go to another level.
func (s *Session) Settled() <-chan struct{} { return s.settled }

// Now returns the room time, or the zero time before the signaler has told it.
func (s *Session) Now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.turn(nil) // a session that has ended has no room time
	st := s.node.State()
	if !st.Signaler.Admitted {
		return s.notBefore(0)
	}
	return s.notBefore(st.Now.Room)
}

// Stats returns a snapshot of the links.
func (s *Session) Stats() stats.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	snapshot, links := s.node.Stats()
	s.driver.Describe(&snapshot, links)
	return snapshot
}

// SetNetwork changes the conditions that are imposed on the links.
func (s *Session) SetNetwork(c netem.Conditions) error {
	if err := c.Validate(); err != nil {
		return err
	}
	return s.Do(func(*node.Node) error {
		s.driver.SetNetwork(c)
		return nil
	})
}
