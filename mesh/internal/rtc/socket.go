//go:build !js

package rtc

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/pion/transport/v5"

	"github.com/zonemesh/zonemesh/mesh/netem"
)

// maxHeld limits the packets that one socket delays in each direction. Like a
// router's, a full queue drops.
const maxHeld = 1024

// meteredNet hands out UDP sockets that count their packets, and that suffer
// the transport's conditions.
type meteredNet struct {
	transport.Net
	shared *network
	link   *counter
	skips  *skipFilter
}

func (n *meteredNet) ListenUDP(network string, address *net.UDPAddr) (transport.UDPConn, error) {
	conn, err := n.Net.ListenUDP(network, address)
	if err != nil {
		return nil, err
	}
	return &socket{UDPConn: conn, net: n}, nil
}

func (n *meteredNet) ListenPacket(network, address string) (net.PacketConn, error) {
	conn, err := n.Net.ListenPacket(network, address)
	if udp, ok := conn.(transport.UDPConn); ok {
		return &socket{UDPConn: udp, net: n}, nil
	}
	return conn, err
}

// DialTCP is for TURN. Its stream is counted, but suffers no conditions.
func (n *meteredNet) DialTCP(network string, local, remote *net.TCPAddr) (transport.TCPConn, error) {
	conn, err := n.Net.DialTCP(network, local, remote)
	if err != nil {
		return nil, err
	}
	return &stream{conn, n}, nil
}

// stream counts each read and write as one segment, and misses the kernel's
// acknowledgements.
type stream struct {
	transport.TCPConn
	net *meteredNet
}

// tcpOverUDP is how much longer the header is, with timestamps.
const tcpOverUDP = 24

func (s *stream) Write(b []byte) (int, error) {
	count(len(b)+tcpOverUDP, nil, &s.net.link.sent, &s.net.shared.total.sent)
	return s.TCPConn.Write(b)
}

func (s *stream) Read(b []byte) (int, error) {
	n, err := s.TCPConn.Read(b)
	if n > 0 {
		count(n+tcpOverUDP, nil, &s.net.link.received, &s.net.shared.total.received)
	}
	return n, err
}

// packetSize adds the UDP and IP headers.
func packetSize(payload int, remote net.Addr) int {
	if udp, ok := remote.(*net.UDPAddr); ok && udp.IP.To4() == nil {
		return payload + 48
	}
	return payload + 28
}

func count(payload int, remote net.Addr, tallies ...*tally) {
	size := packetSize(payload, remote)
	for _, t := range tallies {
		t.bytes.Add(uint64(size))
		t.packets.Add(1)
	}
}

type packet struct {
	data   []byte
	remote net.Addr
	due    time.Time
}

// delayLine holds one direction's packets until they are due.
type delayLine struct {
	path    netem.Path
	random  *rand.Rand
	packets []packet // by due
}

func (d *delayLine) add(c *netem.Conditions, queueing time.Duration, data []byte, remote net.Addr) {
	if d.random == nil {
		d.random = rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	}
	delays, copies := d.path.Fate(c, d.random)
	for _, delay := range delays[:min(copies, maxHeld-len(d.packets))] {
		p := packet{bytes.Clone(data), remote, time.Now().Add(queueing + delay)}
		i := sort.Search(len(d.packets), func(i int) bool { return d.packets[i].due.After(p.due) })
		d.packets = slices.Insert(d.packets, i, p)
	}
}

// take returns the first packet if it is due, and else when it will be, if ever.
func (d *delayLine) take() (p packet, due bool) {
	if len(d.packets) == 0 {
		return packet{}, false
	}
	if p = d.packets[0]; time.Now().Before(p.due) {
		return p, false
	}
	d.packets = slices.Delete(d.packets, 0, 1)
	return p, true
}

type socket struct {
	transport.UDPConn
	net *meteredNet

	mu       sync.Mutex
	in, out  delayLine
	timer    *time.Timer
	deadline time.Time // the reader's own
	borrowed bool      // the socket's read deadline is an incoming packet's due time
}

func (s *socket) WriteTo(b []byte, to net.Addr) (int, error) {
	if !s.net.skips.passes(b, time.Now()) {
		return len(b), nil
	}
	count(len(b), to, &s.net.link.sent, &s.net.shared.total.sent)
	c := s.net.shared.conditions.Load()
	if c == nil {
		return s.UDPConn.WriteTo(b, to)
	}
	line := s.net.shared
	queueing, passed := line.pass(&line.up, packetSize(len(b), to), c.Uplink, c.Buffer)
	if !passed {
		return len(b), nil
	}
	s.mu.Lock()
	s.out.add(c, queueing, b, to)
	s.mu.Unlock()
	s.release()
	return len(b), nil
}

// release sends the packets that are due, and comes back for the rest.
func (s *socket) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, due := s.out.take()
	for ; due; p, due = s.out.take() {
		_, _ = s.UDPConn.WriteTo(p.data, p.remote) // the sender has moved on; it's a lost packet
	}
	switch {
	case p.due.IsZero():
	case s.timer == nil:
		s.timer = time.AfterFunc(time.Until(p.due), s.release)
	default:
		s.timer.Reset(time.Until(p.due))
	}
}

// ReadFrom delays packets without a goroutine of its own, by reading with the
// next one's due time as the deadline.
func (s *socket) ReadFrom(b []byte) (int, net.Addr, error) {
	for {
		n, from, err := s.read(b)
		if from != nil && err == nil {
			count(n, from, &s.net.link.received, &s.net.shared.total.received)
		}
		if from != nil || err != nil {
			return n, from, err
		}
	}
}

// read returns neither an address nor an error when it should be called again.
func (s *socket) read(b []byte) (int, net.Addr, error) {
	s.mu.Lock()
	p, due := s.in.take()
	borrow := !due && !p.due.IsZero() && (s.deadline.IsZero() || p.due.Before(s.deadline))
	if borrow {
		_ = s.UDPConn.SetReadDeadline(p.due) // a closed socket fails the read too
	} else if s.borrowed {
		_ = s.UDPConn.SetReadDeadline(s.deadline)
	}
	s.borrowed = borrow
	s.mu.Unlock()
	if due {
		return copy(b, p.data), p.remote, nil
	}

	n, from, err := s.UDPConn.ReadFrom(b)
	var timeout net.Error
	if borrow && errors.As(err, &timeout) && timeout.Timeout() {
		return 0, nil, nil
	}
	c := s.net.shared.conditions.Load()
	if err != nil || c == nil {
		return n, from, err
	}
	line := s.net.shared
	queueing, passed := line.pass(&line.down, packetSize(n, from), c.Downlink, c.Buffer)
	if !passed {
		return 0, nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.in.add(c, queueing, b[:n], from)
	return 0, nil, nil
}

func (s *socket) SetReadDeadline(t time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deadline = t
	return s.UDPConn.SetReadDeadline(t)
}

func (s *socket) SetDeadline(t time.Time) error {
	return errors.Join(s.SetReadDeadline(t), s.SetWriteDeadline(t))
}

func (s *socket) Close() error {
	s.mu.Lock()
	s.out.packets = nil
	if s.timer != nil {
		s.timer.Stop()
	}
	s.mu.Unlock()
	return s.UDPConn.Close()
}
