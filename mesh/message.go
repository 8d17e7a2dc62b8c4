package mesh

import (
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Limits, in bytes.
const (
	MaxMessage           = wire.MaxReliable   // 256 KiB
	MaxUnreliableMessage = wire.MaxUnreliable // 1,000, so that it fits one packet
	MaxProfile           = wire.MaxProfile    // 1,024
)

// Target is whom a message is for.
type Target struct {
	peer peer.ID
	zone string
	kind targetKind
}

type targetKind uint8

const (
	toPeer targetKind = iota
	toZone
	toHost
)

// ToPeer is one linked peer, or this peer itself.
func ToPeer(id peer.ID) Target { return Target{peer: id} }

// ToZone is the other members of a zone.
func ToZone(zone string) Target { return Target{zone: zone, kind: toZone} }

// ToHost is whoever hosts a zone now, which may be this peer. The message
// doesn't follow a change of host; what must not be lost is better an input.
func ToHost(zone string) Target { return Target{zone: zone, kind: toHost} }

// Send sends data under a topic of the game's choosing, to arrive as a
// [Message]. Messages on one link arrive in order, unless the link is lost.
func (s *Session) Send(to Target, topic string, data []byte) error {
	return s.send(to, wire.Game{Topic: topic, Data: string(data)}, true)
}

// SendUnreliable is Send for data that is worthless when late. It may be lost,
// repeated or overtaken, and is dropped if the link is busy: past 16 KiB at once
// or 128 KiB a second, counting 128 bytes more for each.
func (s *Session) SendUnreliable(to Target, topic string, data []byte) error {
	return s.send(to, wire.Game{Topic: topic, Data: string(data)}, false)
}

func (s *Session) send(to Target, m wire.Game, reliable bool) error {
	return s.core.Do(func(n *node.Node) error {
		if to.kind == toPeer {
			return n.SendPeer(to.peer, m, reliable)
		}
		z, err := s.zoneIndex(to.zone)
		switch {
		case err != nil:
			return err
		case to.kind == toHost:
			return n.SendPeer(n.State().Host(z), m, reliable)
		}
		return n.SendZone(z, m, reliable)
	})
}
