// Package rtc runs a node's links on WebRTC: pion natively, and the browser's
// own under js/wasm.
package rtc

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pion/webrtc/v4"

	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// Config is how a Transport reaches the network.
type Config struct {
	// Turn gives the node a turn. It is called from the links' goroutines.
	Turn func(func(*node.Node)) error
	// Loopback keeps every packet on this machine.
	Loopback bool
	// RelayOnly uses no path but through TURN, and tells peers no other address.
	RelayOnly bool
	// MinPort and MaxPort bound the UDP ports, unless both are zero.
	MinPort, MaxPort uint16
	Platform
}

// Transport is a links.Driver. Like the node, it is guarded by the session's
// mutex: only Wait may be called without that.
type Transport struct {
	cfg     Config
	servers *serverChoice
	links   map[state.Link]*link
	network network
	names   resolver
	// source is the local address from which the signaler was last reached.
	source atomic.Pointer[netip.Addr]
	// localFirefoxes are the peers on this machine who can't be reached on loopback; see noteFirefox.
	localFirefoxes map[peer.ID]bool

	ctx     context.Context // ends with Wait
	stop    context.CancelFunc
	running sync.WaitGroup
}

// New returns a transport with no links.
func New(cfg Config) *Transport {
	t := &Transport{cfg: cfg, servers: &serverChoice{}, links: map[state.Link]*link{}, localFirefoxes: map[peer.ID]bool{}}
	t.ctx, t.stop = context.WithCancel(context.Background())
	return t
}

// SetSource names a local address that links must have among theirs. It needs no mutex.
func (t *Transport) SetSource(ip netip.Addr) { t.source.Store(&ip) }

// SetNetwork imposes conditions on every packet, in both directions.
func (t *Transport) SetNetwork(c netem.Conditions) { t.network.impose(c) }

// Dial starts a link by making an offer.
func (t *Transport) Dial(id state.Link, to peer.ID) { t.start(id, to, "") }

// Accept starts a link by answering an offer.
func (t *Transport) Accept(id state.Link, from peer.ID, offer string) { t.start(id, from, offer) }

func (t *Transport) start(id state.Link, other peer.ID, offer string) {
	t.noteFirefox(other, offer)
	l := newLink(t, id)
	l.peer = other
	l.avoidsLoopback = t.localFirefoxes[other]
	t.links[id] = l
	servers := t.servers
	t.running.Go(func() { l.run(t.settings(servers.await(l.ctx)), offer) })
}

// noteFirefox takes a peer's description. Firefox answers ICE checks from a loopback address
// but takes no handshake from one, so in local play its link uses the machine's own address
// alone. Packets still stay on the machine. No other link does that, since such a socket can
// bring up a firewall's prompt.
func (t *Transport) noteFirefox(other peer.ID, description string) {
	if t.cfg.Loopback && isFirefox(description) {
		t.localFirefoxes[other] = true
	}
}

// Restart looks for a new path for an open link, with the newest credentials.
func (t *Transport) Restart(id state.Link, offer string) {
	t.reconsiderTURN()
	l, servers := t.links[id], t.servers
	l.post(func() error {
		if err := l.reconfigure(t.settings(servers.await(l.ctx))); err != nil {
			return err
		}
		return l.describe(offer, &webrtc.OfferOptions{ICERestart: true})
	})
}

// Complete gives an offer its answer.
func (t *Transport) Complete(id state.Link, answer string) {
	l := t.links[id]
	t.noteFirefox(l.peer, answer)
	hasWrongAddress := t.localFirefoxes[l.peer] && !l.avoidsLoopback
	l.post(func() error {
		if hasWrongAddress {
			return errors.New("the peer is Firefox, which refuses loopback addresses; the next attempt has another")
		}
		return l.pc.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: withoutEcho(answer, l.described)})
	})
}

// AddCandidate gives a link one of the peer's addresses.
func (t *Transport) AddCandidate(id state.Link, candidate string) {
	l := t.links[id]
	t.resolve(l.ctx, candidate, func(resolved string) {
		l.post(func() error {
			l.addCandidate(resolved)
			return nil
		})
	})
}

// SendControl queues a chunk on an open link.
func (t *Transport) SendControl(id state.Link, chunk []byte) {
	// This fails only on a channel that has closed, which its handler reports.
	_ = t.links[id].control.Send(chunk)
}

// Unacknowledged returns the control bytes that an open link still holds.
func (t *Transport) Unacknowledged(id state.Link) int {
	return int(t.links[id].control.BufferedAmount())
}

// SendMotion sends a datagram on an open link, or drops it.
func (t *Transport) SendMotion(id state.Link, datagram []byte, rtt time.Duration) bool {
	return t.links[id].sendMotion(datagram, rtt)
}

// Close ends a link in the background.
func (t *Transport) Close(id state.Link) {
	if !t.links[id].hasOpened() {
		t.reconsiderTURN()
	}
	t.links[id].close()
	delete(t.links, id)
}

// Describe adds the paths and the counts at the sockets to a snapshot.
func (t *Transport) Describe(s *stats.Session, links []state.Link) {
	t.network.total.read(&s.Sent, &s.Received)
	for i, id := range links {
		if l := t.links[id]; l != nil {
			l.count.read(&s.Links[i].Sent, &s.Links[i].Received)
			if l.viaTURN() {
				s.Links[i].Path = stats.TURN
			}
		}
	}
}

// Wait returns when every link has been closed and has wound down.
func (t *Transport) Wait() {
	t.stop()
	t.running.Wait()
}
