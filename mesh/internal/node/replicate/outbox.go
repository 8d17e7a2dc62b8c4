package replicate

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// inFlight limits a lane's inputs that are sent and unanswered.
	inFlight = entity.Window
	// maxOutputs limits the outputs that wait to reach one zone.
	maxOutputs = 1024
	// retry is the pause after "not host", which usually means "not yet".
	retry = 50 * time.Millisecond
	// laneLinger keeps a node in a distant zone after its last answer, in case
	// another input follows.
	laneLinger = 2 * time.Second
)

var (
	errOvertaken = errors.New("a later input from the same peer was applied first")
	errExpired   = errors.New("the input expired on its way to the host")
)

// Outcome is the result of one of the game's inputs.
type Outcome struct {
	Seq           uint32
	Entity, Input string
	Status        wire.Status
	Reason        string
}

// lane is the node's unanswered inputs to one zone, in order.
type lane struct {
	zone     zone.Index
	requests []*request
	// The first sent requests have gone to host in this run, which is 0 between runs.
	host    peer.ID
	run     uint32
	sent    int
	retryAt time.Duration
	usedAt  time.Duration
}

type request struct {
	wire.Input
	from *joined // the zone whose output it is, or nil
	// deadline is in local time, which can be trusted even while room time is
	// waiting to be set after a suspend.
	deadline time.Duration
}

func (l *lane) restart() { l.host, l.run, l.sent = peer.ID{}, 0, 0 }

func (r *Replicator) lane(z zone.Index) *lane {
	l := r.lanes.Get(z)
	if l == nil {
		l = &lane{zone: z}
		r.lanes.Set(z, l)
	}
	r.again()
	return l
}

// Input sends one of the game's inputs and returns its number.
func (r *Replicator) Input(id, name, arg string) (uint32, error) {
	z := r.Locate(id)
	if z == zone.None {
		return 0, fmt.Errorf("there is no entity %.70q in the world, nor spawned in this peer's zones", id)
	}
	d := r.world.Entity(id)
	if d == nil {
		d, _ = r.zones.Get(z).state(id)
	}
	if err := d.Class.CheckInput(name); err != nil {
		return 0, err
	}
	if len(arg) > entity.MaxArg {
		return 0, fmt.Errorf("the argument is %d bytes long; the limit is %d", len(arg), entity.MaxArg)
	}
	r.seq++
	l := r.lane(z)
	l.requests = append(l.requests, &request{deadline: r.now.Local + entity.InputLife, Input: wire.Input{
		Zone: z, Entity: id,
		Input: entity.Input{ID: entity.InputID{Seq: r.seq}, Name: name, Arg: arg},
	}})
	return r.seq, nil
}

// export sends an output to another zone, unless too many are waiting.
func (r *Replicator) export(from *joined, in *wire.Input) bool {
	l := r.lane(in.Zone)
	if len(l.requests) >= maxOutputs {
		return false
	}
	l.requests = append(l.requests, &request{*in, from, r.now.Local + in.Expires - r.now.Room})
	return true
}

// recall withdraws a zone's outputs. They are still in its records, for the
// next host to send.
func (r *Replicator) recall(from *joined) {
	for _, l := range r.lanes.Values() {
		for i := len(l.requests) - 1; i >= 0; i-- {
			if l.requests[i].from == from {
				r.remove(l, i)
			}
		}
	}
}

func (r *Replicator) remove(l *lane, i int) {
	if l.requests = slices.Delete(l.requests, i, i+1); i < l.sent {
		l.sent--
	}
	l.usedAt = r.now.Local
	r.again()
}

func (r *Replicator) end(l *lane, i int, status wire.Status, reason string) {
	q := l.requests[i]
	r.remove(l, i)
	if q.from == nil {
		r.port.Ended(Outcome{q.ID.Seq, q.Entity, q.Name, status, reason})
		return
	}
	if q.from.exported[q.ID.Origin] = true; status != wire.Applied {
		r.port.Drop(stats.Output)
	}
}

// drive expires a lane's inputs, and sends the rest to whoever hosts.
func (r *Replicator) drive(l *lane) {
	for i := 0; i < len(l.requests); {
		switch q := l.requests[i]; {
		case !r.Reached(r.now.Local, q.deadline):
			i++
		case q.Retry:
			r.end(l, i, wire.Unknown, "the host didn't answer in time")
		default:
			r.end(l, i, wire.Unknown, "the zone had no host")
		}
	}
	if len(l.requests) == 0 {
		if r.Reached(r.now.Local, l.usedAt+laneLinger) {
			r.lanes.Delete(l.zone)
			r.again()
		}
		return
	}
	if host := r.port.Host(l.zone); host != l.host {
		// While the last host can still be heard, it gets to finish or to say
		// "not host". Otherwise it might yet apply what the next one refuses.
		if c := r.port.Contact(l.zone, l.host); l.sent > 0 && c.Linked && c.Responsive {
			return
		}
		l.restart()
		l.host = host
	}
	if !l.host.IsZero() && r.Reached(r.now.Local, l.retryAt) {
		r.sendRun(l)
	}
}

func (r *Replicator) sendRun(l *lane) {
	var oldest uint32
	if i := slices.IndexFunc(l.requests, func(q *request) bool { return q.from == nil }); i >= 0 {
		oldest = l.requests[i].ID.Seq
	}
	for !l.host.IsZero() && l.sent < min(len(l.requests), inFlight) {
		q := l.requests[l.sent]
		if q.from == nil && q.ID.Seq-oldest >= entity.Window {
			return
		}
		m := q.Input
		if m.First = l.run == 0; m.First {
			r.runs++
			l.run = r.runs
		}
		m.Run, m.Expires, q.Retry = l.run, r.now.Room+q.deadline-r.now.Local, true
		l.sent++
		r.send(l.host, &m)
	}
}

// current returns the lane whose current run an answer belongs to, or nil.
func (r *Replicator) current(z zone.Index, from peer.ID, run uint32) *lane {
	if l := r.lanes.Get(z); l != nil && l.host == from && l.run == run {
		return l
	}
	return nil
}

func (r *Replicator) answered(from peer.ID, m *wire.Result) {
	if l := r.current(m.Zone, from, m.Run); l != nil {
		if i := slices.IndexFunc(l.requests[:l.sent], func(q *request) bool { return q.ID == m.ID }); i >= 0 {
			r.end(l, i, m.Status, m.Reason)
		}
	}
}

func (r *Replicator) turnedAway(from peer.ID, m *wire.NotHost) {
	if l := r.current(m.Zone, from, m.Run); l != nil {
		l.restart()
		l.retryAt = r.now.Local + retry
		r.again()
	}
}

// Age brings every input nearer to its expiry, by a time that local time missed.
func (r *Replicator) Age(by time.Duration) {
	for _, l := range r.lanes.Values() {
		for _, q := range l.requests {
			q.deadline -= by
		}
	}
}

// Abandon ends every input of the game's, as the node leaves.
func (r *Replicator) Abandon() {
	for _, l := range r.lanes.Values() {
		for len(l.requests) > 0 {
			r.end(l, 0, wire.Unknown, "the session was closed")
		}
	}
}
