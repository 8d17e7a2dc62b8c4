package sim

import (
	"context"
	"errors"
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
	turns    []turn
	// unacknowledged holds the driver's answers, in order.
	unacknowledged []int
	sent           checksum
}

// turn is a frame of the game, or else news for the node, which may be nil.
type turn struct {
	at, local time.Duration
	isFrame   bool
	news      func(*node.Node)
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
		t.at, t.local = p.sim.now, p.Now()
		p.tape.turns = append(p.tape.turns, t)
	}
}

func (p *Peer) recordSent(data []byte) {
	if p.tape != nil {
		p.tape.sent.add(data)
	}
}

// Playback gives a new session its turns from a tape.
type Playback struct {
	Session *session.Session
	tape    *Tape
	turns   []turn // those to come
	driver  *tapeDriver
}

// Load returns a playback at the start of the tape.
func (t *Tape) Load() (*Playback, error) {
	driver := &tapeDriver{now: t.beganAt, unacknowledged: t.unacknowledged}
	s, err := session.New(t.settings, t.seed, driver, nil)
	return &Playback{Session: s, tape: t, turns: t.turns, driver: driver}, err
}

// PlayUntil goes on to a time of the simulation.
func (b *Playback) PlayUntil(end time.Duration, frame func()) {
	for ; len(b.turns) > 0 && b.turns[0].at <= end; b.turns = b.turns[1:] {
		t := &b.turns[0]
		b.driver.now = t.local
		if t.isFrame {
			frame()
		} else {
			_ = b.Session.Turn(t.news) // one that has failed sends nothing more, which Err shows
		}
	}
}

// Err reports whether the session has sent anything but what the recorded one did.
func (b *Playback) Err() error {
	if b.driver.sent != b.tape.sent {
		return errors.New("a replayed peer didn't send what the recorded one had")
	}
	return nil
}

// tapeDriver answers from a tape, and connects to nothing.
type tapeDriver struct {
	now            time.Duration
	unacknowledged []int
	sent           checksum
}

func (d *tapeDriver) Now() time.Duration { return d.now }

func (d *tapeDriver) Unacknowledged(state.Link) (bytes int) {
	if len(d.unacknowledged) > 0 {
		bytes, d.unacknowledged = d.unacknowledged[0], d.unacknowledged[1:]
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
