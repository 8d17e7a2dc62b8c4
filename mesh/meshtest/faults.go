package meshtest

import (
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/mesh/netem"
)

func mustBeValid(c netem.Conditions) netem.Conditions {
	if err := c.Validate(); err != nil {
		panic("meshtest: " + err.Error())
	}
	return c
}

// SetNetwork changes [Options.Network]. It panics if the conditions are invalid.
func (s *Sim) SetNetwork(c netem.Conditions) { s.net.Network = mustBeValid(c) }

// SetPair gives the network between two peers conditions of its own. Their
// Uplink is the speed of each direction between the two, and their Downlink plays
// no part. It panics if they are invalid.
func (s *Sim) SetPair(a, b *Peer, c netem.Conditions) {
	s.net.SetRoute(a.machine, b.machine, mustBeValid(c))
	s.net.SetRoute(b.machine, a.machine, c)
}

// Cut drops every packet between two peers, until Heal. If they have a common
// neighbour, they will link through it.
func (s *Sim) Cut(a, b *Peer) { s.Partition([]*Peer{a}, []*Peer{b}) }

// Partition drops every packet between two groups, until Heal. Both still
// reach the signaler.
func (s *Sim) Partition(a, b []*Peer) {
	s.Block(a, b)
	s.Block(b, a)
}

// Block is a partition in one direction only.
func (s *Sim) Block(from, to []*Peer) {
	for _, f := range from {
		for _, t := range to {
			s.net.Cut(f.machine, t.machine)
		}
	}
}

// StopSignaler kills the signaler.
func (s *Sim) StopSignaler() { s.net.StopSignaler() }

// StartSignaler starts it again, knowing nothing.
func (s *Sim) StartSignaler() { s.net.StartSignaler() }

// SkewSignaler sets the signaler's clock ahead of the true time, or behind it.
// That is the only wall clock that matters: each peer's own starts anywhere.
func (s *Sim) SkewSignaler(skew time.Duration) { s.net.SkewSignaler(skew) }

// Heal ends every partition, outage, pause, sleep and stall.
func (s *Sim) Heal() { s.net.Heal() }

// Running reports whether the peer has neither closed, crashed, been removed nor failed to join.
func (p *Peer) Running() bool { return p.machine.Running() }

// Crash kills the peer's process, so that it says no goodbye. Unplug it first
// to keep the signaler from noticing too. Don't use its session afterwards.
func (p *Peer) Crash() { p.machine.Crash() }

// Pause freezes the process, as a debugger does. Its clock runs on, and what
// arrives waits for Resume. Don't use its session meanwhile.
func (p *Peer) Pause() { p.machine.Pause() }

// Sleep suspends the machine, as closing a laptop does. Its clock stands still,
// and what arrives before Resume is lost. Don't use its session meanwhile.
func (p *Peer) Sleep() { p.machine.Sleep() }

// Resume ends a Pause or a Sleep.
func (p *Peer) Resume() { p.machine.Resume() }

// Stall stops the peer's frames while its network runs on, as a hidden browser
// tab does. False starts them again.
func (p *Peer) Stall(stalled bool) { p.machine.SetStalled(stalled) }

// Unplug cuts the peer off from all others and from the signaler. False plugs
// it back in.
func (p *Peer) Unplug(unplugged bool) { p.machine.SetUnplugged(unplugged) }

// ChangeAddress moves the peer to another network, as from Wi-Fi to a phone's.
// Its links and its socket go dead without a word, and new paths can be found.
func (p *Peer) ChangeAddress() { p.machine.ChangeAddress() }

// CutSocket ends the peer's connection to the signaler, as a load balancer does.
func (p *Peer) CutSocket() { p.machine.CutSocket() }

// Drift makes the peer's clock gain a share of the time that passes, or with a
// negative one lose it. A cheap crystal is off by 0.0001. It panics beyond ±0.1.
func (p *Peer) Drift(share float64) {
	if !(share >= -0.1 && share <= 0.1) {
		panic(fmt.Sprintf("meshtest: drift %v is not within ±0.1", share))
	}
	p.machine.SetDrift(share)
}
