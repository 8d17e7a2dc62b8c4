package motionsync

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
	"github.com/zonemesh/zonemesh/motion"
)

// This file works out what the game draws. Parents are drawn ahead of their riders.

// drawing is how one subject has been drawn.
type drawing struct {
	frame uint32 // the last that it was begun in
	// isPlaced says that it has been drawn at all, and isDone that this frame's drawing has ended. A parent that isn't done rides its own rider.
	isPlaced, isDone bool
	// isHandOver says that what is drawn next doesn't follow on from the last.
	isHandOver bool
	blend      sampling.Blend
	// unblended is what was last drawn, in its parent's frame and without a blend's gap.
	unblended sampling.Shown
}

// begin reports whether the subject has yet to be drawn in a frame.
func (d *drawing) begin(frame uint32) bool {
	if d.frame == frame {
		return false
	}
	d.frame, d.isDone = frame, false
	return true
}

// Draw moves every avatar and mover on to this frame.
func (s *Sync) Draw() {
	s.frames++
	s.drawnAt = s.st.Now.Local
	for _, m := range s.movers.Values() {
		if m.hasEnded {
			s.remove(m) // the game has had its last frame
		}
	}
	for _, f := range s.flows.Values() {
		f.Track.IsGentle = false // until it is found to carry something
	}
	for _, m := range s.movers.Values() {
		s.drawMover(m)
	}
	for _, f := range s.flows.Values() {
		s.drawAvatar(f)
	}
	s.drawOwnAvatar()
}

// OwnPlace returns where the player is in the world, and whether it is riding.
func (s *Sync) OwnPlace() (_ motion.State, isRiding bool) { return s.ownPlace, s.player.Parent != "" }

// drawParent returns where a parent is drawn. The carrier is whose avatar that may be, or nil for this node's.
func (s *Sync) drawParent(parent string, carrier *flow) (_ motion.State, isThere bool) {
	switch m := s.movers.Get(parent); {
	case parent == sampling.Avatar && carrier == nil:
		s.drawOwnAvatar()
		return s.ownPlace, s.own.isDone
	case parent == sampling.Avatar:
		// What it carries would jump with each correction. In a fast zone it matters more that shots at it hit.
		carrier.Track.IsGentle = s.ceiling(carrier.Occupied) >= usual
		s.drawAvatar(carrier)
		return carrier.Avatar.Shown.State, carrier.isDone && carrier.Avatar.IsShown
	case m != nil:
		s.drawMover(m)
		return m.public.Shown.State, m.isDone && m.hasBeenSynced
	default:
		return s.restingPlace(parent)
	}
}

// place draws another peer's subject. It reports false if its parent isn't there.
func (s *Sync) place(d *drawing, drawn *sampling.Shown, next sampling.Shown, carrier *flow) bool {
	unblended := next
	if next.Parent != "" {
		parent, isThere := s.drawParent(next.Parent, carrier)
		if !isThere || next.Parent == sampling.Avatar && carrier == nil {
			return false
		}
		next.State = next.On(parent)
	}
	if next.HasTeleported && !d.isHandOver {
		d.blend.Snap()
	}
	next.State = d.blend.Draw(s.drawnAt, next.State, next.Parent, d.isHandOver || next.Parent != drawn.Parent)
	*drawn, d.unblended = next, unblended
	d.isPlaced, d.isHandOver = true, false
	return true
}

// hold draws a rider whose parent isn't there, at the place where it last was.
func (s *Sync) hold(d *drawing, drawn *sampling.Shown) {
	drawn.Vel, drawn.Held, d.isHandOver = motion.Vec{}, true, true
	d.blend.Start(s.drawnAt, drawn.State)
}

func (s *Sync) drawMover(m *mover) {
	if !m.begin(s.frames) {
		return
	}
	// What is known of it before its zone is synced may be long out of date, and isn't worth blending from.
	if !m.hasBeenSynced {
		m.blend.Snap()
		m.public.Shown.State, m.hasBeenSynced = m.public.Latest, s.st.Synced(m.zone)
	}
	if m.driven {
		s.drawDriven(m)
	} else {
		next, isTracked := m.track.Show(s.drawnAt)
		if !isTracked {
			next = sampling.Shown{State: m.State, Parent: m.Parent, Time: s.st.Now.Room}
		}
		if !s.place(&m.drawing, &m.public.Shown, next, s.flows.Get(m.trackedFrom)) {
			s.hold(&m.drawing, &m.public.Shown)
		}
		s.reviewEnding(m)
	}
	m.isDone = true
	if m.Parent != "" {
		s.publish(m)
	}
}

