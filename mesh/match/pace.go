package match

import "slices"

// pace numbers a client's ticks. It runs just far enough ahead of the client's
// clock for commands to arrive while the host can still backdate them, so that
// the host obeys each in the very tick that was predicted.
type pace struct {
	timing
	// now is the last tick that has run, and lead how far ahead of the clock that should be.
	now, lead tick
	// sent has the clock's reading at each recent tick.
	sent [256]struct{ number, clock tick }
	// needed has the leads that recent packets turned out to need, up to that of tick learnt.
	needed []tick
	learnt tick
	clock  tick // at the last frame
	eased  int  // frames since it last lost or gained a tick
}

const (
	paceMemory = 64
	// A pace that is off by less than maxDrift gains or loses a tick every few frames.
	maxDrift, easeEvery = 8, 6
)

// start guesses a lead from the first snapshot.
func (p *pace) start(snapshot, clock tick) {
	p.now, p.clock = snapshot+p.second/10, clock
	p.lead = p.now - clock
}

// learn takes the host's word on one packet.
func (p *pace) learn(r receipt) {
	sent := p.sent[uint8(r.echo)]
	if sent.number != r.echo || r.echo == p.learnt {
		return
	}
	p.learnt = r.echo
	if len(p.needed) == paceMemory {
		p.needed = slices.Delete(p.needed, 0, 1)
	}
	p.needed = append(p.needed, r.due-sent.clock)
	// The slowest few are stalls, which would cost everything else more delay than they are worth.
	sorted := slices.Sorted(slices.Values(p.needed))
	waitForPacket, spareFrame := p.commandEvery-1, (p.second+59)/60
	p.lead = sorted[len(sorted)*15/16] + waitForPacket + spareFrame
}

// due returns how many ticks to run in a frame. It never goes back, since a
// number counts only once.
func (p *pace) due(clock tick) int {
	n := min(clock-p.clock, p.maxCatchUp())
	p.clock = clock
	switch behind := clock + p.lead - p.now - n; {
	case behind > maxDrift:
		p.now += behind
	case behind < -maxDrift:
		n = 0
	case behind != 0 && p.eased >= easeEvery:
		n = max(n+min(max(behind, -1), 1), 0)
		p.eased = 0
	}
	p.eased++
	return int(n)
}

// next starts a tick.
func (p *pace) next() tick {
	p.now++
	sent := &p.sent[uint8(p.now)]
	sent.number, sent.clock = p.now, p.clock
	return p.now
}
