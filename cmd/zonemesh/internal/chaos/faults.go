package chaos

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/meshtest"
	"github.com/zonemesh/zonemesh/mesh/netem"
)

// thinLine squeezes a player's uplink for a while. It comes on top of the other faults,
// which are as many as without it. A few players need little, so the line is very thin.
func (r *run) thinLine(p *player) {
	line := netem.Conditions{Uplink: pick(r, 24_000, 64_000, 256_000), Buffer: pick(r, 100*time.Millisecond, time.Second)}
	lasts := r.within(20 * time.Second)
	r.note("fault", "kind", "thin", "who", p.name, "lasts", lasts, "bits", line.Uplink, "buffer", line.Buffer)
	r.tally.Faults++
	r.setLine(p, line)
	r.thinUntil = max(r.thinUntil, r.sim.Elapsed()+lasts)
	r.sim.After(lasts, func() { r.setLine(p, netem.Conditions{}) })
}

func (r *run) setLine(p *player, line netem.Conditions) {
	if !p.Running() {
		return // a call would give a crashed peer's node another turn
	}
	if err := p.SetNetwork(line); err != nil {
		r.fail("%s's line: %v", p.name, err)
	}
}

// fault makes something befall a running player, or the network.
func (r *run) fault() {
	running := r.running()
	kind := pick(r, "join", "join", "leave", "crash", "opt", "stall")
	if !r.gentle && r.random.IntN(3) > 0 {
		kind = pick(r, "pause", "sleep", "unplug", "vanish", "cut", "partition", "block", "outage", "socket", "address", "store", "skew", "heal")
	}
	if kind == "join" || len(running) == 0 {
		r.newcomer()
		return
	}
	if !r.gentle && r.random.IntN(6) == 0 {
		r.thinLine(pick(r, running...))
	}
	p, lasts := pick(r, running...), r.within(pick(r, 2*time.Second, 6*time.Second, 20*time.Second))
	var side, rest []*meshtest.Peer
	var sideNames []string
	for _, q := range running {
		if q == p || r.random.IntN(3) == 0 {
			side = append(side, q.Peer)
			sideNames = append(sideNames, q.name)
		} else {
			rest = append(rest, q.Peer)
		}
	}
	r.note("fault", "kind", kind, "who", p.name, "lasts", lasts, "side", sideNames)
	r.tally.Faults++

	undo := func() {}
	switch kind {
	case "leave":
		p.Resume()
		p.Close()
		p.take(p.Update())
	case "crash":
		p.Crash()
	case "vanish":
		p.Unplug(true)
		p.Crash()
	case "opt":
		p.Resume()
		p.SetHosting(false)
		undo = func() {
			if p.Running() {
				p.Resume()
				p.SetHosting(true)
			}
		}
	case "stall":
		p.Stall(true)
		undo = func() { p.Stall(false) }
	case "pause":
		p.Pause()
		undo = p.Resume
	case "sleep":
		p.Sleep()
		undo = p.Resume
	case "unplug":
		p.Unplug(true)
		undo = func() { p.Unplug(false) }
	case "cut":
		r.sim.Cut(p.Peer, pick(r, running...).Peer)
	case "partition":
		r.sim.Partition(side, rest)
	case "block":
		r.sim.Block(side, rest)
	case "outage":
		r.sim.StopSignaler()
		undo = r.sim.StartSignaler
	case "socket":
		p.CutSocket()
	case "address":
		p.ChangeAddress()
	case "store":
		if p.store != nil {
			p.store.SetFault(pick(r, meshtest.StoreDown, meshtest.StoreForgets))
			undo = func() { p.store.SetFault(meshtest.StoreWorks) }
		}
	case "skew":
		r.sim.SkewSignaler(r.within(2*time.Second) - time.Second/2)
	case "heal":
		r.sim.Heal()
	}
	r.sim.After(lasts, undo)
}
