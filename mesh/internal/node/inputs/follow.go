package inputs

import (
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/portable"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/zone"
)

// An input to a portable follows it from zone to zone. While that is on its way, the input waits
// in a queue of no zone's. Receipts travel with the entity, so it still runs once.

// claim sends one for the part that holds portables.
func (in *Inputs) claim(c *state.Claim) {
	c.Seq = in.enqueue(c.Entity, c.Zone, c.Name, c.Arg, true)
}

// isSilent reports whether the game hears nothing of a request's result.
func (r *request) isSilent() bool { return r.isClaim && r.Name != portable.Grab }

// follow takes back a request that has missed its entity.
func (in *Inputs) follow(q *queue, i int) {
	r := q.requests[i]
	in.remove(q, i)
	r.isPending, r.followAt = false, in.st.Now.Local+retryPause
	in.following.insertInOrder(r)
}

// reviewFollowing passes on the requests whose entities have been found.
func (in *Inputs) reviewFollowing() {
	q := &in.following
	in.expire(q)
	for i := 0; i < len(q.requests); {
		r := q.requests[i]
		trail, isKnown := in.st.Trace(r.Entity)
		switch {
		case !isKnown && in.st.Synced(r.Zone):
			in.end(q, i, wire.Unknown, "the entity can't be found")
		case in.st.Closing && trail.IsOnItsWay() && in.st.Host(trail.Zone).IsZero():
			in.end(q, i, wire.Unknown, "the session is closed")
		case isKnown && r.IsOutput() && !in.st.MayEnter(in.st.Route(r.Source), trail.Zone):
			in.end(q, i, wire.Refused, "the entity is in a signed zone")
		case isKnown && in.st.Reached(r.followAt, "inputs: follow a portable") && in.mayPassOn(r, trail, q.requests[:i]):
			q.requests = slices.Delete(q.requests, i, i+1)
			r.Zone = trail.Zone
			in.queueFor(r.Zone).insertInOrder(r)
		default:
			in.stayIn(r.Zone)
			if isKnown {
				in.stayIn(trail.Zone)
				in.stayIn(trail.Destination())
			}
			i++
		}
	}
	in.st.HasInputs = len(q.requests) > 0
}

// mayPassOn keeps the inputs to one entity in order: none goes while another may yet be turned back.
func (in *Inputs) mayPassOn(r *request, trail state.Trail, ahead []*request) bool {
	if trail.IsOnItsWay() || slices.ContainsFunc(ahead, func(other *request) bool { return other.Entity == r.Entity }) {
		return false
	}
	isInTheWay := func(other *request) bool {
		return other.Entity == r.Entity && !r.IsOutput() && (other.Zone != trail.Zone || other.ID.Seq > r.ID.Seq)
	}
	return !slices.ContainsFunc(in.queues.Values(), func(q *queue) bool { return slices.ContainsFunc(q.requests, isInTheWay) })
}

// stayIn keeps the node a member of a zone for a while. As host of an empty one, it gets the journey going again.
func (in *Inputs) stayIn(z zone.Index) {
	q := in.queues.Get(z)
	if q == nil {
		q = in.queueFor(z)
	}
	q.usedAt = in.st.Now.Local
}

// route queues a new request of the game's.
func (in *Inputs) route(d *entity.Def, r *request) {
	if d.Portable {
		if trail, _ := in.st.Trace(d.ID); !in.mayPassOn(r, trail, in.following.requests) {
			in.following.add(r)
			in.st.ReviewNow()
			return
		}
	}
	in.queueFor(r.Zone).add(r)
}

// allQueues includes that of the requests that are following.
func (in *Inputs) allQueues() []*queue { return append(slices.Clip(in.queues.Values()), &in.following) }
