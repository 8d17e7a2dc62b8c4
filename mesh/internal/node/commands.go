package node

import (
	"errors"
	"fmt"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/holding"
	"github.com/zonemesh/zonemesh/mesh/internal/node/moderation"
	"github.com/zonemesh/zonemesh/mesh/internal/node/motionsync"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/sampling"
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
	ErrNotHost     = motionsync.ErrNotHost
	ErrNoAuthority = motionsync.ErrNoAuthority
	ErrCannotRide  = motionsync.ErrCannotRide
	ErrNotHolder   = holding.ErrNotHolder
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

// Move sets the player's state, in the game's units. With a parent, it is in that one's frame.
func (n *Node) Move(s motion.State, parent string, teleport bool) error {
	metric, err := n.metres(s)
	if err != nil {
		return err
	}
	if err := n.motionsync.Move(metric, parent, teleport); err != nil {
		return err
	}
	if !n.followRider() {
		n.interest.Move(s.Pos, teleport)
	}
	return nil
}

// followRider has the node's zones follow a player who is riding, and reports whether it is.
func (n *Node) followRider() bool {
	place, isRiding := n.motionsync.OwnPlace()
	if isRiding && place.Validate() == nil {
		n.interest.Move(place.Pos.Scale(n.st.World.UnitsPerMetre()), false)
	}
	return isRiding
}

// MoveEntity is Move for an entity.
func (n *Node) MoveEntity(id string, s motion.State, parent string, teleport bool) error {
	metric, err := n.metres(s)
	if err != nil {
		return err
	}
	return n.motionsync.MoveEntity(id, metric, parent, teleport)
}

// Grab claims a portable, and returns the number of the result.
func (n *Node) Grab(id string) (uint32, error) {
	claim, err := n.holding.Grab(id)
	if err != nil {
		return 0, asBusy(err)
	}
	n.drain()
	return claim.Seq, nil
}

func asBusy(err error) error {
	if errors.Is(err, holding.ErrTooManyClaims) {
		return fmt.Errorf("%w: %w", ErrBusy, err)
	}
	return err
}

// Carry puts a portable that the node holds in the frame of its player.
func (n *Node) Carry(id string, offset motion.State) error {
	if !n.holds(id) {
		return ErrNotHolder
	}
	return n.MoveEntity(id, offset, sampling.Avatar, false)
}

func (n *Node) holds(id string) bool {
	p := n.st.Portables.Get(id)
	return p != nil && p.Holder == n.st.Self.ID
}

// Drop lets go of a portable.
func (n *Node) Drop(id string) error {
	if n.holds(id) {
		n.motionsync.PutDown(id)
	}
	return asBusy(n.holding.Drop(id))
}

// Touch claims the moving of a portable that nobody holds.
func (n *Node) Touch(id string) error { return asBusy(n.holding.Touch(id)) }

// Update is the game's frame: it runs the handlers of the zones that the node hosts, and works out what to draw.
func (n *Node) Update() {
	n.election.Updated()
	n.Settle()
	n.holding.Update()
	n.drain()
	n.replica.RunHandlers()
	n.drain()
	n.escrow.RunHandlers()
	n.reviewIfDue()
	n.motionsync.Draw()
	n.followRider()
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
func (n *Node) Close(isRemoved bool) {
	n.Settle()
	// Nobody takes the writes of a peer that has been removed.
	if !isRemoved {
		n.holding.LetGo()
	}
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

// MayOrder says why the node can't give orders, or returns nil.
func (n *Node) MayOrder() error {
	switch st := n.st; {
	case !st.Signaler.Admitted:
		return ErrNotJoined
	case !st.Signaler.Capabilities.Has(signaling.Lobbies):
		return ErrOldSignaler
	case st.Lobby.Leadership.Leader.Peer != st.Self.ID:
		return ErrNotLeader
	}
	return nil
}

// Order gives one as the room's leader.
func (n *Node) Order(o signaling.Order) error {
	if err := n.MayOrder(); err != nil {
		return err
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

// HasPlacesToWrite reports whether a portable has stopped somewhere that this node has yet to write.
func (n *Node) HasPlacesToWrite() bool { return n.holding.HasPlacesToWrite() }
