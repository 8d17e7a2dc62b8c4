package mesh

import (
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Event is one of the types below. Later releases may add more, so a switch
// should ignore those that it doesn't know.
//
// Events about players, entities, zones and hosts are the differences between
// one frame's view and the next. They always agree with what the session shows,
// and what is done and undone between two frames gives none.
type Event interface{ event() }

// Ready comes once on each level, when the peer first holds the state of its zone.
type Ready struct {
	// Zone is "" for a spectator.
	Zone string
}

// Failed comes instead of Ready, with the error that Join would have returned.
type Failed struct{ Err error }

// LevelChanged says that the leader has called [Session.NextLevel]. [Session.World] is the new one,
// and the old level's players and entities are gone, with no event for each. The session is as it is
// after [Start], until Ready follows.
type LevelChanged struct{ Setup string }

// Synced says that the peer holds a zone's current state, whose events have
// come before this one. It follows entering a zone, and waking from a pause.
type Synced struct{ Zone string }

// ZoneChanged says that this peer's player occupies another zone.
type ZoneChanged struct{ From, To string }

// ZoneFull says that a zone is at its capacity, so the peer isn't a member of
// it and sees nobody there. It keeps trying while it is near; Synced says when
// it is in.
type ZoneFull struct{ Zone string }

// PlayerJoined says that a player has come into one of this peer's zones.
type PlayerJoined struct{ Player }

// PlayerLeft follows each PlayerJoined once, with the player as last shown.
type PlayerLeft struct {
	Player
	Reason LeaveReason
}

// LeaveReason is why a player is no longer shown.
type LeaveReason string

// The reasons.
const (
	OutOfInterest LeaveReason = "out of interest" // is in none of this peer's zones
	Quit          LeaveReason = "quit"            // closed its session
	TimedOut      LeaveReason = "timed out"       // was silent for 8 s
	LinkLost      LeaveReason = "link lost"       // the connection broke; it may be back
	Misbehaved    LeaveReason = "misbehaved"      // flooded, and is refused for 30 s
	Kicked        LeaveReason = "kicked"          // by the room's leader
	Banned        LeaveReason = "banned"          // likewise
)

// ProfileChanged says that a player has a new Profile. It comes with the motion that was sent with it.
type ProfileChanged struct{ Player }

// HostChanged names a zone's host, once the zone is synced and whenever that changes.
type HostChanged struct {
	Zone string
	// Host has the zero ID if there is none.
	Host peer.Info
}

// LeaderChanged names the room's leader, as the peer joins and whenever that changes.
type LeaderChanged struct{ Leader peer.Info }

// LobbyChanged says that the room's tags, lock, bans or SaveAway have; see [Session.Lobby].
type LobbyChanged struct{}

// OrderFailed says that one of this peer's orders as leader, such as a kick, was refused.
// If Err wraps [ErrUnreachable] there was no answer in 10 s, and it may have been carried out.
type OrderFailed struct{ Err error }

// Removed says that the leader has put this player out of the room, which ends the session.
// [Session.Err] then wraps [ErrKicked] or [ErrBanned]. Close it as usual.
type Removed struct {
	// Reason is [Kicked] or [Banned].
	Reason LeaveReason
	// Message is the leader's: one printable line, which may be empty.
	Message string
}

// StandingChanged gives a zone's standing, once the zone is synced and whenever that changes.
type StandingChanged struct {
	Zone     string
	Standing Standing
}

// Standing is whether what happens in a zone can be expected to last.
type Standing string

// The standings.
const (
	// Firm means that this peer is with a majority of the zone's members, and has
	// the save if its own store holds that.
	Firm Standing = "firm"
	// Provisional means that others may be playing on without it, or that its store
	// has yet to answer. Play goes on. A change lasts if the others, and the save,
	// leave that entity alone; otherwise it is [RolledBack].
	Provisional Standing = "provisional"
)

// RolledBack says that changes to an entity that this peer was shown have been
// undone, because another history of it has won. It comes ahead of the events
// that show the difference.
//
// This peer's own inputs of the last 20 s then run again, on the record that won.
// They get no second [InputResult], so don't send them again yourself. Those to a
// Confirmed class haven't had their first yet.
type RolledBack struct {
	// Entity is as it was last shown.
	Entity Entity
}

// AttributeChanged says that an entity's attribute has another value.
type AttributeChanged struct {
	Entity, Attribute string
	Value             entity.Value
}

// Spawned says that an entity has appeared: it is new, or its zone is.
type Spawned struct{ Entity Entity }

// Despawned says that an entity was despawned or has expired, or that it was a
// spawned one in a zone that this peer has left. The entity is as last shown,
// with whatever the handler that despawned it had set. One that another peer was moving
// is first shown arriving where that happened, which takes half a second at most.
type Despawned struct{ Entity Entity }

// HolderChanged says that a portable has been grabbed, dropped or lost.
type HolderChanged struct {
	Entity string
	// Holder has the zero ID if there is none.
	Holder peer.Info
}

// InputResult ends one of this peer's inputs.
type InputResult struct {
	ID            InputID
	Entity, Input string
	Status        Status
	// Reason is one printable line that says why it wasn't applied.
	Reason string
	// Reply is what the handler gave [entity.Tx.Reply], for [entity.As] to read, or the zero Value.
	Reply entity.Value
}

// Status is how an input ended.
type Status string

// The statuses.
const (
	// Applied means that a host committed it, and that the view shows the effect.
	// For a Confirmed class, it also means that the effect will last.
	Applied Status = "applied"
	// Refused means that it changed nothing.
	Refused Status = "refused"
	// Unknown means that no answer came in time. It may have been applied.
	Unknown Status = "unknown"
)

// Message is what a peer gave [Session.Send] or [Session.SendUnreliable]. One from
// a player who is joining waits for its [PlayerJoined].
type Message struct {
	// From is the peer of the link that it came on.
	From     peer.Info
	Topic    string
	Data     []byte
	Reliable bool
}

// DirectoryChanged says that the signaler is out of reach, or with a nil Err
// that it is back. A connection that is cut and resumed at once gives none.
// Another follows if the session stops trying; see [ErrGaveUp].
type DirectoryChanged struct{ Err error }

// LinkFailed says that an attempt to link with a peer has failed. More follow,
// further apart, for as long as the two share a zone. While they are linked
// through a neighbour, direct attempts go on and fail without an event.
type LinkFailed struct {
	Peer peer.ID
	// Stage is how far it came: "limit" (of Config.MaxLinks), "signaling", "ice"
	// or "handshake".
	Stage string
	// Err wraps the stage's error: [ErrLinkLimit], [ErrNoAnswer], [ErrNoPath] or
	// [ErrHandshake].
	Err error
}

// TURNRefused says that a TURN server has turned this peer away, at most once a
// minute. Err wraps [ErrTURNLogin] if that was the cause. Links that need no
// TURN are made as usual.
type TURNRefused struct{ Err error }

// Saved says that the store has acknowledged some records.
type Saved struct {
	Records int
	// Unsaved is [Session.Unsaved] in this frame.
	Unsaved int
}

// StoreChanged says that the store is failing, or with a nil Err that it no
// longer is.
type StoreChanged struct{ Err error }

// Unconverted says that an entity's save has a value of another kind than the attribute now has,
// which the class's Migrate has left so. The attribute has its default. The value stays in the save,
// where a later version's Migrate finds it.
type Unconverted struct {
	Entity, Attribute string
	Value             entity.Value
}

// Resync says that reliable messages were dropped: over 4,096, or 8 MiB, were
// waiting for Update. Unreliable ones give way first, and without an event. The
// view and the results of inputs are whole, but whatever the game builds from its
// own messages must be asked for again.
type Resync struct{}

func (Ready) event()            {}
func (Failed) event()           {}
func (Synced) event()           {}
func (ZoneChanged) event()      {}
func (ZoneFull) event()         {}
func (PlayerJoined) event()     {}
func (PlayerLeft) event()       {}
func (ProfileChanged) event()   {}
func (HostChanged) event()      {}
func (AttributeChanged) event() {}
func (HolderChanged) event()    {}
func (Spawned) event()          {}
func (Despawned) event()        {}
func (InputResult) event()      {}
func (Message) event()          {}
func (DirectoryChanged) event() {}
func (LinkFailed) event()       {}
func (TURNRefused) event()      {}
func (Saved) event()            {}
func (StoreChanged) event()     {}
func (StandingChanged) event()  {}
func (RolledBack) event()       {}
func (LeaderChanged) event()    {}
func (LobbyChanged) event()     {}
func (OrderFailed) event()      {}
func (Removed) event()          {}
func (Unconverted) event()      {}
func (LevelChanged) event()     {}
func (Resync) event()           {}
