// Package meshtest runs a game's sessions on a simulated network.
//
// The sessions are the same *mesh.Session that mesh.Join returns, with the same
// protocol inside. But time is virtual, everything happens on the caller's
// goroutine, and one seed decides every delay and loss, so a minute of play
// takes milliseconds and a failure can be replayed exactly.
//
//	sim := meshtest.New(meshtest.Options{Seed: 1, Network: netem.Cellular()})
//	ada, _ := sim.Join(mesh.Config{Name: "ada", World: w}, nil)
//	bo, _ := sim.Join(mesh.Config{Name: "bo", World: w}, nil)
//	sim.Settle(time.Minute)
//	ada.Input("gate", "Open", nil)
//	ada.Crash()
//	err := sim.Until(5*time.Second, func() bool { return bo.Hosts("hall") })
//
// Whatever the test does, the library's own invariants are checked all along;
// see [Sim.Err].
package meshtest

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Options sets up a simulation. The zero value is a perfect network.
type Options struct {
	Seed uint64
	// Start is the time at first. Zero means a fixed day in 2027. For a later
	// visit to a saved room, give a time after the earlier simulation's [Sim.Now].
	Start time.Time
	// Network applies between any two peers, and on the way to the signaler. A
	// peer's own Config.Network adds to it. On the reliable channel a loss costs
	// delay and bytes, as it really does. Its speeds are those of each peer's
	// line, unless that peer has its own.
	Network netem.Conditions
	// MakerOwns gives the player who makes a room the role [peer.Owner], as the
	// real signaler does. Without it, each peer has the role of its [Account], except
	// that a maker whose own store keeps Confirmed entities or portables is the owner anyway.
	MakerOwns bool
	// Frame is the time between a game's frames. Zero means a 60th of a second.
	Frame time.Duration
	// Timed has [Peer.Busy] measured, which slows the simulation a little.
	Timed bool
	// Logger serves the sessions that have none, with virtual times.
	Logger *slog.Logger
}

// Sim is a network, a signaler and some peers. It isn't safe for concurrent
// use, but separate ones can run in parallel.
type Sim struct {
	net   *sim.Sim
	frame time.Duration
}

// New starts a simulation. It panics if the options are invalid.
func New(o Options) *Sim {
	if o.Frame < 0 {
		panic(fmt.Sprintf("meshtest: Frame %v is negative", o.Frame))
	}
	start := sim.Epoch
	if !o.Start.IsZero() {
		if year := o.Start.Year(); year < 2000 || year > 2200 {
			panic(fmt.Sprintf("meshtest: Start %v is not between the years 2000 and 2200", o.Start))
		}
		start = time.Duration(o.Start.UnixNano())
	}
	s := &Sim{sim.New(o.Seed, start, o.Logger), cmp.Or(o.Frame, time.Second/60)}
	s.net.MakerOwns, s.net.Timed = o.MakerOwns, o.Timed
	s.SetNetwork(o.Network)
	return s
}

// Peer is a session and the machine that it runs on.
type Peer struct {
	*mesh.Session
	machine *sim.Peer
	cfg     *mesh.Config
}

// Account is what the simulated signaler vouches for. The zero value is a
// guest. Making a room changes the role only with [Options.MakerOwns].
type Account struct {
	Player string
	Role   peer.Role
}

// Join adds a peer as [mesh.Start] would, but for Config.Room, which may be empty.
// Config.Signaler is ignored, and so are the token and the guest's key: see JoinAs.
//
// The frame function is the game's loop, and must call Update. Nil does just that.
func (s *Sim) Join(cfg mesh.Config, frame func(*mesh.Session)) (*Peer, error) {
	return s.JoinAs(Account{}, cfg, frame)
}

// JoinAs is Join for a player who is signed in, or for a guest who is the same each time.
func (s *Sim) JoinAs(a Account, cfg mesh.Config, frame func(*mesh.Session)) (*Peer, error) {
	if frame == nil {
		frame = func(s *mesh.Session) { s.Update() }
	}
	if !cfg.Create && !cfg.QuickMatch {
		cfg.Room = cmp.Or(cfg.Room, "test")
	}
	settings, err := session.SettingsOf(cfg)
	if err != nil {
		return nil, err
	}
	p := &Peer{cfg: &cfg}
	p.machine, err = s.net.Join(settings, directory.Account{Player: a.Player, Role: a.Role}, s.frame, func() { frame(p.Session) })
	if err != nil {
		return nil, err
	}
	p.machine.OnNextLevel = func(next *sim.Peer) { p.machine = next }
	p.Session = session.Publish(p.machine.Session, cfg).(*mesh.Session)
	return p, nil
}

