package sim

import "time"

// Cut drops all packets from one peer to another.
func (s *Sim) Cut(from, to *Peer) { s.route(from, to).cut = true }

// Heal ends every fault but crashes and drift.
func (s *Sim) Heal() {
	for _, r := range s.routes {
		if r.cut {
			r.cut, r.disturbedAt = false, s.now
		}
	}
	if s.directory == nil {
		s.StartSignaler()
	}
	for _, p := range s.peers {
		p.SetUnplugged(false)
		p.SetStalled(false)
		p.Resume()
	}
}

// Crash ends the peer's process. The signaler sees its socket close, unless the
// peer is unplugged; its links just fall silent.
func (p *Peer) Crash() {
	p.ended, p.crashed = true, true
	p.hangUp()
}

// Pause stops the process while its clock runs on. What arrives waits for it.
func (p *Peer) Pause() { p.paused = true }

// Sleep suspends the machine: its clock stands still, and what arrives is lost.
func (p *Peer) Sleep() {
	if !p.asleep {
		p.base, p.since, p.asleep = p.Now(), p.sim.now, true
	}
}

// Resume ends a pause or a sleep.
func (p *Peer) Resume() {
	if p.asleep {
		// As on a real machine, the wall clock gives away all but a short nap.
		if nap := p.sim.now - p.since; nap > 2*time.Second {
			p.slept += nap
		}
		p.since = p.sim.now
	} else if !p.paused {
		return
	}
	backlog := p.backlog
	p.disturbedAt = p.sim.now
	p.paused, p.asleep, p.backlog = false, false, nil
	for _, news := range append(backlog, nil) {
		p.deliver(news)
	}
}

// SetStalled stops or restarts the peer's frames, and nothing else.
func (p *Peer) SetStalled(stalled bool) { p.stalled = stalled }

// SetUnplugged cuts the peer off from everyone and from the signaler, or undoes that.
func (p *Peer) SetUnplugged(unplugged bool) {
	if p.unplugged {
		p.disturbedAt = p.sim.now
	}
	p.unplugged = unplugged
}

// ChangeAddress moves the peer to another network. Its paths and its socket are
// dead from then on, and nothing says so.
func (p *Peer) ChangeAddress() {
	for _, e := range p.ends {
		e.pathless = true
	}
	p.SilenceSocket()
}

// SilenceSocket has the peer's connection to the signaler go dead without a word.
func (p *Peer) SilenceSocket() {
	if k := p.socket; k != nil {
		k.broken, k.stranded = true, true
	}
	p.disturbedAt = p.sim.now
}

// SetDrift makes the peer's clock run fast by a share, or slow by a negative one.
func (p *Peer) SetDrift(drift float64) {
	if !p.asleep {
		p.base, p.since = p.Now(), p.sim.now
	}
	p.drift = drift
}
