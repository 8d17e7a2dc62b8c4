package links

import (
	"slices"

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
	ls.setStage(p, idle)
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
	if ls.st.Closing && pipe.hasMessagesOutstanding() && !cause.IsForGood() {
		ls.st.Post(state.Undelivered{Peer: p.info.ID})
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
	case state.Silent, state.Left, state.Kicked, state.Banned:
		ls.backOff(p)
	case state.Broken, state.Unneeded:
		p.retryAt = ls.st.Now.Local + redial.First // a link that dies as it opens mustn't spin
	}
}

func (ls *Links) backOff(p *pair) {
	policy := redial
	if p.pipe != nil {
		policy = redialTunnelled
	}
	p.retryAt = ls.st.Now.Local + policy.Wait(p.failures, ls.cfg.Random.Float64())
	ls.countFailure(p)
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
		for _, chunk := range slices.Concat(p.queue, p.game.chunks) {
			ls.hand(p, chunk)
		}
	}
	if p.pipe != nil && bye != nil {
		ls.hand(p, wire.Append(nil, bye))
	}
	ls.close(p, state.Unneeded)
}

// leave closes some links, with a goodbye unless that is nil: the tunnels first, while
// their carriers are there.
func (ls *Links) leave(which func(*pair) bool, bye *wire.Bye) {
	for _, direct := range [...]bool{false, true} {
		for _, p := range ls.pairs.Values() {
			isInUse := p.pipe != nil || p.tunnel != nil || p.stage != idle
			if isInUse && (p.stage == open) == direct && which(p) {
				ls.part(p, bye)
			}
		}
	}
}

// reviewClosing closes each link on which nothing is outstanding.
func (ls *Links) reviewClosing() {
	for _, p := range ls.pairs.Values() {
		if p.tunnel != nil && !ls.isDirect(p.tunnel.via) {
			ls.collapse(p)
		}
		if p.pipe != nil {
			ls.flush(p)
		}
	}
	ls.leave(func(p *pair) bool { return !ls.isDelivering(p) }, &wire.Bye{Leaving: true})
	// The driver gives no news of acknowledgements.
	ls.st.WakeBy(ls.st.Now.Local+poll, "links: closing")
}

func (p *pipe) hasMessagesOutstanding() bool {
	return p.delivered < p.messagesEnd || len(p.game.chunks) > 0
}

// IsDelivering reports whether any link has something outstanding that is worth waiting for.
func (ls *Links) IsDelivering() bool {
	return slices.ContainsFunc(ls.pairs.Values(), func(p *pair) bool {
		if p.pipe == nil {
			return false
		}
		ls.noteProgress(p)
		return p.hasMessagesOutstanding() || p.delivered < p.recordsEnd
	})
}

func (ls *Links) isDelivering(p *pair) bool {
	if p.pipe == nil {
		return false
	}
	// Records aren't worth the whole wait, since a suspect is probably gone.
	hasRecordsOutstanding := p.delivered < p.recordsEnd && !p.peer.Suspected
	carriesTunnel := slices.ContainsFunc(ls.pairs.Values(), func(q *pair) bool { return q.tunnelsThrough(p.info.ID) })
	return p.hasMessagesOutstanding() || hasRecordsOutstanding || carriesTunnel
}
