package session

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
)

// Package mesh exports and documents these.
var (
	ErrConfig           = errors.New("invalid configuration")
	ErrUnreachable      = errors.New("can't reach the signaler")
	ErrNotSignaler      = errors.New("not a zonemesh signaler")
	ErrProtocolMismatch = errors.New("protocol mismatch")
	ErrVersionMismatch  = errors.New("game version mismatch")
	ErrWorldMismatch    = errors.New("world mismatch")
	ErrDenied           = errors.New("the signaler refused to admit this peer")
	ErrNoRoom           = errors.New("there is no such room")
	ErrRoomExists       = errors.New("the room exists already")
	ErrRoomFull         = errors.New("the room is full")
	ErrWrongPassword    = errors.New("the room's password is wrong or missing")
	ErrWrongOwner       = errors.New("the room has another owner")
	ErrLocked           = errors.New("the room is locked")
	ErrKicked           = errors.New("kicked from the room")
	ErrBanned           = errors.New("banned from the room")
	ErrGuestKey         = errors.New("can't keep the guest's key")
	ErrTooFast          = errors.New("too many tries")
	ErrZoneFull         = errors.New("the zone is full")
	ErrGaveUp           = errors.New("the signaler won't take this peer back")
	ErrUndelivered      = errors.New("some of what it sent may not have arrived")
	ErrUnsaved          = errors.New("changes could not be saved")
	ErrClosed           = errors.New("the session is closed")
)

// Refused returns the error that a game sees for a signaler's refusal.
func Refused(r *signaling.Refusal) error {
	if r.IsRemoval() {
		return &RemovedError{IsBanned: r.Code == signaling.Banned, Reason: wire.Reason(r.Remark)}
	}
	if r.Code == signaling.Moved {
		return moved(r)
	}
	kind := cmp.Or(map[signaling.Code]error{
		signaling.WrongProtocol: ErrProtocolMismatch, signaling.WrongVersion: ErrVersionMismatch, signaling.WrongWorld: ErrWorldMismatch,
		signaling.NoRoom: ErrNoRoom, signaling.RoomExists: ErrRoomExists, signaling.RoomFull: ErrRoomFull,
		signaling.WrongPassword: ErrWrongPassword, signaling.TooFast: ErrTooFast, signaling.Unavailable: ErrUnreachable,
		signaling.WrongOwner: ErrWrongOwner, signaling.Locked: ErrLocked, signaling.NotLeader: node.ErrNotLeader,
	}[r.Code], ErrDenied)
	return fmt.Errorf("%w: %s", kind, wire.Reason(r.Reason))
}