// drawDriven draws an entity just where this node's game has put it. Until it has, a place from the record is blended to.
func (s *Sync) drawDriven(m *mover) {
	if isLeftAlone := !m.isMovedHere && s.drawnAt > m.at+stoppedAfter; isLeftAlone {
		m.Vel = motion.Vec{}
	}
	at := m.State
	if m.Parent != "" {
		parent, isThere := s.drawParent(m.Parent, nil)
		switch {
		case isThere:
			at = m.On(parent)
		case s.isOutOfSight(m.Parent):
			s.hold(&m.drawing, &m.public.Shown)
			return
		default:
			s.dismount(m, m.public.Latest)
			at = m.State
		}
	}
	if m.isMovedHere {
		m.blend.Start(s.drawnAt, at)
	} else {
		at = m.blend.Draw(s.drawnAt, at, m.Parent, m.isHandOver)
	}
	m.public.Shown = sampling.Shown{State: at, Parent: m.Parent, Time: s.st.Now.Room}
	m.unblended = sampling.Shown{State: m.State, Parent: m.Parent}
	m.isPlaced, m.isHandOver = true, false
}

func (s *Sync) drawOwnAvatar() {
	if !s.own.begin(s.frames) {
		return
	}
	if s.player.Parent != "" {
		if parent, isThere := s.drawParent(s.player.Parent, nil); isThere {
			s.setOwnPlace(s.player.On(parent), false)
		} else {
			s.player.set(s.drawnAt, motion.State{Pos: s.ownPlace.Pos, Yaw: s.ownPlace.Yaw, Pitch: s.ownPlace.Pitch, Pose: s.ownPlace.Pose}, "", false)
		}
	}
	s.own.isDone = true
}

func (s *Sync) drawAvatar(f *flow) {
	if !f.begin(s.frames) {
		return
	}
	wasShown := f.Avatar.IsShown
	if !wasShown {
		f.isPlaced = false
		f.blend.Snap()
	}
	var next sampling.Shown
	f.Avatar.IsShown = s.st.InSight(f.Peer)
	if f.Avatar.IsShown {
		next, f.Avatar.IsShown = f.Track.Show(s.drawnAt)
	}
	if f.Avatar.IsShown && !s.place(&f.drawing, &f.Avatar.Shown, next, f) {
		f.Avatar.IsShown = f.isPlaced
		if f.isPlaced {
			s.hold(&f.drawing, &f.Avatar.Shown)
		}
	}
	if next.Parent != "" {
		s.noteLatest(f)
	}
	f.showProfiles(s.drawnAt, wasShown)
	f.isDone = true
}

func (s *Sync) noteLatest(f *flow) {
	latest, _ := f.Track.Latest()
	if place, isKnown := s.inWorld(latest); isKnown {
		f.Avatar.Latest, f.Avatar.LatestTime = place, f.Track.LatestTime()
	}
}

// A profile comes ahead of the samples that were taken with it, by as much as they are delayed.
// It waits for them, so that a respawn changes the look and the place in one frame.
const (
	maxProfileWait     = time.Second
	maxPendingProfiles = 16
)

type pendingProfile struct {
	data      string
	arrivedAt time.Duration
}

func (f *flow) addProfile(data string, now time.Duration) {
	if len(f.profiles) == maxPendingProfiles {
		f.Avatar.Profile, f.profiles = f.profiles[0].data, f.profiles[1:]
	}
	f.profiles = append(f.profiles, pendingProfile{data: data, arrivedAt: now})
}

func (f *flow) showProfiles(now time.Duration, mayWait bool) {
	for len(f.profiles) > 0 {
		next := f.profiles[0]
		if mayWait && now < next.arrivedAt+maxProfileWait && f.Avatar.Shown.Time < f.Track.ShownWith(next.arrivedAt) {
			return
		}
		f.Avatar.Profile, f.profiles = next.data, f.profiles[1:]
	}
}
