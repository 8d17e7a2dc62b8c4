package links

import (
	"crypto/ecdh"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/quota"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// A tunnel spends its carrier's upload, so its control channel is narrow.
var tunnelOut = quota.Rate{PerSecond: 32 << 10, Burst: 64 << 10, Overhead: 128}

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
	t.ackAt = 0
	if len(chunk) > 0 {
		t.inFlight = append(t.inFlight, chunk)
		t.flying += len(chunk)
	}
	ls.carry(t.via, p, wire.OpData, t.closeControl(append(binary.AppendUvarint(nil, p.taken), chunk...)))
}

func (ls *Links) unwrapChunk(p *pair, sealed string) {
	t := p.tunnel
	if t.seal == nil {
		return // it is of an earlier tunnel
	}
	plain, ok := t.openControl(sealed)
	taken, size := binary.Uvarint(plain)
	if !ok || size <= 0 || taken < t.acknowledged || taken-t.acknowledged > uint64(len(t.inFlight)) {
		ls.st.Drop(stats.Forged)
		return
	}
	if p.pipe == nil {
		ls.begin(p)
	}
	for ; t.acknowledged < taken; t.acknowledged++ {
		t.flying -= len(t.inFlight[0])
		t.inFlight[0], t.inFlight = nil, t.inFlight[1:]
	}
	chunk := plain[size:]
	if len(chunk) == 0 {
		return
	}
	p.taken++
	if t.ackAt == 0 {
		t.ackAt = ls.st.Now.Local + ackDelay
		ls.st.WakeBy(t.ackAt, "links: acknowledge in a tunnel")
	}
	ls.receiveChunk(p, chunk)
}

func (ls *Links) wrapDatagram(p *pair, datagram []byte, rtt time.Duration) bool {
	frame := wire.AppendCarried(nil, &wire.Carried{Onward: true, Peer: p.info.ID, Body: p.tunnel.closeDatagram(datagram)})
	return ls.isDirect(p.tunnel.via) && ls.emit(ls.pairs.Get(p.tunnel.via), frame, stats.Traffic{Carried: uint64(len(frame))}, rtt)
}

// unwrapDatagram takes a frame that a neighbour has carried to this node.
func (ls *Links) unwrapDatagram(via peer.ID, m *wire.Carried) {
	p := ls.pairs.Get(m.Peer)
	if !p.tunnelsThrough(via) || p.pipe == nil {
		return
	}
	switch frames, err := p.tunnel.openDatagram(m.Body); {
	case errors.Is(err, errRepeated):
		ls.st.Drop(stats.Stale)
	case err != nil:
		ls.st.Drop(stats.Forged)
	case len(frames) > 0:
		ls.receiveDatagram(p, &state.DatagramReceived{From: p.peer, Frames: frames})
	}
}

// resume moves a tunnel's traffic to the direct link that has just opened.
// Nothing reliable is lost or repeated, and the rest of the node sees no
// change. The carrier isn't told, lest its news get to the far end first.
func (ls *Links) resume(p *pair) {
	t := p.tunnel
	resume := wire.Append(nil, &wire.Resume{From: t.acknowledged})
	p.setQueue(slices.Concat([][]byte{resume}, t.inFlight, p.queue), len(resume)+t.flying+p.queued)
	// Bytes count afresh from the Resume, in place of those that were delivered.
	shift := func(end int) int {
		if end <= p.handed-t.flying {
			return 0
		}
		return end - (p.handed - t.flying) + len(resume)
	}
	p.messagesEnd, p.recordsEnd = shift(p.messagesEnd), shift(p.recordsEnd)
	p.handed, p.delivered = 0, 0
	p.tunnel = nil
	p.peer.Direct = true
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
		ls.close(p, state.Broken)
	}
	return true
}
