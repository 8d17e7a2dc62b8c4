package sampling

import "github.com/zonemesh/zonemesh/motion"

// Avatar stands for the sender's own player as a parent. No entity has that ID.
const Avatar = "\x00avatar"

// impactSpeed is how much speed, in m/s, a subject must lose within a frame to have hit something.
const impactSpeed = 3

// Subject is a moving thing as its sender knows it.
type Subject struct {
	// State is in the frame of the Parent, if it has one.
	motion.State
	Parent string
	// Teleports rises by one with each jump that must not be smoothed.
	Teleports uint8

	// These count too, so that a Sender sees what has happened between two samples.
	impacts, poses uint8
	recentPoses    [4]uint8 // by their count
}

// Set takes the subject's state in a new frame of the game. It reports whether that may call for an urgent sample.
func (s *Subject) Set(to motion.State, parent string, teleport bool) (isJolt bool) {
	speed := s.Vel.Len()
	isImpact := speed > impactSpeed && speed-to.Vel.Dot(s.Vel)/speed > impactSpeed
	isJolt = isImpact || teleport || parent != s.Parent
	if teleport {
		s.Teleports++
	}
	if isImpact {
		s.impacts++
	}
	if to.Pose != s.Pose {
		s.poses++
		*s.poseAt(s.poses) = to.Pose
	}
	s.State, s.Parent = to, parent
	return isJolt
}

func (s *Subject) poseAt(count uint8) *uint8 { return &s.recentPoses[int(count)%len(s.recentPoses)] }
