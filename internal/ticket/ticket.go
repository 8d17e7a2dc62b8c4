// Package ticket issues and checks the signaler's word on who a peer is.
package ticket

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Life is how long a ticket is good for.
const Life = 24 * time.Hour

// MaxKeys limits the keys that sign one ticket.
const MaxKeys = 4

// MaxPlayer limits the bytes in a player's ID.
const MaxPlayer = 128

// signedAs keeps a signature made for a ticket from serving as any other.
const signedAs = "zonemesh ticket 1\n"

// Why a ticket is refused.
var (
	ErrSignature = errors.New("the ticket is not signed by this room's signaler")
	ErrExpired   = errors.New("the ticket has expired")
	ErrForeign   = errors.New("the ticket is for another room")
)

// Claims is what a ticket says.
type Claims struct {
	Game string `json:"game"`
	Room string `json:"room"`
	// Key is the peer's own. Its hash is the peer's ID.
	Key    ed25519.PublicKey `json:"key"`
	Player string            `json:"player"`
	Role   peer.Role         `json:"role"`
	// Born is when the room was made, in Unix microseconds. It tells the room from others
	// that have had its name. A ticket of the first release has none.
	Born uint64 `json:"born,omitempty"`
	// Level counts the room's changes of level. Peers link only within one.
	Level uint32 `json:"level,omitempty"`
	// These are the room's too, from which a signaler that has lost the room can make it
	// again. Terms is a digest of them.
	Owner    string `json:"owner,omitempty"`
	Capacity int    `json:"capacity,omitempty"`
	Terms    []byte `json:"terms,omitempty"`
	Password Sealed `json:"password,omitempty"`
	// OwnerSaves says that the room was made by its owner, with a store, or by a visitor who named her.
	OwnerSaves bool `json:"ownerSaves,omitempty"`
	// Since is when the peer was first admitted, in Unix milliseconds. It can be no more senior.
	Since int64 `json:"since,omitempty"`
	// Arrived is when it first entered this birth of the room, and Issued when it last did, in Unix microseconds.
	Arrived int64 `json:"arrived,omitempty"`
	Issued  int64 `json:"issued,omitempty"`
	// Expires is in Unix seconds.
	Expires int64 `json:"expires"`
}

// HasExpired reports whether the ticket has, at a Unix time.
func (c Claims) HasExpired(now time.Duration) bool { return int64(now/time.Second) >= c.Expires }

// IssuedAt returns when the ticket was, as Unix time. For one of the first release it is rounded down to the second.
func (c Claims) IssuedAt() time.Duration {
	if c.Issued != 0 {
		return time.Duration(c.Issued) * time.Microsecond
	}
	return time.Duration(c.Expires)*time.Second - Life
}

// SharesBirth reports whether two tickets are for one and the same room, as far as they say.
func (c Claims) SharesBirth(other Claims) bool {
	return c.Born == other.Born || c.Born == 0 || other.Born == 0
}

// Info returns the peer that the claims describe, without a name.
func (c Claims) Info() peer.Info {
	return peer.Info{ID: peer.IDOf(c.Key), Player: c.Player, Role: c.Role}
}

// Ticket is signed claims. It carries a signature from each of the issuer's
// keys, so that while a secret is being replaced, a peer that knows only the
// old key accepts a ticket from an issuer that has both.
type Ticket struct {
	Claims     []byte      `json:"claims"` // as JSON
	Signatures []Signature `json:"signatures"`
}

// Signature is one key's signature of a ticket's claims.
type Signature struct {
	KeyID string `json:"kid"`
	Bytes []byte `json:"sig"`
}

// Key checks an issuer's signatures.
type Key struct {
	ID     string            `json:"kid"`
	Public ed25519.PublicKey `json:"key"`
}

// Issuer signs tickets. Issuers made from the same secret are interchangeable.
type Issuer struct {
	private []ed25519.PrivateKey
	keys    []Key
}

// NewIssuer derives a key from each secret.
func NewIssuer(secrets ...string) *Issuer {
	is := &Issuer{}
	for _, secret := range secrets {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(signedAs))
		private := ed25519.NewKeyFromSeed(mac.Sum(nil))
		public := ed25519.PublicKey(private[ed25519.SeedSize:])
		id := sha256.Sum256(public)
		is.private = append(is.private, private)
		is.keys = append(is.keys, Key{hex.EncodeToString(id[:4]), public})
	}
	return is
}

// Keys returns what peers need to check this issuer's tickets.
func (is *Issuer) Keys() []Key { return is.keys }

// Issue signs claims that expire a [Life] after now, a Unix time.
func (is *Issuer) Issue(c Claims, now time.Duration) Ticket {
	c.Expires = int64((now + Life) / time.Second)
	claims, err := json.Marshal(c)
	if err != nil {
		panic(err) // no field of Claims can fail to encode
	}
	return Ticket{Claims: claims, Signatures: is.Sign(signedAs, claims)}
}

// Sign returns each key's signature of a body. The purpose keeps it from serving as any other.
func (is *Issuer) Sign(purpose string, body []byte) (signatures []Signature) {
	for i, private := range is.private {
		signatures = append(signatures, Signature{is.keys[i].ID, ed25519.Sign(private, append([]byte(purpose), body...))})
	}
	return signatures
}

// IsSigned reports whether one of the keys has signed a body for a purpose.
func IsSigned(keys []Key, purpose string, body []byte, signatures []Signature) bool {
	return slices.ContainsFunc(keys, func(k Key) bool {
		i := slices.IndexFunc(signatures, func(s Signature) bool { return s.KeyID == k.ID })
		return i >= 0 && len(k.Public) == ed25519.PublicKeySize && ed25519.Verify(k.Public, append([]byte(purpose), body...), signatures[i].Bytes)
	})
}

// Read returns the claims without checking who made them. It is for a peer's
// own ticket, which it has straight from the signaler.
func (t Ticket) Read() (Claims, error) {
	var c Claims
	if err := json.Unmarshal(t.Claims, &c); err != nil {
		return Claims{}, fmt.Errorf("the ticket is unreadable: %w", err)
	}
	if len(c.Key) != ed25519.PublicKeySize || peer.CheckText(c.Player, MaxPlayer) != nil {
		return Claims{}, errors.New("the ticket names no valid peer")
	}
	return c, nil
}

// Verify returns the claims if one of the keys signed them, they are for this
// room of this game, and they haven't expired at now, a Unix time.
func (t Ticket) Verify(keys []Key, game, room string, now time.Duration) (Claims, error) {
	if !IsSigned(keys, signedAs, t.Claims, t.Signatures) {
		return Claims{}, ErrSignature
	}
	c, err := t.Read()
	switch {
	case err != nil:
		return Claims{}, err
	case c.Game != game || c.Room != room:
		return Claims{}, ErrForeign
	case c.HasExpired(now):
		return Claims{}, ErrExpired
	}
	return c, nil
}
