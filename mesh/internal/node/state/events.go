package state

import (
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/zone"
)

// Event is one of the types in this file. Those in the past tense say what has
// happened, to whichever parts care. Those in the imperative ask one part, or the
// driver, to act.
type Event interface{ isEvent() }

// The node's own life.
type (
	// Woke follows a pause in which the node had no turn.
	Woke struct {
		Pause time.Duration
		// ClockStopped says that local time stood still too, as it does in a suspend.
		ClockStopped bool
	}
	// RanLate follows a pause that was too short for that, but in which the others
	// may have replaced this node as host.
	RanLate struct{}
	// Quitting comes ahead of Close or Leave, for what must be on its way by then.
	Quitting struct{}
	// Close has the parts hand over and start nothing new; see [State.Closing].
	Close struct{}
	// Undelivered says that a closing node has given up on the game's reliable
	// messages to a peer, or with the zero ID on an output.
	Undelivered struct{ Peer peer.ID }
	// Leave has the parts say goodbye. The node takes no further turn.
	Leave struct {
		// IsSilent says that it closes its links without a goodbye.
		IsSilent bool
	}
)

// The signaler.
type (
	// Welcomed begins a connection. The welcome answers a hello that was sent RTT ago.
	Welcomed struct {
		Welcome *signaling.Welcome
		Claims  ticket.Claims
		RTT     time.Duration
	}
	// Disconnected ends one. That is routine and comes without an Err; failing
	// to get it back is an outage, and says why.
	Disconnected struct{ Err error }
	// Signaled is a message from the signaler.
	Signaled struct{ *signaling.Message }
	// Signal sends the signaler a message, if it is connected.
	Signal struct{ *signaling.Message }
	// Reconnect drops the connection and makes another.
	Reconnect struct{}
)

// The lobby.
type (
	// NoticePosted follows a change to the notices.
	NoticePosted struct{ Notice lobby.Notice }
	// Expelled says that a peer is out of the room by the leader's word, whether or not it was linked.
	Expelled struct{ Peer peer.ID }
	// OrderFailed ends one of the game's orders that wasn't carried out, or with a nil
	// Refusal one that the signaler didn't answer in time.
	OrderFailed struct {
		Order   signaling.Order
		Refusal *signaling.Refusal
	}
)

// Links.
type (
	// LinkOpened follows a peer's entry into the table.
	LinkOpened struct{ Peer *Peer }
	// LinkClosed follows its removal.
	LinkClosed struct{ Peer *Peer }
	// LinkFailed ends an attempt that never opened.
	LinkFailed struct {
		Peer  peer.ID
		Stage string
		Err   error
	}
	// TURNRefused says that a TURN server has turned a link away. Its other
	// paths are still tried.
	TURNRefused struct{ Err error }
	// Introduced says that a neighbour can carry a link's set-up to a peer.
	Introduced struct{ Peer, By peer.ID }
	// Evict closes the link to a peer that has been silent for too long.
	Evict struct{ Peer *Peer }
)

// Traffic.
type (
	// SendControl queues a control message; see [State.Send].
	SendControl struct {
		To      *Peer
		Encoded []byte
		IsBulk  bool
	}
	// SendDatagram sends frames on the motion channel, or drops them if it is
	// busy; see [Queue.NewDatagram]. It is posted by pointer.
	SendDatagram struct {
		To     *Peer
		Frames []byte
		// Payload is their bytes by kind.
		Payload stats.Traffic
		// Numbered says that the frames carry the sequence number Seq.
		Numbered bool
		Seq      uint16
	}
	// Heard says that something has arrived from a peer.
	Heard struct{ Peer *Peer }
	// Received is a control message of the protocol's own. From is the peer of the
	// link that it came on, whatever the message says.
	Received struct {
		From    peer.Info
		Message wire.Message
	}
	// DatagramReceived is a datagram within its link's limits, yet to be
	// decoded. It is posted by pointer, and valid until the queue has been drained.
	DatagramReceived struct {
		From   *Peer
		Frames []byte
	}
	// MessageReceived is a message of the game's, from either channel.
	MessageReceived struct {
		From peer.Info
		wire.Game
		Reliable bool
	}
	// CarriedFrameReceived is a tunnel's datagram, from a direct link.
	CarriedFrameReceived struct {
		From    peer.ID
		Carried wire.Carried
	}
)

// Membership.
type (
	// PresenceChanged says that a peer has said where it is.
	PresenceChanged struct{ Peer *Peer }
	// Suspected says that a peer is lost to this node, though it may be alive.
	Suspected struct{ Peer peer.ID }
	// Depose says that a host has been silent for long enough, by the word of others too.
	Depose struct{ Host *Peer }
	// Blamed says that the members have found this node unresponsive as a host.
	Blamed struct{ Until time.Duration }
	// Probe sends a zone's host an input that changes nothing, to see it answered.
	Probe struct{ Zone zone.Index }
	// TestSignaler has the signaler asked for a sign of life.
	TestSignaler struct{}
	// Isolated says that this node has stopped hearing from anyone.
	Isolated struct{}
	// Demoted says that this node has given up its seniority in every zone.
	Demoted struct{}
)

