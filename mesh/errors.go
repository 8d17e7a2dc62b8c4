package mesh

import (
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/links"
	"github.com/zonemesh/zonemesh/mesh/internal/rtc"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
)

// Why a session can't join. Test for them with [errors.Is]; the text of the
// error that wraps one gives the particulars and the remedy.
var (
	// ErrConfig means that a field of the Config is wrong. Nothing was sent.
	ErrConfig = session.ErrConfig
	// ErrUnreachable means that the signaler didn't answer, or asked for a later try.
	ErrUnreachable = session.ErrUnreachable
	// ErrNotSignaler means that something else answered at the URL.
	ErrNotSignaler = session.ErrNotSignaler
	// ErrProtocolMismatch means that the signaler or the room runs a release
	// of this library that can't talk to this one.
	ErrProtocolMismatch = session.ErrProtocolMismatch
	// ErrVersionMismatch means that the room has another Config.Version.
	ErrVersionMismatch = session.ErrVersionMismatch
	// ErrWorldMismatch means that the room's world has another hash.
	ErrWorldMismatch = session.ErrWorldMismatch
	// ErrDenied means that the signaler won't have this player.
	ErrDenied = session.ErrDenied
	// ErrNoRoom answers Config.JoinOnly, and ErrRoomExists Config.Create.
	ErrNoRoom     = session.ErrNoRoom
	ErrRoomExists = session.ErrRoomExists
	// ErrRoomFull means that the room is at its capacity.
	ErrRoomFull = session.ErrRoomFull
	// ErrWrongPassword means that the room has another password than Config's, or none.
	ErrWrongPassword = session.ErrWrongPassword
	// ErrWrongOwner answers Config.Owner and Config.MustOwn.
	ErrWrongOwner = session.ErrWrongOwner
	// ErrLocked means that the room's leader lets nobody new in.
	ErrLocked = session.ErrLocked
	// ErrBanned means that its leader has banned this player. It also ends a session
	// that has joined, as does ErrKicked; see [Removed].
	ErrBanned = session.ErrBanned
	ErrKicked = session.ErrKicked
	// ErrGuestKey means that the key of Config.RememberGuest or GuestKeyFile can't be
	// read or stored. Without those fields the player can join as a stranger.
	ErrGuestKey = session.ErrGuestKey
	// ErrOldSignaler means that the signaler is of the first release. That has no
	// lists of rooms and no leaders, and knows none of Config's Public, Tags, Setup,
	// QuickMatch, Owner and MustOwn.
	ErrOldSignaler = node.ErrOldSignaler
	// ErrTooFast means that the player's address has joined, or guessed wrong,
	// too often. Try again in a minute.
	ErrTooFast = session.ErrTooFast
	// ErrZoneFull means that the zone to start in is at its capacity.
	ErrZoneFull = session.ErrZoneFull
	// ErrNoTURN means that Config.RelayOnly is set, and there is no TURN server.
	ErrNoTURN = rtc.ErrNoTURN
)

// ErrGaveUp is wrapped, along with one of those, by the error of [Session.Directory]
// once the signaler has denied a reconnect five times running, or has found a
// mismatch for two minutes. The session no longer tries. Its links stay and play
// goes on, but nobody new can reach it.
var ErrGaveUp = session.ErrGaveUp

// Why an attempt at a link fails; see [LinkFailed].
var (
	// ErrLinkLimit means that this peer has Config.MaxLinks already.
	ErrLinkLimit = links.ErrLinkLimit
	// ErrNoAnswer means that the peer's offer or answer didn't come in 4 s.
	ErrNoAnswer = links.ErrNoAnswer
	// ErrNoPath means that no packet got through in 8 s. It usually takes TURN.
	ErrNoPath = links.ErrNoPath
	// ErrHandshake means that there was a path, but no connection within 6 s.
	ErrHandshake = links.ErrHandshake
	// ErrTURNLogin means that the TURN server and the signaler have different
	// secrets, or clocks a day apart. It comes with ErrNoPath, and in [TURNRefused].
	ErrTURNLogin = rtc.ErrTURNLogin
)

// Why a command fails. A command that fails has done nothing.
var (
	// ErrClosed follows Close.
	ErrClosed = session.ErrClosed
	// ErrUnsaved comes with ErrClosed if the store failed to the last.
	ErrUnsaved = session.ErrUnsaved
	// ErrUndelivered comes with ErrClosed if Close gave up on a reliable message,
	// or on an output to another zone. The text says how many.
	ErrUndelivered = session.ErrUndelivered
	// ErrNotJoined refuses an input before the signaler has admitted the peer.
	ErrNotJoined = node.ErrNotJoined
	// ErrNotHost refuses to move an entity of a zone that another peer hosts. It wraps ErrNoAuthority.
	ErrNotHost = node.ErrNotHost
	// ErrNoAuthority refuses to move any entity that another peer moves; see [Session.HasAuthority].
	ErrNoAuthority = node.ErrNoAuthority
	// ErrNotHolder refuses to carry or drop a portable that this peer doesn't hold.
	ErrNotHolder = node.ErrNotHolder
	// ErrCannotRide refuses a parent that isn't in this peer's zones, that rides its own rider, or
	// that would make a chain of riders longer than [MaxRidingDepth].
	ErrCannotRide = node.ErrCannotRide
	// ErrNotLeader refuses an order, such as a kick, from a peer that doesn't lead the room.
	ErrNotLeader = node.ErrNotLeader
	// ErrNoPeer refuses a message to a peer that isn't linked, or to the host of
	// a zone that has none.
	ErrNoPeer = node.ErrNoPeer
	// ErrTooLarge refuses a message or profile that is over its limit.
	ErrTooLarge = node.ErrTooLarge
	// ErrBusy refuses a reliable message while over 1 MiB waits for one of its
	// recipients. It also refuses an input while 1,024 have had no result, an order while 64
	// have had no answer, and a grab or a drop while 16 of one portable haven't. Try again later.
	ErrBusy = node.ErrBusy
)
