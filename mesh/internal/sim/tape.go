package sim

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

// Tape is all that a peer's session has been given. A node is a pure state machine,
// so another that is given the same does the same work.
type Tape struct {
	settings session.Settings
	seed     [32]byte
	beganAt  time.Duration // local time
	// turns and unacknowledged, which holds the driver's answers, are those yet to be played.
	turns          []turn
	unacknowledged []int
	sent           checksum // by the recorded session

	playing *session.Session
	driver  tapeDriver
}

// turn is a frame of the game, or else news for the node, which may be nil.
type turn struct {
	at, local time.Duration
	isFrame   bool
	news      func(*node.Node)
	// sentBefore is what the recorded session had sent by then.
	sentBefore checksum
}

type checksum uint32

func (c *checksum) add(data []byte) { *c = checksum(crc32.Update(uint32(*c), castagnoli, data)) }

// Record starts a tape. The peer must not have had a turn.
func (p *Peer) Record() *Tape {
	p.tape = &Tape{settings: *p.Session.Settings(), seed: p.seed, beganAt: p.Now()}
	return p.tape
}

func (p *Peer) recordTurn(t turn) {
	if p.tape != nil {
		t.at, t.local, t.sentBefore = p.sim.now, p.Now(), p.tape.sent
		p.tape.turns = append(p.tape.turns, t)
	}
}

func (p *Peer) recordSent(data []byte) {
	if p.tape != nil {
		p.tape.sent.add(data)
	}
}

// Load makes the session that the tape is played to.
func (t *Tape) Load() (_ *session.Session, err error) {
	t.driver = tapeDriver{tape: t, now: t.beganAt}
	t.playing, err = session.New(t.settings, t.seed, &t.driver, nil)
	return t.playing, err
}

// PlayUntil goes on to a time of the simulation, for as long as the session sends what the recorded one did.
func (t *Tape) PlayUntil(end time.Duration, frame func()) error {
	for ; len(t.turns) > 0 && t.turns[0].at <= end; t.turns = t.turns[1:] {
		next := &t.turns[0]
		if t.driver.sent != next.sentBefore {
			return fmt.Errorf("by %v the replay had sent something that the recorded peer hadn't", next.at)
		}
		t.driver.now = next.local
		if next.isFrame {
			frame()
		} else {
			_ = t.playing.Turn(next.news) // one that has failed sends nothing more, which shows
		}
	}
	return nil
}

// tapeDriver answers from a tape, and connects to nothing.
type tapeDriver struct {
	tape *Tape
	now  time.Duration
	sent checksum
}

func (d *tapeDriver) Now() time.Duration { return d.now }

func (d *tapeDriver) Unacknowledged(state.Link) (bytes int) {
	if answers := d.tape.unacknowledged; len(answers) > 0 {
		bytes, d.tape.unacknowledged = answers[0], answers[1:]
	}
	return bytes
}

func (d *tapeDriver) SendControl(_ state.Link, chunk []byte) { d.sent.add(chunk) }

func (d *tapeDriver) SendMotion(_ state.Link, datagram []byte, _ time.Duration) bool {
	d.sent.add(datagram)
	return true
}

// Whatever came of these is on the tape.

func (*tapeDriver) Dial(state.Link, peer.ID)                                 {}
func (*tapeDriver) Accept(state.Link, peer.ID, string)                       {}
func (*tapeDriver) Restart(state.Link, string)                               {}
func (*tapeDriver) Complete(state.Link, string)                              {}
func (*tapeDriver) AddCandidate(state.Link, string)                          {}
func (*tapeDriver) Close(state.Link)                                         {}
func (*tapeDriver) Signal(*signaling.Message)                                {}
func (*tapeDriver) Reconnect()                                               {}
func (*tapeDriver) WakeAt(time.Duration)                                     {}
func (*tapeDriver) Describe(*stats.Session, []state.Link)                    {}
func (*tapeDriver) SetNetwork(netem.Conditions)                              {}
func (*tapeDriver) Go(time.Duration, func(context.Context) func(*node.Node)) {}
func (*tapeDriver) Shutdown(<-chan struct{}, func())                         {}
func (*tapeDriver) Suspended() time.Duration                                 { return 0 }
func (*tapeDriver) Insist(func(context.Context) error) error                 { return nil }

func (*tapeDriver) Succeed(session.Settings) (*session.Session, error) {
	return nil, errors.New("a tape ends with its level")
}
