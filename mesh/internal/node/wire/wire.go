// Package wire encodes what peers say to each other. docs/protocol.md is its
// specification.
//
// A link has two channels. The control channel is reliable and ordered, and
// carries one [Message] at a time. The motion channel is neither, and carries
// datagrams of [Frame]s.
package wire

import (
	"errors"

	"github.com/zonemesh/zonemesh/mesh/stats"
)

// Version is that of the protocol. Peers of a room all speak the same one;
// additions that older peers can ignore don't raise it.
const Version = 1

// Version2 is spoken in a world whose classes have something that the first release would get wrong.
const Version2 = 2

// Limits, in bytes.
const (
	// MaxDatagram keeps a motion message, its guard and all headers within
	// one packet: a message in fragments would be lost if any of them were.
	MaxDatagram = 1120
	// MaxFrames is the most that a sender packs, which leaves room for a tunnel.
	MaxFrames = MaxDatagram - TunnelCost - 8
	// TunnelCost is the frame, number and tag that a tunnel puts around a datagram.
	// The number grows to ten bytes, from the two counted here.
	TunnelCost = 20 + 2 + 16
	// MaxChunk is the most that the control channel is given at once.
	MaxChunk = 16000
	// MaxMessage limits a control message, however many chunks it takes.
	MaxMessage = MaxReliable + 1024

	MaxReliable   = 256 << 10 // a game's reliable message
	MaxUnreliable = 1000      // a game's unreliable message
	MaxProfile    = 1024
	MaxReason     = 200
)

// Why bytes are rejected.
var (
	ErrMalformed = errors.New("malformed message")
	ErrOversized = errors.New("oversized message")
	ErrUnknown   = errors.New("message of an unknown type")
)

// Rejection returns the reason to count one of those errors under.
func Rejection(err error) stats.Reason {
	switch {
	case errors.Is(err, ErrOversized):
		return stats.Oversized
	case errors.Is(err, ErrUnknown):
		return stats.Unknown
	}
	return stats.Malformed
}
