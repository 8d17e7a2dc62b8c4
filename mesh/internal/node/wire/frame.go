package wire

import (
	"cmp"
	"encoding/binary"
	"math"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// FrameKind tells the frames of a datagram apart.
type FrameKind uint8

// The kinds. Each but FrameSample is its frame's first byte. A first byte of
// 32 or more starts a 32-byte sample; one from 4 to 31 is followed by a u16
// length. So a receiver can step over the kinds that it doesn't know.
const (
	FrameSample   FrameKind = iota
	FrameBeat               // u16 Seq, u16 Digest
	FramePing               // nothing; it asks for a beat at once
	FrameReport             // u16 Seq, u16 Held, u8 (Lossy in the top bit, Loss in 127ths)
	FrameGame               // u16 length, name Topic, bytes Data
	FrameCarried            // u16 length, flags Onward, peer Peer, and the rest is Body
	FrameShun               // u16 length 0; the sender has suspected the receiver, and awaits its presence
	FramePoll               // u16 length 0; it asks for a report and a tally soon
	FrameTally              // u16 length 2, u16 datagrams received so far; it follows a report
	FramePortable           // u16 length 6, u48 key; the next sample is of that portable, and its Tag is the Turn
	FrameRider              // u16 length, text parent; the next sample is in the frame of that entity, or if it is empty, of the sender's avatar

	firstSample = 32
)

// The sizes of the fixed frames, other than a sample.
const (
	BeatSize     = 5
	ReportSize   = 6
	ShunSize     = 3
	PollSize     = 3
	TallySize    = 5
	PortableSize = 9
	RiderSize    = 4 // and the name of the parent
)

// Frame is one item of a datagram. Kind says which field is set.
type Frame struct {
	Kind    FrameKind
	Sample  sampling.Sample
	Beat    Beat
	Report  Report
	Tally   uint16
	Game    Game
	Carried Carried
	Key     PortableKey
	Parent  string
}

// Beat stands in for the sender's own sample when it has none to send.
type Beat struct{ Seq, Digest uint16 }

// Report tells a sender how its datagrams are arriving. It rides on one that
// is going out anyway, so that measuring a link costs no packets.
type Report struct {
	// Seq is the newest number received, and Held how long ago that was.
	Seq  uint16
	Held time.Duration
	Loss float64
	// Lossy asks for samples at the ceiling.
	Lossy bool
}

// AppendBeat appends a beat.
func AppendBeat(b []byte, m Beat) []byte {
	w := writer(append(b, byte(FrameBeat)))
	w.u16(m.Seq)
	w.u16(m.Digest)
	return w
}

// AppendPing appends a ping.
func AppendPing(b []byte) []byte { return append(b, byte(FramePing)) }

// AppendShun appends a shun. It must come ahead of the frames that carry a number.
func AppendShun(b []byte) []byte { return append(b, byte(FrameShun), 0, 0) }

// AppendPoll appends a poll.
func AppendPoll(b []byte) []byte { return append(b, byte(FramePoll), 0, 0) }

// AppendTally appends a tally.
func AppendTally(b []byte, received uint16) []byte {
	return binary.BigEndian.AppendUint16(append(b, byte(FrameTally), 0, 2), received)
}

// AppendPortable appends the frame that goes ahead of a portable's sample.
func AppendPortable(b []byte, key PortableKey) []byte {
	w := writer(append(b, byte(FramePortable), 0, 6))
	w.u16(uint16(key >> 32))
	w.u32(uint32(key))
	return w
}

// AppendRider appends the frame that goes ahead of a rider's sample.
func AppendRider(b []byte, parent string) []byte {
	if parent == sampling.Avatar {
		parent = ""
	}
	w := writer(append(b, byte(FrameRider), 0, 0))
	w.bytes(parent)
	return sized(w, len(b))
}

// AppendReport appends a report.
func AppendReport(b []byte, m Report) []byte {
	w := writer(append(b, byte(FrameReport)))
	w.u16(m.Seq)
	w.u16(uint16(min(m.Held.Milliseconds(), math.MaxUint16)))
	loss := uint8(math.Round(m.Loss * 127))
	if m.Lossy {
		loss |= 128
	}
	w.u8(loss)
	return w
}

// AppendGame appends an unreliable message of the game's.
func AppendGame(b []byte, m *Game) []byte {
	w := writer(append(b, byte(FrameGame), 0, 0))
	m.write(&w)
	return sized(w, len(b))
}

// AppendCarried appends a datagram of a tunnel.
func AppendCarried(b []byte, m *Carried) []byte {
	w := writer(append(b, byte(FrameCarried), 0, 0))
	w.flags(m.Onward)
	w.peer(m.Peer)
	return sized(append(w, m.Body...), len(b))
}

// sized fills in the length of the frame that runs from start to the end of b.
func sized(b []byte, start int) []byte {
	binary.BigEndian.PutUint16(b[start+1:], uint16(len(b)-start-3))
	return b
}

// Next decodes the first frame of b into f and returns the bytes after it. The
// room time places a sample's. After ErrUnknown the rest is still good.
func (f *Frame) Next(b []byte, room time.Duration) (rest []byte, err error) {
	if len(b) > 0 && b[0] >= firstSample {
		if len(b) < sampling.SampleSize {
			return nil, ErrMalformed
		}
		f.Kind = FrameSample
		if f.Sample.Decode(b, room) != nil {
			err = ErrUnknown
		}
		return b[sampling.SampleSize:], err
	}
	r := reader{rest: b}
	switch f.Kind = FrameKind(r.u8()); f.Kind {
	case FrameSample:
		r.fail(ErrMalformed)
	case FramePing:
	case FrameBeat:
		f.Beat = Beat{r.u16(), r.u16()}
	case FrameReport:
		seq, held, loss := r.u16(), r.u16(), r.u8()
		f.Report = Report{seq, time.Duration(held) * time.Millisecond, float64(loss&127) / 127, loss >= 128}
	default:
		size := int(r.u16())
		if r.err != nil || size > len(r.rest) {
			return nil, ErrMalformed
		}
		body := reader{rest: r.take(size)}
		switch f.Kind {
		case FrameGame:
			f.Game = Game{body.name(), body.bytes(MaxUnreliable)}
		case FrameCarried:
			body.flags(&f.Carried.Onward)
			f.Carried.Peer = body.peer()
			f.Carried.Body = string(body.rest)
		case FrameTally:
			f.Tally = body.u16()
		case FramePortable:
			f.Key = PortableKey(body.u16())<<32 | PortableKey(body.u32())
		case FrameRider:
			f.Parent = cmp.Or(body.text(peer.MaxName), sampling.Avatar)
		case FrameShun, FramePoll:
		default:
			return r.rest, ErrUnknown
		}
		if body.err != nil {
			r.fail(body.err)
		}
	}
	return r.rest, r.err
}
