package links

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
)

// close ends the link to a peer, if there is one, and any attempt at one.
func (ls *Links) close(p *pair, cause state.Cause) {
	ls.unlink(p, cause)
	ls.hangUp(p)
}

// hangUp ends the driver's connection, or the attempt at one.
func (ls *Links) hangUp(p *pair) {
	if p.link != 0 {
		ls.driver.Close(p.link)
		delete(ls.byLink, p.link)
	}
	p.stage, p.since = idle, ls.st.Now.Local
	p.link = 0
	p.trickled = 0
	p.turnRefusal = nil
	p.restarts = restarts{}
	ls.st.ReviewNow()
}

// unlink ends the pipe and what carries it. A direct attempt that runs beside
// a tunnel carries on.
func (ls *Links) unlink(p *pair, cause state.Cause) {
	tunnel, pipe := p.tunnel, p.pipe
	p.tunnel, p.pipe = nil, nil
	if tunnel != nil {
		ls.carry(tunnel.via, p, wire.OpClose, "")
	}
	if p.stage == open {
		ls.hangUp(p)
	}
	ls.st.ReviewNow()
	if pipe == nil {
		return
	}
	ls.sent = ls.sent.Add(pipe.sent)
	ls.received = ls.received.Add(pipe.allReceived())
	p.wasTunnelled = tunnel != nil
	if p.wasTunnelled {
		ls.forgetFailures(p) // they were the direct attempts', and the peer could be reached
	}
	ls.delayRedial(p, cause)
	ls.st.Peers.Delete(p.info.ID)
	pipe.peer.Closed = cause
	ls.st.Post(state.LinkClosed{Peer: pipe.peer})
}

func (ls *Links) delayRedial(p *pair, cause state.Cause) {
	switch cause {
	case state.Abusive:
		p.bannedUntil = ls.st.Now.Local + banFor
		ls.countFailure(p)
	case state.Silent, state.Left:
		ls.backOff(p)
	case state.Broken, state.Unneeded:
		p.retryAt = ls.st.Now.Local + firstRetry // a link that dies as it opens mustn't spin
	}
}

func (ls *Links) backOff(p *pair) {
	longest := lastRetry
	if p.pipe != nil {
		longest = idleRetry
	}
	wait := min(firstRetry<<min(p.failures, 8), longest)
	ls.countFailure(p)
	p.retryAt = ls.st.Now.Local + wait/2 + time.Duration(ls.cfg.Random.Int64N(int64(wait/2)))
}

func (ls *Links) countFailure(p *pair) {
	p.failures++
	ls.st.Unreachable[p.info.ID] = true
}

func (ls *Links) forgetFailures(p *pair) {
	p.failures = 0
	delete(ls.st.Unreachable, p.info.ID)
}

// part sends all that waits on a link and then a goodbye, and closes it.
func (ls *Links) part(p *pair, bye *wire.Bye) {
	if p.pipe != nil {
		for _, chunk := range append(p.queue, wire.Append(nil, bye)) {
			ls.hand(p, chunk)
		}
	}
	ls.close(p, state.Unneeded)
}

// leave says goodbye on every link and closes it: the tunnels first, while
// their carriers are there.
func (ls *Links) leave() {
	for _, direct := range [...]bool{false, true} {
		for _, p := range ls.pairs.Values() {
			if (p.stage == open) == direct {
				ls.part(p, &wire.Bye{Leaving: true})
			}
		}
	}
}
