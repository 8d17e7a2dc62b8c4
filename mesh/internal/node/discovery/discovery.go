// Package discovery is peer exchange. It stands in for the directory while the
// signaler is down: a node asks its neighbours whom they know in its zones. Like
// the directory's, their word only suggests whom to dial.
//
// It reaches one link beyond the node's own, which is enough for a player on
// foot: each new link is a new neighbour to ask.
package discovery

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/ordered"
	"github.com/zonemesh/zonemesh/mesh/internal/quota"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

const (
	// startAfter is how long the signaler may be gone before neighbours are asked.
	startAfter = time.Second
	// pollInterval is how often one neighbour, in turn, is asked about every zone.
	pollInterval = time.Second
	// introductionLife is how long an introduction is acted on.
	introductionLife = 10 * time.Second
)

// answerRate limits how often one neighbour's Seeks are answered.
var answerRate = quota.Rate{PerSecond: 8, Burst: 32, Overhead: 1}

// Discovery is what one node has asked and been told.
type Discovery struct {
	st *state.State

	downSince  time.Duration // zero while the signaler is up
	unlisted   []zone.Index
	asked      map[peer.ID]bool // about those
	polled     int              // which neighbour last was
	pollAt     time.Duration
	introduced ordered.Map[peer.ID, time.Duration] // until when
	answered   map[peer.ID]*quota.Meter
}

// New returns a Discovery that has heard nothing.
func New(st *state.State) *Discovery {
	return &Discovery{
		st:         st,
		asked:      map[peer.ID]bool{},
		introduced: ordered.New[peer.ID, time.Duration](peer.ID.Compare),
		answered:   map[peer.ID]*quota.Meter{},
	}
}

// Handle takes an event.
func (d *Discovery) Handle(e state.Event) {
	switch e := e.(type) {
	case state.Received:
		d.receive(e.From.ID, e.Message)
	case state.LinkClosed:
		delete(d.asked, e.Peer.ID)
		delete(d.answered, e.Peer.ID)
		d.introduced.Delete(e.Peer.ID)
	}
}

func (d *Discovery) receive(from peer.ID, m wire.Message) {
	switch m := m.(type) {
	case *wire.Seek:
		d.answer(from, m)
	case *wire.Introduce:
		if d.downSince == 0 {
			return // the directory knows better
		}
		for _, id := range m.Peers {
			d.introduce(id, from)
		}
	}
}

func (d *Discovery) answer(asker peer.ID, m *wire.Seek) {
	if d.answered[asker] == nil {
		d.answered[asker] = &quota.Meter{}
	}
	if !d.answered[asker].Take(answerRate, d.st.Now.Local, 0) {
		d.st.Drop(stats.Flood)
		return
	}
	var known []peer.ID
	for _, p := range d.neighbours() {
		if p.ID != asker && slices.ContainsFunc(m.Zones, p.IsMember) {
			known = append(known, p.ID)
		}
	}
	if len(known) > 0 {
		d.st.Send(asker, &wire.Introduce{Peers: known[:min(len(known), signaling.MaxMembers)]})
	}
}

func (d *Discovery) introduce(id, by peer.ID) {
	if id == d.st.Self.ID || id == by || id.IsZero() {
		return
	}
	if isNew := d.introduced.Get(id) == 0; isNew && d.introduced.Len() == signaling.MaxMembers {
		d.st.Drop(stats.Full)
		return
	}
	d.introduced.Set(id, d.st.Now.Local+introductionLife)
	d.st.Post(state.Introduced{Peer: id, By: by})
	d.st.ReviewNow()
}

func (d *Discovery) neighbours() (neighbours []*state.Peer) {
	for _, p := range d.st.Peers.Values() {
		if p.IsNeighbour() {
			neighbours = append(neighbours, p)
		}
	}
	return neighbours
}

// Review asks for links to those who were introduced, and sends the questions
// that are due.
func (d *Discovery) Review() {
	for _, id := range slices.Clone(d.introduced.Keys()) {
		if d.st.Reached(d.introduced.Get(id), "discovery: introduction expires") {
			d.introduced.Delete(id)
		} else {
			d.st.WantLink(id)
		}
	}
	if d.st.Signaler.Connected {
		d.downSince = 0
		d.unlisted = nil
		return
	}
	d.downSince = cmp.Or(d.downSince, d.st.Now.Local)
	if d.st.Reached(d.downSince+startAfter, "discovery: start") {
		neighbours := d.neighbours()
		d.askAboutUnlisted(neighbours)
		d.poll(neighbours)
	}
}

// askAboutUnlisted asks everyone, once, about zones that the node has only just come to.
func (d *Discovery) askAboutUnlisted(neighbours []*state.Peer) {
	isListed := func(z zone.Index) bool { return d.st.Listing(z).Current }
	unlisted := slices.DeleteFunc(slices.Clone(d.st.Zones.Keys()), isListed)
	if !slices.Equal(unlisted, d.unlisted) {
		d.unlisted = unlisted
		clear(d.asked)
	}
	if len(unlisted) == 0 {
		return
	}
	for _, p := range neighbours {
		if !d.asked[p.ID] {
			d.asked[p.ID] = true
			d.st.Send(p.ID, &wire.Seek{Zones: unlisted})
		}
	}
}

func (d *Discovery) poll(neighbours []*state.Peer) {
	if len(neighbours) == 0 || !d.st.Reached(d.pollAt, "discovery: poll") {
		return
	}
	d.polled = (d.polled + 1) % len(neighbours)
	d.pollAt = d.st.Now.Local + pollInterval
	d.st.WakeBy(d.pollAt, "discovery: poll")
	d.st.Send(neighbours[d.polled].ID, &wire.Seek{Zones: d.st.Zones.Keys()})
}
