package motionsync

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// EndFrame sends the frame's moves without waiting for more.
func (s *Sync) EndFrame() {
	if s.moved {
		s.Flush()
	}
}

// Flush sends every sample and beat that is due.
func (s *Sync) Flush() {
	s.Alarm.Clear()
	s.moved = false
	if s.flows.Len() == 0 {
		return
	}
	now, occupied := s.st.Now.Local, s.st.Occupied
	s.share()
	player, ceiling := s.player.current(now), s.ceiling(occupied)
	s.need.observe(now, &player, &s.relaxed[1], ceiling)
	s.choosePolicies(ceiling)
	for _, f := range s.flows.Values() {
		out, policy := s.begin(f), f.policy
		rate := s.rate(f, policy, f.pace, f.pace.Interval(ceiling))
		subject := f.sender.Next(now, s.subjectFor(f, player))
		if f.sees && f.sender.Due(now, &subject, policy, rate) {
			// A player's sample has no use for a tag, and carries the digest there.
			out.addSample(&subject, address{zone: occupied, tag: out.digest()}, f.pace, false)
			f.sender.Sent(now, &subject, policy, rate)
			f.beatAt = now
		} else if f.owesBeat(now) {
			out.addBeat()
			f.beatAt = now
		}
		if len(f.views) > 0 {
			s.addMovers(&out)
		}
		out.send()
		s.Alarm.WakeBy(f.beatAt+beatInterval, "motionsync: heartbeat")
	}
	s.Alarm.WakeBy(now+tick, "motionsync: tick")
}

// choosePolicies is a loop of its own for speed. Drawing a frame evicts the links from the processor's
// caches, and only in a loop this short does it fetch them side by side.
func (s *Sync) choosePolicies(ceiling time.Duration) {
	for _, f := range s.flows.Values() {
		f.policy = s.policy(f.Peer, ceiling)
	}
}

func (f *flow) owesBeat(now time.Duration) bool {
	isWatched := f.NeedsHeartbeat && now-f.lastSentAt >= watchedBeatInterval
	return now-f.beatAt >= beatInterval || isWatched || f.shunChanged || f.owesTally(now)
}

// isShunned reports whether the peer must be told that this node no longer counts
// on it. A host that was replaced while it was silent learns that from the first
// datagram, before it can take that for a sign of its majority.
func (f *flow) isShunned() bool { return f.Outdated && f.KnowsStanding() }

// thriftyAnswerGap is how long any datagram stands for an answer on a full line.
// Members ping a late host up to 20 times a second, and the answers would make it later.
const thriftyAnswerGap = 250 * time.Millisecond

// answerPing sends a beat out of turn. The idle refresh keeps its own time, since
// it is what shows a player at rest.
func (s *Sync) answerPing(f *flow) {
	isLineFull := s.st.Upload.IsLineLimited || s.st.Upload.IsFlooded
	if isLineFull && s.st.Now.Local < f.lastSentAt+thriftyAnswerGap {
		return
	}
	out := s.begin(f)
	out.addBeat()
	out.send()
}

// feedbackSize is that of the frames that go wherever a datagram does.
const feedbackSize = wire.ReportSize + wire.TallySize + wire.PollSize

// outgoing packs frames for one link into datagrams. All frames of a datagram
// carry the same sequence number.
type outgoing struct {
	st       *state.State
	flow     *flow
	sent     uint16              // datagrams so far
	datagram *state.SendDatagram // nil until there is a frame
}

func (s *Sync) begin(f *flow) outgoing { return outgoing{st: s.st, flow: f} }

func (out *outgoing) seq() uint16 { return out.flow.NextSeq + out.sent }

func (out *outgoing) isEmpty() bool { return out.datagram == nil || len(out.datagram.Frames) == 0 }

func (out *outgoing) digest() uint16 { return out.st.Digest(out.flow.Peer, out.seq()) }

// withRoom returns a datagram that has room for a frame, and then for the feedback.
func (out *outgoing) withRoom(size int) *state.SendDatagram {
	if !out.isEmpty() && len(out.datagram.Frames)+size+feedbackSize > wire.MaxFrames {
		out.send()
	}
	if out.datagram == nil {
		out.datagram = out.st.NewDatagram(out.flow.Peer)
		out.flow.shunning, out.flow.shunChanged = out.flow.isShunned(), false
		if out.flow.shunning {
			out.datagram.Frames = wire.AppendShun(out.datagram.Frames)
		}
	}
	return out.datagram
}

func (out *outgoing) addSample(subject *sampling.Subject, at address, pace sampling.Pace, isEntity bool) {
	d := out.withRoom(sampleSize(at.key, subject.Parent))
	sample := sampleOf(subject, at, out.st.Now.Room)
	sample.Entity, sample.Pace, sample.Seq = isEntity, pace, out.seq()
	frames, err := appendSample(d.Frames, at.key, &sample)
	if err != nil {
		out.st.Drop(stats.InvalidMotion)
	}
	d.Payload.Motion += uint64(len(frames) - len(d.Frames))
	d.Frames = frames
}

func sampleOf(subject *sampling.Subject, at address, room time.Duration) sampling.Sample {
	return sampling.Sample{
		State:     subject.State,
		Parent:    subject.Parent,
		Teleports: subject.Teleports,
		Zone:      uint16(at.zone),
		Tag:       at.tag,
		Time:      room.Round(time.Millisecond),
	}
}

// sampleSize returns the most that a sample takes, with the frames ahead of it.
func sampleSize(key wire.PortableKey, parent string) int {
	size := sampling.SampleSize
	if key != 0 {
		size += wire.PortableSize
	}
	if parent != "" {
		size += wire.RiderSize + len(parent)
	}
	return size
}

// appendSample appends nothing if it fails.
func appendSample(frames []byte, key wire.PortableKey, sample *sampling.Sample) ([]byte, error) {
	longer := frames
	if key != 0 {
		longer = wire.AppendPortable(longer, key)
	}
	if sample.Parent != "" {
		longer = wire.AppendRider(longer, sample.Parent)
	}
	longer, err := sample.Append(longer)
	if err != nil {
		return frames, err
	}
	return longer, nil
}

func (out *outgoing) addBeat() {
	d := out.withRoom(wire.BeatSize)
	d.Frames = wire.AppendBeat(d.Frames, wire.Beat{Seq: out.seq(), Digest: out.digest()})
}

func (out *outgoing) send() {
	if out.isEmpty() {
		return
	}
	d, now := out.datagram, out.st.Now.Local
	d.Frames = out.flow.appendFeedback(d.Frames, now)
	if len(out.flow.views) > 0 {
		out.flow.meter.Spend(out.flow.allowance, now, out.flow.datagramCost(len(d.Frames)))
	}
	d.Payload.Control = uint64(len(d.Frames)) - d.Payload.Motion
	d.Numbered, d.Seq = true, out.seq()
	out.flow.sentAt[out.seq()%timedDatagrams] = now
	out.flow.lastSentAt = now
	out.st.Post(d)
	out.datagram = nil
	out.sent++
}
