package links

import (
	"crypto/ecdh"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// A tunnel spends its carrier's upload, so its control channel is narrow.
var tunnelOut = wire.Quota{PerSecond: 32 << 10, Burst: 64 << 10, Overhead: 128}

const (
	tunnelWindow = 64 << 10
	// ackDelay is how long an acknowledgement waits for a chunk to ride on.
	ackDelay = 100 * time.Millisecond
)

// tunnel is a link that runs through a neighbour.
//
// Each sealed control message is a uvarint, the number of chunks that its
// sender has taken, and then a chunk or nothing. Both legs are reliable, so no
// chunk is sent twice; the count bounds what the carrier has to hold, and says
// where a direct link must take up.
type tunnel struct {
	via    peer.ID
	number uint64
	since  time.Duration
	secret *ecdh.PrivateKey // until there is a seal
	*seal

	acknowledged uint64   // chunks that the far end has taken
	inFlight     [][]byte // those sent after them
	flying       int      // their bytes
	ackAt        time.Duration
}

func (ls *Links) wrapChunk(p *pair, chunk []byte) {
	t := p.tunnel
	if t.ackAt = 0; len(chunk) > 0 {
		t.inFlight, t.flying = append(t.inFlight, chunk), t.flying+len(chunk)
	}
	ls.carry(t.via, p, wire.OpData, t.closeControl(append(binary.AppendUvarint(nil, p.taken), chunk...)))
}

func (ls *Links) unwrapChunk(p *pair, sealed string) []byte {
	t := p.tunnel
	if t.seal == nil {
		return nil // it is of an earlier tunnel
	}
	plain, ok := t.openControl(sealed)
	taken, size := binary.Uvarint(plain)
	if !ok || size <= 0 || taken < t.acknowledged || taken-t.acknowledged > uint64(len(t.inFlight)) {
		ls.port.Drop(stats.Forged)
		return nil
	}
	if p.pipe == nil {
		ls.begin(p)
		defer ls.port.Opened(p.info)
	}
	for ; t.acknowledged < taken; t.acknowledged++ {
		t.flying -= len(t.inFlight[0])
		t.inFlight[0], t.inFlight = nil, t.inFlight[1:]
	}
	if len(plain) == size {
		return nil
	}
	if p.taken++; t.ackAt == 0 {
		t.ackAt = ls.now.Local + ackDelay
		ls.WakeBy(t.ackAt)
	}
	return plain[size:]
}

func (ls *Links) wrapDatagram(p *pair, datagram []byte, rtt time.Duration) bool {
	frame := wire.AppendCarried(nil, &wire.Carried{Onward: true, Peer: p.info.ID, Body: p.tunnel.closeDatagram(datagram)})
	return ls.Direct(p.tunnel.via) && ls.emit(ls.pairs.Get(p.tunnel.via), frame, stats.Traffic{Carried: uint64(len(frame))}, rtt)
}

// Unwrap takes a frame that a neighbour has carried to this node, and returns
// the datagram that has come out of the sender's tunnel, or nil.
func (ls *Links) Unwrap(via peer.ID, m *wire.Carried) []byte {
	p := ls.linked(m.Peer)
	if p == nil || p.tunnel == nil || p.tunnel.via != via {
		return nil
	}
	datagram, err := p.tunnel.openDatagram(m.Body)
	if errors.Is(err, errRepeated) {
		ls.port.Drop(stats.Stale)
	} else if err != nil {
		ls.port.Drop(stats.Forged)
	}
	return datagram
}

// takeOver moves a tunnel's traffic to the direct link that has just opened.
// Nothing reliable is lost or repeated, and the rest of the node sees no
// change. The carrier isn't told, lest its news get to the far end first.
func (ls *Links) takeOver(p *pair) {
	t := p.tunnel
	resume := wire.Append(nil, &wire.Resume{From: t.acknowledged})
	p.queue, p.queued = slices.Concat([][]byte{resume}, t.inFlight, p.queue), len(resume)+t.flying+p.queued
	p.handed, p.delivered, p.tunnel = 0, 0, nil
	ls.pump(p)
}

// repeats reports whether a chunk from a direct link is a Resume, or one that
// the tunnel delivered already. If the two ends disagree on what came before,
// it closes the link.
func (ls *Links) repeats(p *pair, chunk []byte) bool {
	if p.resumed {
		repeat := p.taken > 0
		p.taken -= min(p.taken, 1)
		return repeat
	}
	p.resumed = true
	m, _ := wire.Decode(chunk) // if it is bad, it is no Resume
	resume, is := m.(*wire.Resume)
	switch {
	case is && resume.From <= p.taken:
		p.taken -= resume.From
	case !is && p.taken == 0:
		return false
	default:
		ls.close(p, Broken)
	}
	return true
}
