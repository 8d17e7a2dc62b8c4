package match

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

const (
	// hostTimeout is how long a host may be silent before it counts as lost.
	hostTimeout = 8 * time.Second
	// heartbeat is the time between packets that only acknowledge snapshots, and between calls for a host.
	heartbeat = 100 * time.Millisecond
	// maxQueued limits the commands that wait for a tick of their own.
	maxQueued = 32
	// copies is how many packets a new command causes. After those it rides on the heartbeat until it is obeyed.
	copies = 3
)

// Client is a viewer's side of a match. A peer that is the [Host] can have one too.
type Client[A State, C comparable, T State] struct {
	timing
	topics
	rules       Rules[A, C, T]
	session     *mesh.Session
	isDedicated bool

	// host is the first that it heard from. No other ever takes its place.
	host peer.ID
	// These are room times.
	now, heardAt, calledAt time.Duration
	notice                 string

	// queued waits for ticks. If commands are held it has at most the next tick's, and held is the last that was given.
	queued  []given[C]
	held    given[C]
	viewLag tick
	// last is the newest order, and copiesLeft the packets that are yet to be sent for it.
	last       order[C]
	copiesLeft int
	sentAt     tick

	inbox      inbox
	pace       pace
	prediction prediction[A, C]
	playback   playback
}

// given is a command that has no tick yet.
type given[C comparable] struct {
	order[C]
	// shown is the room time that the player was looking at.
	shown time.Duration
}

// NewClient returns one that joins the match. The session is best a spectator's, so that it sends no position of its own.
func NewClient[A State, C comparable, T State](s *mesh.Session, r Rules[A, C, T]) (*Client[A, C, T], error) {
	if err := r.check(s); err != nil {
		return nil, err
	}
	t, w := r.timing(), s.World()
	return &Client[A, C, T]{
		timing:      t,
		topics:      topicsOf(s, r.Zone),
		rules:       r,
		session:     s,
		isDedicated: w.Zone(w.Index(r.Zone)).Dedicated,
		inbox:       inbox{timing: t},
		pace:        pace{timing: t},
		prediction:  prediction[A, C]{timing: t, step: r.Step, isHeld: r.RepeatCommand, snap: r.SnapDistance},
		playback:    playback{timing: t},
	}, nil
}

// Command gives the avatar a command. It fails if that can't be encoded.
//
// With RepeatCommand, this replaces the last from the next tick on. Otherwise it takes the next tick that has
// none, and fails if 32 are waiting. The zero command is then ignored, as is any while there is no avatar.
func (c *Client[A, C, T]) Command(command C) error {
	var none C
	if !c.rules.RepeatCommand && (command == none || !c.prediction.isSteering) {
		return nil
	}
	g, err := c.give(command)
	switch {
	case err != nil:
		return err
	case c.rules.RepeatCommand:
		return c.hold(g)
	case len(c.queued) == maxQueued:
		return errors.New("match: too many commands are waiting for a tick")
	}
	c.queued = append(c.queued, g)
	return nil
}

// give returns a command as the host will have it, since its encoding may round.
func (c *Client[A, C, T]) give(command C) (given[C], error) {
	encoded, err := encode(command, maxCommand)
	if err != nil {
		return given[C]{}, fmt.Errorf("match: %w", err)
	}
	command, isDecoded := decode[C](encoded)
	if !isDecoded {
		return given[C]{}, fmt.Errorf("match: a %T can't read its own encoding", command)
	}
	return given[C]{order[C]{command: command, encoded: encoded}, c.playback.shown}, nil
}

func (c *Client[A, C, T]) hold(g given[C]) (err error) {
	next := g
	if len(c.queued) > 0 && c.rules.Merge != nil {
		next, err = c.give(c.rules.Merge(c.queued[0].command, g.command))
	}
	if err == nil {
		c.queued = append(c.queued[:0], next)
		c.held = given[C]{order: g.order}
	}
	return err
}

// Update takes the events of the session's Update, in every frame.
func (c *Client[A, C, T]) Update(events []mesh.Event) {
	roomTime := c.session.Now()
	if roomTime.IsZero() {
		return
	}
	now := time.Duration(roomTime.UnixNano())
	c.prediction.ease(now - c.now)
	wasStalled, newest := c.now != 0 && now-c.now > time.Second, c.inbox.newest()
	c.now = now
	var before tick
	if newest != nil {
		before = newest.at
	}
	for _, event := range events {
		switch event := event.(type) {
		case mesh.Message:
			c.hear(event, wasStalled)
		case mesh.Resync:
			c.askForNotice()
		}
	}
	// Of several that have waited for this frame, only the newest says how late they come.
	if newest := c.inbox.newest(); newest != nil && newest.at != before {
		c.takeSnapshot(newest)
	}
	c.playback.advance(now)
	if c.inbox.newest() == nil {
		c.callHost()
		return
	}
	for range c.pace.due(c.tickAt(now)) {
		c.runTick(c.pace.next())
	}
	c.sendIfDue()
}

