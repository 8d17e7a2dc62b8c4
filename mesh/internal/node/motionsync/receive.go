package motionsync

import (
	"cmp"
	"errors"
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// farFuture is how far ahead of room time a sample may claim to be. Tracks
	// need no common clock, so this only weeds out nonsense.
	farFuture = time.Hour
	// outOfSight is the gap in a player's samples after which the next one starts
	// afresh, and isn't glided to.
	outOfSight = 8 * time.Second
)

// incoming is a datagram that is being read.
type incoming struct {
	*flow
	numbered  bool // a frame has shown the datagram's number
	order     order
	hasReport bool
	reportSeq uint16
	pinged    bool
	shuns     bool
	prefix
}

// prefix is what the frames ahead of a sample have said of it.
type prefix struct {
	key    wire.PortableKey
	parent string
}

func (p *prefix) take(frame *wire.Frame) {
	if frame.Kind == wire.FramePortable {
		p.key = frame.Key
	}
	if frame.Kind == wire.FrameRider {
		p.parent = frame.Parent
	}
}

// sample returns the one that has come after them, and forgets them.
func (p *prefix) sample(frame *wire.Frame, from *state.Peer, now time.Duration) received {
	r := received{Sample: frame.Sample, key: p.key, from: from, at: now}
	r.Parent, *p = p.parent, prefix{}
	return r
}

// receive decodes a datagram. The frames before a bad one count.
func (s *Sync) receive(f *flow, frames []byte) {
	in := incoming{flow: f}
	for len(frames) > 0 {
		rest, err := s.frame.Next(frames, s.st.Now.Room)
		size := uint64(len(frames) - len(rest))
		frames = rest
		if err == nil {
			s.take(&in, &s.frame)
			count(&f.DatagramPayload, s.frame.Kind, size)
			continue
		}
		f.DatagramPayload.Control += size
		s.st.Drop(wire.Rejection(err))
		if !errors.Is(err, wire.ErrUnknown) {
			break
		}
	}
	if in.order == newest {
		s.confirm(f, in.shuns)
	}
	if in.pinged {
		s.answerPing(f)
	}
}

func (s *Sync) confirm(f *flow, shuns bool) {
	if shuns != f.Shuns {
		f.Shuns = shuns
		s.st.ReviewNow()
	}
	if now := s.st.Now.Local; !shuns && now >= f.staleUntil {
		f.ConfirmedAt = now
	}
}

func count(t *stats.Traffic, kind wire.FrameKind, size uint64) {
	switch kind {
	case wire.FrameSample, wire.FramePortable, wire.FrameRider:
		t.Motion += size
	case wire.FrameGame:
		t.Game += size
	case wire.FrameCarried:
		t.Carried += size
	default:
		t.Control += size
	}
}

func (s *Sync) take(in *incoming, frame *wire.Frame) {
	switch frame.Kind {
	case wire.FrameSample:
		s.takeSample(in, in.sample(frame, in.Peer, s.st.Now.Local))
	case wire.FramePortable, wire.FrameRider:
		in.take(frame)
	case wire.FrameBeat:
		if s.isNew(in, frame.Beat.Seq) && in.order == newest {
			s.compare(in.Peer, frame.Beat.Seq, frame.Beat.Digest)
		}
	case wire.FrameReport:
		if in.order == newest {
			in.hasReport, in.reportSeq = true, frame.Report.Seq
			in.reported(s.st.Now.Local, frame.Report)
		}
	case wire.FrameTally:
		if in.hasReport {
			in.tallied(tally{seq: in.reportSeq, received: frame.Tally, at: s.st.Now.Local})
		}
	case wire.FramePoll:
		in.tallyBy = cmp.Or(in.tallyBy, s.st.Now.Local+tallyDelay)
	case wire.FramePing:
		in.pinged = true
	case wire.FrameShun:
		in.shuns = true
	case wire.FrameGame:
		s.st.Post(state.MessageReceived{From: in.Info, Game: frame.Game})
	case wire.FrameCarried:
		if in.Direct {
			s.st.Post(state.CarriedFrameReceived{From: in.ID, Carried: frame.Carried})
		} else {
			s.st.Drop(stats.Forged) // tunnels never nest
		}
	}
}

// isNew reports whether a frame's datagram hasn't come before. It counts a frame
// that fails as dropped.
func (s *Sync) isNew(in *incoming, seq uint16) bool {
	if !in.numbered {
		in.numbered = true
		in.order = in.accept(s.st.Now.Local, seq)
	}
	if in.order == repeated {
		s.st.Drop(stats.Stale)
	}
	return in.order != repeated
}

func (s *Sync) takeSample(in *incoming, r received) {
	switch sample := &r.Sample; {
	case s.st.World.Zone(zone.Index(sample.Zone)).Name == "" || !sample.Entity && sample.Parent == sampling.Avatar:
		s.st.Drop(stats.Malformed)
	case sample.Time-s.st.Now.Room > farFuture:
		s.st.Drop(stats.FarFuture)
	case !s.isNew(in, sample.Seq):
	case sample.Entity:
		s.trackMover(&r)
	default:
		s.trackPlayer(in.flow, sample)
		if in.order == newest {
			s.compare(in.Peer, sample.Seq, sample.Tag)
		}
	}
}

// trackPlayer keeps a sample even if the sender's presence, which it may have
// overtaken, doesn't yet put the sender in sight.
func (s *Sync) trackPlayer(f *flow, sample *sampling.Sample) {
	now := s.st.Now.Local
	if now-f.sampledAt > outOfSight {
		f.Track = sampling.Track{}
	}
	ceiling := s.ceiling(zone.Index(sample.Zone))
	if !f.Track.Add(now, sample, s.policy(f.Peer, ceiling), ceiling) {
		s.st.Drop(stats.Stale)
		return
	}
	f.sampledAt = now
	s.noteLatest(f)
}

// compare takes a peer's digest of the zones that it has in common with this node.
func (s *Sync) compare(p *state.Peer, salt, digest uint16) {
	if s.st.Digest(p, salt) == digest {
		p.DigestDiffersAt = 0
		return
	}
	p.DigestDiffersAt = cmp.Or(p.DigestDiffersAt, s.st.Now.Local)
	s.st.Post(state.DigestDiffered{Peer: p})
}
