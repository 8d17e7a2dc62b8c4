package node

import (
	"errors"
	"fmt"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/moderation"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// This file is what a game tells a node.

// maxBacklog is how much of the game's reliable messages may wait on a link before
// more are refused. Each counts for 512 bytes more, so it is also some 2,000 small ones.
const maxBacklog = 1 << 20

// Why a command is refused. Package mesh documents them.
var (
	ErrNotJoined   = errors.New("the session has not joined its room yet")
	ErrNotHost     = errors.New("this peer doesn't host the entity's zone")
	ErrNoPeer      = errors.New("there is no such peer to send to")
	ErrTooLarge    = errors.New("too large")
	ErrNotLeader   = errors.New("this peer doesn't lead the room")
	ErrOldSignaler = errors.New("the signaler is of an earlier release, which has no room lists, quick match, owners to expect or leaders; upgrade it")
	ErrBusy        = errors.New("too much is waiting already")
)

// metres converts and checks a state in the game's units.
func (n *Node) metres(s motion.State) (motion.State, error) {
	s = s.Scale(1 / n.st.World.UnitsPerMetre())
	err := s.Validate()
	if err != nil {
		n.st.Drop(stats.InvalidMotion)
	}
	return s, err
}

// Move sets the player's state, in the game's units.
func (n *Node) Move(s motion.State, teleport bool) error {
	metric, err := n.metres(s)
	if err != nil {
		return err
	}
	n.interest.Move(s.Pos, teleport)
	n.motionsync.Move(metric, teleport)
	return nil
}

// MoveEntity sets the state of an entity, in the game's units.
func (n *Node) MoveEntity(id string, s motion.State, teleport bool) error {
	metric, err := n.metres(s)
	if err != nil {
		return err
	}
	index := n.st.Locate(id)
	if index == zone.None {
		return fmt.Errorf("there is no entity %.70q to move", id)
	}
	if n.st.Host(index) != n.st.Self.ID {
		return ErrNotHost
	}
	key := state.EntityKey{Zone: index, Tag: n.st.Zones.Get(index).Replica.Tag(id)}
	if n.st.Tagged(key) != id {
		return fmt.Errorf("there is no entity %.70q to move", id)
	}
	return n.motionsync.MoveEntity(key, metric, teleport)
}

// Update is the game's frame: it runs the handlers of the zones that the node hosts.
func (n *Node) Update() {
	n.election.Updated()
	n.Settle()
	n.replica.RunHandlers()
	n.drain()
	n.escrow.RunHandlers()
	n.drain()
	n.motionsync.EndFrame()
}

// Input sends an entity an input, and returns the number of its result.
func (n *Node) Input(id, name, arg string) (uint32, error) {
	if !n.st.Signaler.Admitted {
		return 0, ErrNotJoined
	}
	return n.inputs.Send(id, name, arg)
}

// Watch adds a zone to those that the node is in wherever it stands, or takes it away.
func (n *Node) Watch(z zone.Index, on bool) error { return n.interest.Watch(z, on) }

// Close begins to leave the room. The node needs turns until HasLeft.
func (n *Node) Close() {
	n.Settle()
	n.post(state.Quitting{})
	n.st.Closing = true
	if !n.st.HasInputs && !n.links.IsDelivering() {
		n.post(state.Leave{})
		return
	}
	n.leaveAt = n.st.Now.Local + closeTimeout
	n.st.ReviewNow()
	n.post(state.Close{})
}

// Order gives one as the room's leader.
func (n *Node) Order(o signaling.Order) error {
	switch st := n.st; {
	case !st.Signaler.Admitted:
		return ErrNotJoined
	case !st.Signaler.Capabilities.Has(signaling.Lobbies):
		return ErrOldSignaler
	case st.Lobby.Leadership.Leader.Peer != st.Self.ID:
		return ErrNotLeader
	}
	if err := o.Check(); err != nil {
		return err
	}
	if !n.moderation.Order(o) {
		return fmt.Errorf("%w: %d orders have had no answer", ErrBusy, moderation.MaxOrders)
	}
	return nil
}

// SetWilling says whether the node offers to host.
func (n *Node) SetWilling(willing bool) { n.election.SetWilling(willing) }

// SetProfile changes the node's profile.
func (n *Node) SetProfile(data string) error {
	if len(data) > wire.MaxProfile {
		return fmt.Errorf("the profile is %w: %d bytes, and the limit is %d", ErrTooLarge, len(data), wire.MaxProfile)
	}
	n.presence.SetProfile(data)
	return nil
}

func checkMessage(m wire.Game, reliable bool) error {
	if err := peer.CheckName(m.Topic); err != nil {
		return fmt.Errorf("the topic %w", err)
	}
	kind, limit := "an unreliable", wire.MaxUnreliable
	if reliable {
		kind, limit = "a reliable", wire.MaxReliable
	}
	if len(m.Data) > limit {
		return fmt.Errorf("the message is %w: %d bytes, and the limit for %s one is %d", ErrTooLarge, len(m.Data), kind, limit)
	}
	return nil
}

// SendPeer sends a message of the game's to a linked peer, or to the node itself.
func (n *Node) SendPeer(to peer.ID, m wire.Game, reliable bool) error {
	if err := checkMessage(m, reliable); err != nil {
		return err
	}
	if to == n.st.Self.ID {
		n.st.Post(state.MessageReceived{From: n.st.Self, Game: m, Reliable: reliable})
		return nil
	}
	p := n.st.Peers.Get(to)
	if p == nil {
		return ErrNoPeer
	}
	return n.sendGame([]*state.Peer{p}, m, reliable)
}

// SendZone sends a message of the game's to the other members of a zone.
func (n *Node) SendZone(z zone.Index, m wire.Game, reliable bool) error {
	if err := checkMessage(m, reliable); err != nil {
		return err
	}
	return n.sendGame(n.st.Members(z), m, reliable)
}

// sendGame sends a reliable message to all or to none.
func (n *Node) sendGame(to []*state.Peer, m wire.Game, reliable bool) error {
	if !reliable {
		for _, p := range to {
			d := n.st.NewDatagram(p)
			d.Frames = wire.AppendGame(d.Frames, &m)
			d.Payload.Game = uint64(len(d.Frames))
			n.st.Post(d)
		}
		return nil
	}
	for _, p := range to {
		if p.GameBacklog > maxBacklog {
			return fmt.Errorf("%w: over %d bytes for peer %v", ErrBusy, maxBacklog, p.ID)
		}
	}
	n.st.Multicast(to, &m)
	return nil
}
