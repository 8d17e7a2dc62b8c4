package meshtest

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/internal/sim"
)

// Replay runs one peer again by itself, to time or profile it. In a large simulation the
// peers evict each other from the processor's caches, so each takes longer than it would on its own machine.
type Replay struct {
	tape    *sim.Tape
	cfg     *mesh.Config
	session *mesh.Session // nil until it first runs
}

// Record keeps all that reaches a peer, which must have just joined. It suits a peer
// that has no store, meets no fault and stays on one level.
func (p *Peer) Record() *Replay { return &Replay{tape: p.machine.Record(), cfg: p.cfg} }

// RunUntil gives a new session what the recorded one had, up to a time of the simulation.
// A later call goes on from there. The frame function must do what the recorded peer's did:
// it is an error if the two sessions don't send the same.
func (r *Replay) RunUntil(elapsed time.Duration, frame func(*mesh.Session)) error {
	if r.session == nil {
		core, err := r.tape.Load()
		if err != nil {
			return err
		}
		r.session = session.Publish(core, *r.cfg).(*mesh.Session)
	}
	return r.tape.PlayUntil(elapsed, func() { frame(r.session) })
}
