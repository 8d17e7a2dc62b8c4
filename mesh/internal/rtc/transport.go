// Package rtc runs a node's links on WebRTC: pion natively, and the browser's
// own under js/wasm.
package rtc

import (
	"sync"
	"time"

	"github.com/pion/webrtc/v4"

	"github.com/zonemesh/zonemesh/internal/signaling"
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
	servers []signaling.ICEServer
	links   map[state.Link]*link
	network network
	running sync.WaitGroup
}

// New returns a transport with no links.
func New(cfg Config) *Transport { return &Transport{cfg: cfg, links: map[state.Link]*link{}} }

// SetNetwork imposes conditions on every packet, in both directions.
func (t *Transport) SetNetwork(c netem.Conditions) { t.network.impose(c) }

// Dial starts a link by making an offer.
func (t *Transport) Dial(id state.Link, _ peer.ID) { t.start(id, "") }

// Accept starts a link by answering an offer.
func (t *Transport) Accept(id state.Link, _ peer.ID, offer string) { t.start(id, offer) }

func (t *Transport) start(id state.Link, offer string) {
	l := newLink(t, id)
	t.links[id] = l
	settings := t.settings(t.servers)
	t.running.Go(func() { l.run(settings, offer) })
}

// Restart looks for a new path for an open link, with the newest credentials.
func (t *Transport) Restart(id state.Link, offer string) {
	l, settings := t.links[id], t.settings(t.servers)
	l.post(func() error {
		if err := l.pc.SetConfiguration(settings); err != nil {
			return err
		}
		return l.describe(offer, &webrtc.OfferOptions{ICERestart: true})
	})
}

// Complete gives an offer its answer.
func (t *Transport) Complete(id state.Link, answer string) {
	l := t.links[id]
	l.post(func() error {
		return l.pc.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: answer})
	})
}

// AddCandidate gives a link one of the peer's addresses.
func (t *Transport) AddCandidate(id state.Link, candidate string) {
	l := t.links[id]
	l.post(func() error {
		// One that can't be used, such as a browser's mDNS name, leaves the others to try.
		_ = l.pc.AddICECandidate(webrtc.ICECandidateInit{Candidate: candidate, SDPMLineIndex: new(uint16(0))})
		return nil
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
	t.links[id].close()
	delete(t.links, id)
}

// Describe adds the paths and the counts at the sockets to a snapshot.
func (t *Transport) Describe(s *stats.Session, links []state.Link) {
	t.network.total.read(&s.Sent, &s.Received)
	for i, id := range links {
		if l := t.links[id]; l != nil {
			if l.count.read(&s.Links[i].Sent, &s.Links[i].Received); l.viaTURN() {
				s.Links[i].Path = stats.TURN
			}
		}
	}
}

// Wait returns when every link has been closed and has wound down.
func (t *Transport) Wait() { t.running.Wait() }
