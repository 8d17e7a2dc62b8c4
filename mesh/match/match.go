// Package match runs a game at one host, for games that can't let players own
// their movement, or that keep secrets.
//
// A [Client] sends commands and predicts its own avatar. The [Host] runs the [Game], and sends
// each viewer snapshots of what that viewer may know. docs/matches.md is the guide.
//
// Three types are the game's own:
//
//	A  an avatar's state, which is what is predicted and rewound
//	C  a command
//	T  a thing that a viewer sees
//
// Each is sent by its AppendBinary and UnmarshalBinary if it has them. Otherwise it must be of
// fixed size with exported fields, as for [encoding/binary]. An avatar must come back exactly as it was.
// Snapshots send only the little-endian 32-bit words that have changed, so put those first that change most.
package match

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// State is an avatar's or a thing's. It takes up to 248 bytes.
type State interface {
	comparable
	// Position is what a client smooths.
	Position() motion.Vec
}

// Rules must be the same on every peer.
type Rules[A State, C comparable, T State] struct {
	// Zone is one that the host and all viewers are members of. If it is dedicated, its host runs the match.
	// Otherwise any one peer may, and a client takes the first that answers.
	Zone string

	// Step returns an avatar one tick later. It must depend on its arguments alone, and cope with any command
	// that decodes, which takes up to 48 bytes. Where machines round differently, the result is tiny corrections.
	Step func(A, C) A
	// RepeatCommand has a command stay in force until the next, like keys that are held down.
	// Otherwise each counts for one tick, and a tick without one has the zero command.
	RepeatCommand bool
	// Merge is for RepeatCommand. It combines two commands that were given within one tick, so that a short press isn't lost. Nil keeps the later.
	Merge func(earlier, later C) C

	// TickRate is per second, from 10 to 128. Zero means 60.
	TickRate int
	// SnapshotRate and CommandRate are the most packets a second, down and up. Each is at least 5,
	// and divides TickRate. Zero means about 30. A lower one costs latency: a command
	// waits for its packet, and things are shown two snapshots and 33 ms in the past.
	SnapshotRate, CommandRate int
	// MaxBackdate is how far the host may reach back to obey a command on time, up to 250 ms.
	// Zero means 100 ms, and less than zero not at all. Other players see each backdated command as a small jump.
	MaxBackdate time.Duration

	// SnapDistance is the distance above which a move is shown as a jump. Zero smooths every one.
	SnapDistance float64
	// Horizon is how long things go on along their paths when snapshots stop. Zero freezes them.
	Horizon time.Duration
}

// Game is the simulation that a host runs.
type Game[A State, C comparable, T State] interface {
	// Join and Leave say that a viewer has come, and gone.
	Join(peer.Info)
	Leave(peer.ID)
	// Tick advances every avatar once, and does all else that the game does.
	Tick()
	// Avatar returns the one that a viewer steers, or nil.
	Avatar(peer.ID) *Avatar[A, C]
	// View yields what a viewer may know, by ID. With its status and its own avatar, that is all
	// that it is ever sent. Don't give an ID to another thing within a second.
	View(peer.ID) iter.Seq2[uint32, T]
	// Status returns what changes seldom and must reach a viewer, such as the score. It is sent as a reliable message.
	Status(peer.ID) string
}

const (
	// A view that is over one of these is cut to the things with the lowest IDs.
	maxThings   = 1024
	maxSnapshot = 12_000 // bytes
)

// topics name the zone, so that a session can be in a match in each of several.
type topics struct{ commandTopic, snapshotTopic, noticeTopic string }

func topicsOf(s *mesh.Session, zone string) topics {
	index := s.World().Index(zone)
	return topics{fmt.Sprint("~c", int(index)), fmt.Sprint("~s", int(index)), fmt.Sprint("~n", int(index))}
}

// tick counts them from the start of room time. It also numbers commands and snapshots.
type tick int64

// nearest returns the tick that ends in the 16 bits which were sent.
func (t tick) nearest(low uint16) tick { return t + tick(int16(low-uint16(t))) }

// timing is the rules' rates, as both sides use them.
type timing struct {
	tickLength                  time.Duration
	second                      tick
	snapshotEvery, commandEvery tick
	maxBackdate                 int
}

func (t timing) tickAt(roomTime time.Duration) tick { return tick(roomTime / t.tickLength) }
func (t timing) timeOf(n tick) time.Duration        { return time.Duration(n) * t.tickLength }

// maxCatchUp is the most that one frame simulates. The rest of a stall is skipped.
func (t timing) maxCatchUp() tick { return t.second / 4 }

// maxLead is how far ahead of the host a command may be numbered.
func (t timing) maxLead() tick { return t.second }

// delay is how far behind the arriving snapshots things are shown. It covers one that is lost, and jitter.
func (t timing) delay() time.Duration { return t.timeOf(2*t.snapshotEvery) + time.Second/30 }

// ringSize is how many snapshots both sides keep, to code the next against.
func (t timing) ringSize() int { return int(max(t.second/t.snapshotEvery, 32)) }

func (r Rules[A, C, T]) timing() timing {
	rate := max(cmp.Or(r.TickRate, 60), 1)
	every := func(packetRate int) tick {
		if packetRate <= 0 {
			return tick(max((rate+15)/30, 1))
		}
		return tick(rate / packetRate)
	}
	t := timing{
		tickLength:    time.Second / time.Duration(rate),
		second:        tick(rate),
		snapshotEvery: every(r.SnapshotRate),
		commandEvery:  every(r.CommandRate),
	}
	reach := min(max(cmp.Or(r.MaxBackdate, 100*time.Millisecond), 0), longestBackdate)
	t.maxBackdate = int(min(reach*time.Duration(rate)/time.Second, memory/4))
	return t
}

const longestBackdate = 250 * time.Millisecond

func (r Rules[A, C, T]) check(s *mesh.Session) error {
	rate := cmp.Or(r.TickRate, 60)
	suits := func(packetRate int) bool { return packetRate == 0 || packetRate >= 5 && rate%packetRate == 0 }
	var err error
	switch w := s.World(); {
	case w == nil || w.Index(r.Zone) == zone.None:
		err = fmt.Errorf("the world has no zone %q", r.Zone)
	case r.Step == nil:
		err = errors.New("the rules have no Step")
	case rate < 10 || rate > 128:
		err = fmt.Errorf("TickRate is %d; it must be from 10 to 128", rate)
	case !suits(r.SnapshotRate) || !suits(r.CommandRate):
		err = fmt.Errorf("SnapshotRate and CommandRate must be at least 5, and divide the TickRate of %d", rate)
	case r.MaxBackdate > longestBackdate:
		err = fmt.Errorf("MaxBackdate is %v; the limit is %v", r.MaxBackdate, longestBackdate)
	default:
		err = errors.Join(checkCoding[A](maxState), checkCoding[C](maxCommand), checkCoding[T](maxState))
	}
	if err != nil {
		return fmt.Errorf("%w: match: %w", mesh.ErrConfig, err)
	}
	return nil
}

func isMember(s *mesh.Session, zone string, id peer.ID) bool {
	if id == s.Self().ID {
		return true
	}
	for member := range s.Members(zone) {
		if member.ID == id {
			return true
		}
	}
	return false
}