// callHost asks for the first snapshot. Whoever runs no match ignores that.
func (c *Client[A, C, T]) callHost() {
	if c.now-c.calledAt < heartbeat {
		return
	}
	c.calledAt = c.now
	targets := []mesh.Target{mesh.ToZone(c.rules.Zone), mesh.ToPeer(c.session.Self().ID)}
	if c.isDedicated {
		targets = []mesh.Target{mesh.ToHost(c.rules.Zone)}
	}
	for _, to := range targets {
		_ = c.session.SendUnreliable(to, c.commandTopic, nil) // it is sent again
	}
}

// hear drops the snapshots that have waited out a stall. Their ticks may be too old to tell from new ones.
func (c *Client[A, C, T]) hear(m mesh.Message, wasStalled bool) {
	isFromHost := m.From.ID == c.host
	mayBeHost := c.host.IsZero() && (!c.isDedicated || m.From.Role == peer.Dedicated)
	switch {
	case m.Topic == c.noticeTopic && isFromHost && len(m.Data) > 0:
		c.notice = string(m.Data[1:])
	case m.Topic != c.snapshotTopic:
	case isFromHost && wasStalled:
		c.heardAt = c.now
	case isFromHost:
		c.inbox.take(m.Data, c.tickAt(c.now))
	case mayBeHost && !wasStalled && c.inbox.take(m.Data, c.tickAt(c.now)):
		c.host = m.From.ID
		c.askForNotice()
	}
}

func (c *Client[A, C, T]) askForNotice() {
	_ = c.session.Send(mesh.ToPeer(c.host), c.noticeTopic, nil) // a new link brings it anyway
}

func (c *Client[A, C, T]) takeSnapshot(s *snapshot) {
	if !c.playback.hasStarted {
		c.pace.start(s.at, c.tickAt(c.now))
	}
	c.heardAt = c.now
	c.pace.learn(s.receipt())
	c.playback.arrived(s.at, c.now)
	c.prediction.reconcile(s, c.pace.now)
}

func (c *Client[A, C, T]) runTick(now tick) {
	next := c.held
	switch {
	case len(c.queued) > 0:
		next, c.queued = c.queued[0], c.queued[1:]
		c.viewLag = now - c.tickAt(next.shown+c.tickLength/2)
	case next.encoded == "":
		c.prediction.run(next.command)
		return
	}
	o := next.order
	o.number = now
	// A held command is given again now and then, since a host lets go of it during an outage.
	isStillInForce := c.rules.RepeatCommand && o.encoded == c.last.encoded && now-c.last.number < c.second/2
	if !isStillInForce {
		c.last, c.copiesLeft = o, copies
		c.prediction.note(o)
	}
	c.prediction.run(o.command)
}

// sendIfDue keeps packets few, since their headers cost many times what they carry.
func (c *Client[A, C, T]) sendIfDue() {
	interval := max(c.tickAt(heartbeat), c.commandEvery)
	if c.copiesLeft > 0 && len(c.prediction.unobeyed) > 0 {
		interval = c.commandEvery
	}
	now := c.pace.now
	if now-c.sentAt < interval {
		return
	}
	c.sentAt, c.copiesLeft = now, max(c.copiesLeft-1, 0)
	p := packet[C]{
		sent:    now,
		acked:   c.inbox.newest().at,
		viewLag: uint8(min(max(c.viewLag, 0), math.MaxUint8)),
		orders:  c.prediction.unobeyed,
	}
	if c.rules.RepeatCommand {
		p.orders = p.orders[max(len(p.orders)-maxHeldOrders, 0):]
	}
	p.fit()
	_ = c.session.SendUnreliable(mesh.ToPeer(c.host), c.commandTopic, p.append(nil)) // the link may be down
}

// Avatar returns the predicted one and where to draw it, if the viewer steers one.
func (c *Client[A, C, T]) Avatar() (state A, pos motion.Vec, isSteering bool) {
	if !c.prediction.isSteering {
		return state, pos, false
	}
	share := float64(c.now%c.tickLength) / float64(c.tickLength)
	return c.prediction.state, c.prediction.position(share), true
}

// Host returns who runs the match, or the zero ID before the first snapshot.
func (c *Client[A, C, T]) Host() peer.ID { return c.host }

// Status returns the game's, or "" before the first.
func (c *Client[A, C, T]) Status() string { return c.notice }

// HostLost reports whether the host has left, or been silent for 8 s. From here
// that looks the same as an outage of the viewer's own, which may end.
func (c *Client[A, C, T]) HostLost() bool {
	silence := c.now - c.heardAt
	hasLeft := silence > hostTimeout/4 && !isMember(c.session, c.rules.Zone, c.host)
	return c.heardAt != 0 && (silence > hostTimeout || hasLeft)
}

// Stats is how a client fares.
type Stats struct {
	// Corrections counts the snapshots that have proved a prediction wrong.
	Corrections int
	// SnapshotBytes is what the newest one took, and FullBytes what it would have without delta coding.
	SnapshotBytes, FullBytes int
}

// Stats returns the figures so far.
func (c *Client[A, C, T]) Stats() Stats {
	stats := Stats{Corrections: c.prediction.corrections, SnapshotBytes: c.inbox.coded}
	if s := c.inbox.newest(); s != nil {
		stats.FullBytes = len(appendDelta(nil, nil, s.items))
	}
	return stats
}
