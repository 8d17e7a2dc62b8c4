package match

import (
	"math"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/motion"
)

// easing leaves a twentieth of a correction after 100 ms.
const easing = 100 * time.Millisecond / 3

// prediction is the client's own avatar, ahead of what the host has said.
type prediction[A State, C comparable] struct {
	timing
	step   func(A, C) A
	isHeld bool
	snap   float64

	isSteering    bool
	before, state A // the tick before, and now
	unobeyed      []order[C]
	// lastObeyed is the command before those.
	lastObeyed C
	// offset is what is left to show of past corrections.
	offset      motion.Vec
	corrections int
}

func (p *prediction[A, C]) note(o order[C]) {
	p.unobeyed = append(p.unobeyed, o)
	p.unobeyed = slices.Delete(p.unobeyed, 0, max(len(p.unobeyed)-maxWaiting, 0))
}

func (p *prediction[A, C]) run(command C) {
	if p.isSteering {
		p.before, p.state = p.state, p.step(p.state, command)
	}
}

// reconcile starts again from the host's word, and gives each command that it has
// yet to obey the tick that the host will.
func (p *prediction[A, C]) reconcile(s *snapshot, now tick) {
	r := s.receipt()
	for len(p.unobeyed) > 0 && p.unobeyed[0].number <= r.obeyed {
		p.lastObeyed, p.unobeyed = p.unobeyed[0].command, p.unobeyed[1:]
	}
	predicted, wasSteering := p.state, p.isSteering
	settled, isSteering := stateIn[A](s, avatarID)
	p.isSteering = isSteering
	if !isSteering {
		return
	}
	p.before, p.state = settled, settled
	p.replay(max(r.settled, now-2*p.maxLead())+1, now)
	if wasSteering && p.state != predicted {
		p.corrections++
		p.offset = p.offset.Add(predicted.Position().Sub(p.state.Position()))
	}
	if !wasSteering || !p.offset.Finite() || isJump(p.offset.Len(), p.snap) {
		p.offset = motion.Vec{}
	}
}

func (p *prediction[A, C]) replay(from, to tick) {
	var none C
	orders, command := p.unobeyed, p.lastObeyed
	for t := from; t <= to; t++ {
		switch {
		case len(orders) > 0 && orders[0].number <= t:
			command, orders = orders[0].command, orders[1:]
		case !p.isHeld:
			command = none
		}
		p.run(command)
	}
}

func (p *prediction[A, C]) ease(elapsed time.Duration) {
	p.offset = p.offset.Scale(math.Exp(-float64(elapsed) / float64(easing)))
}

// position returns where to draw the avatar, a share of the way through the tick.
func (p *prediction[A, C]) position(share float64) motion.Vec {
	return between(p.before.Position(), p.state.Position(), share, p.snap).Add(p.offset)
}
