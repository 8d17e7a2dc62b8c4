package match

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// maxWaiting limits a viewer's commands that have yet to be obeyed.
const maxWaiting = 256

// Host runs a game for the members of a zone that ask it to.
type Host[A State, C comparable, T State] struct {
	timing
	topics
	rules   Rules[A, C, T]
	session *mesh.Session
	game    Game[A, C, T]

	now, shownAt, measuredAt tick
	viewers                  []*viewer[A, C] // as many as the zone's capacity
}

type viewer[A State, C comparable] struct {
	id peer.ID
	// reach is its measured latency, up to the longest backdate. Both are in ticks.
	reach, mostViewLag int

	// heard is the tick of its newest packet, but for any that ran too far ahead, and heardAt when that came.
	heard, heardAt tick
	// echo and due are as in a receipt.
	echo, due tick
	waiting   []order[C]
	// caughtUpAt is the last tick in which no command had to wait for a tick of its own.
	caughtUpAt tick
	// held is its last command, and steered the avatar which has that.
	held    C
	steered *Avatar[A, C]

	sent  ring
	acked tick
	// showFrom is the first tick in which its link has room for another snapshot.
	showFrom  tick
	notice    string
	hasNotice bool
}

// NewHost returns the host's side. The session must be a member of the zone. A match ends with its host.
func NewHost[A State, C comparable, T State](s *mesh.Session, r Rules[A, C, T], g Game[A, C, T]) (*Host[A, C, T], error) {
	if err := r.check(s); err != nil {
		return nil, err
	}
	return &Host[A, C, T]{timing: r.timing(), topics: topicsOf(s, r.Zone), rules: r, session: s, game: g}, nil
}

// Update takes the events of the session's Update, in every frame. It ticks the game as often as is due, and sends the snapshots.
//
// An error says that something of the game's couldn't be encoded or is over a limit. That is left out, and the match goes on.
func (h *Host[A, C, T]) Update(events []mesh.Event) error {
	roomTime := h.session.Now()
	if roomTime.IsZero() {
		return nil
	}
	present := h.tickAt(time.Duration(roomTime.UnixNano()))
	if h.now == 0 {
		h.now = present - 1
	}
	h.now = max(h.now, present-h.maxCatchUp())
	for _, event := range events {
		if m, isMessage := event.(mesh.Message); isMessage {
			h.receive(m)
		}
	}
	h.dropLeavers()
	h.measure()
	for ; h.now < present; h.now++ {
		for _, v := range h.viewers {
			h.obey(v)
		}
		h.game.Tick()
	}
	return h.showIfDue()
}

func (h *Host[A, C, T]) viewer(id peer.ID) *viewer[A, C] {
	if i := slices.IndexFunc(h.viewers, func(v *viewer[A, C]) bool { return v.id == id }); i >= 0 {
		return h.viewers[i]
	}
	return nil
}

func (h *Host[A, C, T]) dropLeavers() {
	h.viewers = slices.DeleteFunc(h.viewers, func(v *viewer[A, C]) bool {
		hasLeft := !isMember(h.session, h.rules.Zone, v.id)
		if hasLeft {
			h.game.Leave(v.id)
		}
		return hasLeft
	})
}

func (h *Host[A, C, T]) measure() {
	if h.now-h.measuredAt < h.second/2 {
		return
	}
	h.measuredAt = h.now
	for _, link := range h.session.Stats().Links {
		if v := h.viewer(link.Peer.ID); v != nil {
			h.setRoundTrip(v, link.RTT, link.Jitter)
		}
	}
}

func (h *Host[A, C, T]) setRoundTrip(v *viewer[A, C], rtt, jitter time.Duration) {
	v.reach = min(int(h.tickAt((rtt+h.tickLength)/2)), h.maxBackdate)
	// Besides the network there is the playback's delay, a command's wait for its packet, and a frame and a tick at each end.
	const frames = 50 * time.Millisecond
	most := h.tickAt(rtt+2*jitter+h.delay()+frames) + h.commandEvery + 2 - tick(v.reach)
	v.mostViewLag = int(min(most, h.second/2))
}

func (h *Host[A, C, T]) receive(m mesh.Message) {
	v := h.viewer(m.From.ID)
	if v == nil && m.Topic == h.commandTopic && isMember(h.session, h.rules.Zone, m.From.ID) {
		// Commands from before it was a viewer are too old to mean anything.
		v = &viewer[A, C]{id: m.From.ID, heard: h.now - h.maxLead()}
		h.setRoundTrip(v, 0, 0)
		h.viewers = append(h.viewers, v)
		h.game.Join(m.From)
	}
	switch {
	case v == nil:
	case m.Topic == h.commandTopic && len(m.Data) == 0:
		v.hasNotice, v.acked = false, 0 // it starts anew
	case m.Topic == h.noticeTopic && len(m.Data) == 0:
		v.hasNotice = false
	case m.Topic == h.commandTopic:
		if p, isSound := readPacket[C](m.Data, h.now); isSound {
			h.takePacket(v, p)
		}
	}
}

func (h *Host[A, C, T]) takePacket(v *viewer[A, C], p packet[C]) {
	v.echo, v.due = p.sent, h.now+1-tick(v.reach)
	if p.sent <= v.heard || p.sent > h.now+h.maxLead() {
		return
	}
	for _, o := range p.orders {
		if o.number > v.heard && len(v.waiting) < maxWaiting {
			v.waiting = append(v.waiting, o)
			v.heard = o.number
		}
	}
	v.heard, v.heardAt, v.acked = p.sent, h.now, p.acked
	if a := h.game.Avatar(v.id); a != nil {
		a.lag = min(max(int(h.now+1-p.sent), 0), v.reach)
		a.viewLag = min(int(p.viewLag), v.mostViewLag)
	}
}

// obey gives an avatar the commands that are due by the next tick.
func (h *Host[A, C, T]) obey(v *viewer[A, C]) {
	a := h.game.Avatar(v.id)
	if h.rules.RepeatCommand {
		h.keepHeld(v, a)
	}
	// A command in every tick would stay as late for ever as one hitch has made it.
	mustCatchUp := h.now-v.caughtUpAt > h.second
	for len(v.waiting) > 0 && v.waiting[0].number <= h.now+1 {
		o := v.waiting[0]
		hasTick := a == nil || a.Command(o.command, min(int(h.now+1-o.number), v.reach))
		if !hasTick && !h.rules.RepeatCommand && !mustCatchUp {
			return
		}
		if !hasTick && h.rules.RepeatCommand {
			// Late commands that are held would never catch up, so the newest stands for them all.
			a.frame(a.fixed).command = o.command
		}
		v.held, v.waiting = o.command, v.waiting[1:]
	}
	v.caughtUpAt = h.now
}

// keepHeld carries a held command over to a new avatar, and lets go of it for a player who has fallen silent.
func (h *Host[A, C, T]) keepHeld(v *viewer[A, C], a *Avatar[A, C]) {
	var none C
	mustLetGo := v.held != none && h.now-v.heardAt > h.second/2 && len(v.waiting) == 0
	if mustLetGo {
		v.held = none
	}
	if a != nil && (mustLetGo || a != v.steered) {
		a.Command(v.held, 0)
	}
	v.steered = a
}