// ListRooms is [mesh.ListRooms]. It takes no time.
func (s *Sim) ListRooms(cfg mesh.Config, q mesh.RoomQuery) (mesh.RoomPage, error) {
	page, err := session.ListRooms(s.net.Query, cfg, q)
	return page.(mesh.RoomPage), err
}

// FindRoom is [mesh.FindRoom]. It takes no time.
func (s *Sim) FindRoom(cfg mesh.Config) (mesh.RoomInfo, error) {
	room, err := session.FindRoom(s.net.Query, cfg)
	return room.(mesh.RoomInfo), err
}

// Elapsed returns the virtual time since New.
func (s *Sim) Elapsed() time.Duration { return s.net.Elapsed() }

// Now returns the true time, which each session's room time approximates.
func (s *Sim) Now() time.Time { return time.Unix(0, int64(s.net.Now())) }

// After has f called once d has passed, from within whatever runs the simulation then.
func (s *Sim) After(d time.Duration, f func()) { s.net.After(d, f) }

// Run lets time pass.
func (s *Sim) Run(d time.Duration) {
	for end := s.Elapsed() + d; s.net.Step(end); {
		continue
	}
}

// Until runs the simulation up to the first moment at which done reports true.
// It returns an error if that takes longer than the limit.
func (s *Sim) Until(limit time.Duration, done func() bool) error {
	for end := s.Elapsed() + limit; !done(); {
		if !s.net.Step(end) && !done() {
			return fmt.Errorf("the condition didn't hold within %v", limit)
		}
	}
	return nil
}

// Settle runs the simulation until the room is at rest, and returns why it
// wasn't within the limit, along with [Sim.Err]. At rest, all members of each
// zone are linked and synced, agree on a host if any is willing, and hold equal
// records; every input has had its result; working stores hold all; changes are confirmed,
// and parcels have arrived or been stuck for 15 s; and nobody is linked to a peer that
// has gone. Each session's view shows all that.
func (s *Sim) Settle(limit time.Duration) error {
	const step = 100 * time.Millisecond
	end, rested := s.Elapsed()+limit, false
	for {
		s.Run(max(step, s.frame))
		err := s.net.Disagreement()
		switch {
		case err == nil && rested:
			return s.Err()
		case err != nil && s.Elapsed() >= end:
			return errors.Join(fmt.Errorf("not settled after %v: %w", limit, err), s.Err())
		}
		rested = err == nil
	}
}

// Err returns the invariants that have been broken so far, or nil. These hold
// under any faults:
//
//   - Two records of an entity with the same stamp are the same.
//   - A stamp that a peer holds never falls.
//   - Every record is the default, or one that some host wrote, in Update.
//   - No input is twice in a record's ancestry, unless it is an output that was
//     fired anew, from an old copy of its source, after its receipt had gone.
//   - No input gets two results, and one that is applied was committed, and shows.
//   - Room time never falls, and every bound holds.
//   - What is confirmed lasts, and is saved whole; see [Audit] and [Sim.Conserve].
//   - A portable has one live copy in what is confirmed, and is taken only from a holder who is silent.
//
// And no commit is overwritten, and no refused input counts, unless a fault
// could really have caused that; see [Audit].
func (s *Sim) Err() error { return s.net.Violations() }

// Trace returns a hash of everything that has been delivered, to whom and when.
// Runs with the same seed and the same games have the same trace.
func (s *Sim) Trace() string { return s.net.Trace() }

// Tap has f see every byte that reaches this peer on its links from now on, as a
// player with a changed client could. It is for showing that a game keeps its
// secrets. f must neither change the data nor keep it.
func (p *Peer) Tap(f func(from peer.ID, data []byte)) { p.machine.Tap = f }

// Whole reports whether this peer holds an entity's entire history: no two
// hosts ever wrote it side by side, and no commit was lost with its holders.
// If so, each input that was applied to it counts exactly once.
func (p *Peer) Whole(entity string) bool { return p.machine.Whole(entity) }

// Busy returns the real time that this peer's session has been at work, with the
// handlers that it ran, and without the simulator or the rest of the game. It is
// zero without [Options.Timed].
func (p *Peer) Busy() time.Duration { return p.machine.Busy() }
