package mesh

import (
	"fmt"
	"sync"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// Session is one peer in a room. Positions are in the game's own units.
//
// Call its methods from one goroutine at a time, as a game loop does. Close,
// Err, Now and Stats may be called from any. Only Close blocks. An entity's
// handler runs inside Update, where commands fail, and where those four or
// another Update would deadlock.
type Session struct {
	core *session.Session
	view view
	// swapping guards core against the methods that any goroutine may call. Each level has its own.
	swapping sync.Mutex
	// cfg is kept up to date for the next level, and upcoming is that one's world if it has been built.
	cfg      Config
	upcoming generated
	// primed says that Join has done the first Update, whose events the game has yet to get.
	primed bool
}

// Update is the session's part of a frame. It runs the handlers of the zones
// that this peer hosts, fixes what the session's other methods show until the
// next call, and returns what has happened since the last. With nothing to
// report it returns nil and allocates nothing.
//
// A peer that hasn't called Update for a second stays in the room but doesn't host.
func (s *Session) Update() []Event {
	if s.followRoom() || !s.primed || s.Err() != nil {
		s.core.Update(s.view.update)
	}
	s.primed = false
	events := s.view.events
	s.view.events = nil
	return events
}

// Move says where this peer's player is now. Call it every frame: a player who
// hasn't been moved for a quarter of a second is taken to have stopped.
//
// A state with a NaN, an infinity or a value out of a sample's range changes
// nothing. The error wraps [motion.ErrInvalid], and [Session.Stats] counts it.
func (s *Session) Move(state motion.State) error {
	return s.core.Do(func(n *node.Node) error { return n.Move(state, "", false) })
}

// Teleport is Move for a jump, which others see as a snap and not a dash.
func (s *Session) Teleport(state motion.State) error {
	return s.core.Do(func(n *node.Node) error { return n.Move(state, "", true) })
}

// InputID tells the results of a session's inputs apart.
type InputID uint32

// Input asks the host of an entity's zone to run one of its inputs, with an
// argument of up to 1,024 bytes. The entity may be anywhere in the world.
//
// Inputs to one zone run in the order sent, once each, across changes of host. Only one that
// waits for a Confirmed entity can be passed, by later inputs to ordinary ones.
// Unless Input fails, exactly one [InputResult] follows within 10 s.
func (s *Session) Input(entity, input string, arg []byte) (InputID, error) {
	seq, err := s.core.Input(entity, input, arg)
	return InputID(seq), err
}

// Pending reports whether an input of this peer's to an entity has yet to get its
// result. A game that sends one on contact checks this, so as not to send one
// in every frame.
func (s *Session) Pending(entity string) bool { return s.core.Pending(entity) }

// MoveEntity is Move for an entity that this peer has authority over; see [Session.HasAuthority].
// The other members see it smoothed like a player, and whoever moves it next carries on from
// there. This peer reads the new state after the next Update.
//
// Unless it is portable, its zone doesn't change and its place isn't part of its record: once a
// zone is empty, its entities are back where they were placed.
func (s *Session) MoveEntity(entity string, state motion.State) error {
	return s.core.Do(func(n *node.Node) error { return n.MoveEntity(entity, state, "", false) })
}

// TeleportEntity is MoveEntity for a jump.
func (s *Session) TeleportEntity(entity string, state motion.State) error {
	return s.core.Do(func(n *node.Node) error { return n.MoveEntity(entity, state, "", true) })
}

func (s *Session) zoneIndex(name string) (zone.Index, error) {
	z := s.World().Index(name)
	if z == zone.None {
		return z, fmt.Errorf("the world has no zone %.70q", name)
	}
	return z, nil
}

// Watch makes this peer a member of a zone wherever its player is, or with
// false undoes that. A peer can watch 200 zones so.
func (s *Session) Watch(zone string, on bool) error {
	z, err := s.zoneIndex(zone)
	if err != nil {
		return err
	}
	return s.core.Do(func(n *node.Node) error { return n.Watch(z, on) })
}

// SetHosting says whether this peer is willing to host. One that opts out hands
// its zones over at once, and on opting back in is junior to the others.
func (s *Session) SetHosting(willing bool) {
	s.cfg.NoHost = !willing
	_ = s.core.Do(func(n *node.Node) error { // a closed session hosts nothing anyway
		n.SetWilling(willing)
		return nil
	})
}

// SetProfile publishes up to 1,024 bytes about this player, such as a look or a
// selection. Unlike a message, it also reaches those who come later.
func (s *Session) SetProfile(profile string) error {
	err := s.core.Do(func(n *node.Node) error { return n.SetProfile(profile) })
	if err == nil {
		s.cfg.Profile = profile
	}
	return err
}

// SetNetwork changes [Config.Network].
func (s *Session) SetNetwork(c netem.Conditions) error {
	err := s.core.SetNetwork(c)
	if err == nil {
		s.cfg.Network = c
	}
	return err
}

// Now returns the room time, on which all peers agree to within the error of a
// round trip to the signaler, whatever their own clocks say. It never goes
// back. It is the zero time until the signaler has admitted the peer.
func (s *Session) Now() time.Time { return fromAnyGoroutine(s, (*session.Session).Now) }

// Stats returns what has been measured on the links, since the level began.
func (s *Session) Stats() stats.Session { return fromAnyGoroutine(s, (*session.Session).Stats) }

// Err returns why the session has ended, or nil. Once it has joined, only Close
// ends it, or the room's leader (see [Removed]), or a level that it can't build or is refused on for good.
func (s *Session) Err() error { return fromAnyGoroutine(s, (*session.Session).Err) }

// Close leaves the room, and leaves no goroutine behind. It hands this peer's
// zones over at once. Then it waits for the reliable messages, inputs, outputs
// and commits that are on their way, and for what is unsaved. On a working
// network that takes a round trip or two. The limit is five seconds, five more to
// save what changed meanwhile, and one for the goodbyes. Err then wraps
// [ErrUndelivered] if a message or an output may not have arrived, and [ErrUnsaved]
// if a change wasn't saved.
//
// It runs no handler, so it can't deliver to a zone that nobody else hosts, and
// leaves outputs that aren't due yet to the next host. Inputs that have had no
// result get theirs from one more Update.
func (s *Session) Close() {
	s.swapping.Lock()
	core := s.core
	core.Fail(ErrClosed) // so that no other level follows it
	s.swapping.Unlock()
	core.Close()
}