// Zones.
type (
	// Subscribe asks the directory for a place in a zone, and for its listing.
	Subscribe struct{ Zone zone.Index }
	// Unsubscribe gives the place up.
	Unsubscribe struct{ Zone zone.Index }
	// ZoneFull says that the directory has no place in a zone.
	ZoneFull struct{ Zone zone.Index }
	// ZoneEntered follows a zone's entry into the table.
	ZoneEntered struct{ Zone *Zone }
	// ZoneLeft follows its removal.
	ZoneLeft struct{ Zone *Zone }
	// ZoneKept follows a zone's entry into a keeper's table.
	ZoneKept struct{ Zone *Zone }
	// ZoneReleased follows its removal from there.
	ZoneReleased struct{ Zone *Zone }
	// Reload has a zone read afresh from the stores, before it turns firm.
	Reload struct{ Zone *Zone }
	// Cached says that a zone's records are in the cache.
	Cached struct{ Replica *Replica }
	// Uncached says that they have fallen out of it.
	Uncached struct{ Zone zone.Index }
	// TakingOver says that this node has come to rank first in a zone.
	TakingOver struct{ Zone *Zone }
	// SteppedDown says that it no longer does.
	SteppedDown struct{ Zone *Zone }
	// SyncStarted says that a zone is being pulled from all who may hold it.
	SyncStarted struct{ Zone *Zone }
	// SyncTimedOut says that a sync has ended without every answer.
	SyncTimedOut struct{ Zone *Zone }
	// AnswerEnding says that a peer has been sent all that it has pulled, and is about to be told so.
	AnswerEnding struct {
		To   *Peer
		Zone *Zone
	}
	// DigestDiffered says that a peer's latest digest isn't this node's.
	DigestDiffered struct{ Peer *Peer }
	// CheckpointDiffered says that a zone doesn't sum to what its host says it should.
	CheckpointDiffered struct {
		Host *Peer
		Zone *Zone
	}
	// RepairStarted says that it has differed for long enough to be acted on.
	RepairStarted struct{ Peer *Peer }
)

// Records and inputs.
type (
	// Committed is a record that this node wrote. Input is the one that it
	// applied, or zero.
	Committed struct {
		Zone          zone.Index
		Before, After *entity.Record
		Input         entity.InputID
	}
	// Merged is a record that came from elsewhere and won.
	Merged struct {
		Zone      zone.Index
		Record    *entity.Record
		FromStore bool
	}
	// RolledBack says that the record which is merged next wasn't built on the one held.
	RolledBack struct{ Entity string }
	// Restore merges what a load has found.
	Restore struct {
		Zone    zone.Index
		Records []*entity.Record
	}
	// Unusable is a record from the store that its class can't hold.
	Unusable struct {
		Entity string
		Err    error
	}
	// Restored is a record from the store, ahead of its merging.
	Restored struct {
		Zone   zone.Index
		Record *entity.Record
	}
	// Forgot is a record that expired or fell out of the cache.
	Forgot struct {
		Zone   zone.Index
		Record *entity.Record
	}
	// SendOutput sends an output of a hosted zone to the host of another.
	SendOutput struct {
		From  zone.Index
		Input wire.Input
	}
	// OutputEnded says that it has had its result, or never will.
	OutputEnded struct {
		From   zone.Index
		ID     uint64
		Target string
		// FoundNoRoom says that it wasn't run, and should be sent again later.
		FoundNoRoom bool
	}
	// Amend has a host write a portable's record, with no handler. Its stamp doesn't count.
	Amend struct {
		Zone   zone.Index
		Record *entity.Record
	}
	// Claim sends the input that claims a portable. It is posted by pointer, and is given its number.
	Claim struct {
		Entity    *entity.Def
		Zone      zone.Index
		Name, Arg string
		Seq       uint32
	}
	// ClaimEnded says that it has had its result.
	ClaimEnded struct{ Entity string }
	// InputEnded is the one result of an input of the game's.
	InputEnded struct {
		Zone          zone.Index
		Seq           uint32
		Entity, Input string
		Status        wire.Status
		Reason, Reply string
	}
)

// Ledgers. Each ReadLedger and WriteLedger is answered once, in a later turn.
type (
	// EntryAdded is one that this node made. Input is the one that it applied, or zero.
	EntryAdded struct {
		Zone        zone.Index
		Base, Entry *ledger.Snapshot
		Input       entity.InputID
	}
	// LedgerConfirmed says that the node has a later confirmed snapshot. IsOwn says that it has confirmed that itself.
	LedgerConfirmed struct {
		Zone     zone.Index
		Snapshot *ledger.Snapshot
		IsOwn    bool
	}
	// TailDropped says that the entries which this node made as host may never be confirmed.
	TailDropped struct{ Zone zone.Index }
	// Inherited has a zone cached that the node has never been in.
	Inherited struct{ Replica *Replica }
	// ReadLedger asks the store for a zone's.
	ReadLedger struct{ LedgerPlace }
	// LedgerRead answers it.
	LedgerRead struct {
		Zone     zone.Index
		Snapshot *ledger.Snapshot
		Err      error
	}
	// LedgerFound is a snapshot that the store is known to have.
	LedgerFound struct {
		Zone     zone.Index
		Snapshot *ledger.Snapshot
	}
	// WriteLedger has the store take a deposit.
	WriteLedger struct {
		LedgerPlace
		Deposit *wire.Copy
	}
	// LedgerWritten answers it. Found is what the store has, if that wasn't what the deposit replaces.
	LedgerWritten struct {
		Zone  zone.Index
		Found *ledger.Snapshot
		Err   error
	}
)

