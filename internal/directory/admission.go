package directory

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// The steps of admitting a peer, which the signaler and the simulator both take:
// Screen, NewApplicant, Room.Admit and Admission.Welcome.

const (
	// Amnesia is how long after losing its rooms a signaler may meet peers that it has forgotten.
	Amnesia = 2 * time.Minute
	// ProbeLimit is how long a player's connection may take to answer a ping, when it is in
	// the way of the same player's next. After that it is taken for the ghost of a game that has crashed.
	ProbeLimit = 1500 * time.Millisecond
)

// Screen says why a hello is malformed, or isn't signed by the key that it
// names, or returns nil.
func Screen(hello *signaling.Hello, nonce []byte) *signaling.Refusal {
	if refusal := hello.Check(); refusal != nil {
		return refusal
	}
	if !hello.Proves(nonce) {
		return signaling.Refuse(signaling.Denied, "the hello isn't signed by its key")
	}
	return nil
}

// KeyOf returns the room that a hello asks for. Its name is empty if the hello
// asks to be given a code, or for a quick match.
func KeyOf(hello *signaling.Hello) Key {
	return Key{Game: hello.Game, Room: signaling.NormalRoom(hello.Room)}
}

// Account is who sign-in says that a peer is. The zero value is a guest.
type Account struct {
	Player string
	Role   peer.Role
	// Owner, unless empty, is whose a room is that the peer makes.
	Owner string
}

// Applicant is a peer that wants a place.
type Applicant struct {
	// Hello has been screened.
	Hello *signaling.Hello
	Account
	// Earlier is the peer's last ticket for a room of this name, if it has a valid one.
	// Password is the hash that was sealed in it.
	Earlier  *ticket.Claims
	Password []byte
	// Since is when it was first admitted, as Unix time.
	Since time.Duration
	now   time.Duration
	// Instance is the signaler that it has reached.
	Instance string
	// MustExist is for a quick match that has found the room in a list.
	MustExist bool
	// HasReclaimed says that the backend has freed a place of its player's, which still counts as taken.
	HasReclaimed bool
}

// NewApplicant returns the sender of a hello at a Unix time, as a guest. The issuer checks
// the ticket that it brings, if any. Uptime is how long the signaler has run.
func NewApplicant(hello *signaling.Hello, issuer *ticket.Issuer, now, uptime time.Duration) Applicant {
	a := Applicant{Hello: hello, Since: now, now: now}
	if hello.Ticket == nil {
		return a
	}
	earlier, err := hello.Ticket.Verify(issuer.Keys(), hello.Game, signaling.CanonicalRoom(hello.Room), now)
	if err == nil && earlier.Info().ID == a.id() && fitsTicket(hello, earlier.Level, earlier.Terms) {
		a.Earlier = &earlier
		a.Password = issuer.Unseal(earlier)
		a.Since = time.Duration(earlier.Since) * time.Millisecond
	} else if uptime < Amnesia {
		a.Since = 0 // the ticket may be this signaler's, from before it drew a new secret
	}
	return a
}

// As returns the applicant with an account. Without a player, it is one that lasts as long as the peer.
func (a Applicant) As(account Account) Applicant {
	a.Account = account
	a.Player = cmp.Or(account.Player, a.id().String())
	// A ticket vouches for a player. One who was banned can't keep it and become another.
	if a.Earlier != nil && a.Earlier.Player != a.Player {
		a.Earlier, a.Password, a.Since = nil, nil, a.now
	}
	return a
}

func (a Applicant) id() peer.ID { return peer.IDOf(a.Hello.Key) }

// expectedOwner returns whose room the applicant wants, or "" for anyone's.
func (a Applicant) expectedOwner() string {
	if a.Hello.MustOwn {
		return a.Player
	}
	return a.Hello.Owner
}

// in returns the applicant as a peer of a room with some owner.
func (a Applicant) in(owner string) signaling.Person {
	role := a.Role
	if a.Player == owner && role != peer.Dedicated {
		role = peer.Owner
	}
	return signaling.Person{Peer: a.id(), Player: a.Player, Role: role, Name: a.Hello.Name}
}

func digestOf(t signaling.Terms) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d\n%s\n%s", t.Protocol, t.Version, t.World))
	return sum[:9]
}

// Admission is a place that has been given.
type Admission struct {
	Attendee
	// Previous is the same peer's last place, or the zero Place.
	Previous Place
	// Claims are those of its ticket, but for the password.
	Claims ticket.Claims
	// Room is as the admission has left it.
	Room *Status

	password []byte
}

// Welcome returns the answer to the hello at a Unix time.
func (a Admission) Welcome(issuer *ticket.Issuer, now time.Duration) *signaling.Welcome {
	claims := a.Claims
	claims.Password = issuer.Seal(claims, a.password)
	return &signaling.Welcome{
		Ticket:       issuer.Issue(claims, now),
		Keys:         issuer.Keys(),
		Now:          now.Microseconds(),
		Capabilities: signaling.Supported,
		Notices:      a.Room.Notices.Digest(),
	}
}
