package signaling

import "fmt"

// Code says why the signaler turned a peer away.
type Code string

// The codes.
const (
	BadRequest    Code = "bad-request"
	WrongProtocol Code = "protocol"
	WrongVersion  Code = "game-version"
	WrongWorld    Code = "world"
	Denied        Code = "denied"
	NoRoom        Code = "no-room"
	RoomExists    Code = "room-exists"
	RoomFull      Code = "room-full"
	WrongPassword Code = "password"
	TooFast       Code = "too-fast"    // a rate limit; try again later
	Replaced      Code = "replaced"    // by a newer connection of the same peer
	Unavailable   Code = "unavailable" // for now; try again
	WrongOwner    Code = "owner"
	Locked        Code = "locked"
	Kicked        Code = "kicked"
	Banned        Code = "banned"
	Moved         Code = "moved"      // to another level
	NotLeader     Code = "not-leader" // only in an Outcome
)

// Refusal is the last message before the signaler closes a connection.
type Refusal struct {
	Code   Code   `json:"code"`
	Reason string `json:"reason"`
	// Remark is the leader's own words, with Kicked and Banned.
	Remark string `json:"remark,omitempty"`
	// Level is the room's, with Moved.
	Level *Level `json:"level,omitempty"`
}

// Refuse returns a Refusal.
func Refuse(code Code, reason string) *Refusal { return &Refusal{Code: code, Reason: reason} }

// IsRemoval reports whether the refusal, which may be nil, is for a kick or a ban.
func (r *Refusal) IsRemoval() bool { return r != nil && (r.Code == Kicked || r.Code == Banned) }

func (r *Refusal) Error() string { return r.Reason }

// Admit says why a peer that has these terms can't join a room that has t, or
// returns nil.
func (t Terms) Admit(have Terms) *Refusal {
	switch {
	case have.Protocol != t.Protocol:
		return Refuse(WrongProtocol, fmt.Sprintf("the room speaks protocol %d and this program %d; update the older one", t.Protocol, have.Protocol))
	case have.Version != t.Version:
		return Refuse(WrongVersion, fmt.Sprintf("the room runs version %q and this program %q; run the same version, or join another room", t.Version, have.Version))
	case have.World != t.World:
		return Refuse(WrongWorld, fmt.Sprintf("the room's world has the hash %s and this one %s; load the same map, or join another room", t.World, have.World))
	}
	return nil
}