// LedgerPlace is where a ledger is stored.
type LedgerPlace struct {
	Zone zone.Index
	Room entity.Room
	// IsPrivate says that it is in the player's own store.
	IsPrivate bool
}

// The store. Each Load and Save is answered once, in a later turn.
type (
	// Load asks the store for a zone's records.
	Load struct {
		Zone  zone.Index
		Room  entity.Room
		Query entity.Query
	}
	// Loaded answers a Load.
	Loaded struct {
		Zone    zone.Index
		Records []*entity.Record
		Err     error
	}
	// Unconverted is a saved value that its entity's class can't hold.
	Unconverted struct {
		Entity string
		entity.Attribute
	}
	// Save gives the store a batch of records.
	Save struct {
		Room  entity.Room
		Batch []entity.Filed
	}
	// Saved answers a Save.
	Saved struct{ Err error }
)

func (Amend) isEvent()                {}
func (*Claim) isEvent()               {}
func (ClaimEnded) isEvent()           {}
func (AnswerEnding) isEvent()         {}
func (Quitting) isEvent()             {}
func (Inherited) isEvent()            {}
func (EntryAdded) isEvent()           {}
func (LedgerConfirmed) isEvent()      {}
func (TailDropped) isEvent()          {}
func (ReadLedger) isEvent()           {}
func (LedgerRead) isEvent()           {}
func (LedgerFound) isEvent()          {}
func (WriteLedger) isEvent()          {}
func (LedgerWritten) isEvent()        {}
func (NoticePosted) isEvent()         {}
func (OrderFailed) isEvent()          {}
func (Expelled) isEvent()             {}
func (Unconverted) isEvent()          {}
func (Woke) isEvent()                 {}
func (RanLate) isEvent()              {}
func (Close) isEvent()                {}
func (Undelivered) isEvent()          {}
func (Leave) isEvent()                {}
func (Welcomed) isEvent()             {}
func (Disconnected) isEvent()         {}
func (Signaled) isEvent()             {}
func (Signal) isEvent()               {}
func (Reconnect) isEvent()            {}
func (LinkOpened) isEvent()           {}
func (LinkClosed) isEvent()           {}
func (LinkFailed) isEvent()           {}
func (TURNRefused) isEvent()          {}
func (Introduced) isEvent()           {}
func (Evict) isEvent()                {}
func (SendControl) isEvent()          {}
func (*SendDatagram) isEvent()        {}
func (Heard) isEvent()                {}
func (Received) isEvent()             {}
func (*DatagramReceived) isEvent()    {}
func (MessageReceived) isEvent()      {}
func (CarriedFrameReceived) isEvent() {}
func (PresenceChanged) isEvent()      {}
func (Suspected) isEvent()            {}
func (Isolated) isEvent()             {}
func (Demoted) isEvent()              {}
func (Subscribe) isEvent()            {}
func (Unsubscribe) isEvent()          {}
func (ZoneFull) isEvent()             {}
func (ZoneEntered) isEvent()          {}
func (ZoneLeft) isEvent()             {}
func (Cached) isEvent()               {}
func (Uncached) isEvent()             {}
func (TakingOver) isEvent()           {}
func (SteppedDown) isEvent()          {}
func (SyncStarted) isEvent()          {}
func (SyncTimedOut) isEvent()         {}
func (DigestDiffered) isEvent()       {}
func (CheckpointDiffered) isEvent()   {}
func (RepairStarted) isEvent()        {}
func (Committed) isEvent()            {}
func (Merged) isEvent()               {}
func (Restored) isEvent()             {}
func (Forgot) isEvent()               {}
func (SendOutput) isEvent()           {}
func (OutputEnded) isEvent()          {}
func (InputEnded) isEvent()           {}
func (Load) isEvent()                 {}
func (Loaded) isEvent()               {}
func (Save) isEvent()                 {}
func (Saved) isEvent()                {}
func (Depose) isEvent()               {}
func (Blamed) isEvent()               {}
func (Probe) isEvent()                {}
func (TestSignaler) isEvent()         {}
func (ZoneKept) isEvent()             {}
func (ZoneReleased) isEvent()         {}
func (Reload) isEvent()               {}
func (RolledBack) isEvent()           {}
func (Restore) isEvent()              {}
func (Unusable) isEvent()             {}
