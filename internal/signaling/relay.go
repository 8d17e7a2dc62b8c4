package signaling

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Kind is the part that a Relay plays in making a link.
type Kind string

// The kinds.
const (
	Ask       Kind = "ask" // for an offer, from the side that never offers
	Offer     Kind = "offer"
	Answer    Kind = "answer"
	Candidate Kind = "candidate"
	// These two agree the keys of a tunnel. Only a neighbour carries them.
	Knock Kind = "knock"
	Greet Kind = "greet"
)

// OfTunnel reports whether k is a step in making a tunnel.
func (k Kind) OfTunnel() bool { return k == Knock || k == Greet }

// Relay goes from one peer to another. It is signed by its sender, so whoever
// carries it can drop it but can't alter it or stand in for the sender.
type Relay struct {
	Kind Kind    `json:"kind"`
	From peer.ID `json:"from"`
	To   peer.ID `json:"to"`
	// Attempt numbers the offerer's tries. In an Ask it numbers the asks.
	Attempt uint64 `json:"attempt"`
	// Round numbers the ICE restarts of that attempt, once it is open.
	Round uint32 `json:"round,omitempty"`
	// Body is a session description, one ICE candidate line, or an X25519 key in hex.
	Body string `json:"body,omitempty"`
	// Ticket is the sender's. A candidate goes without.
	Ticket    *ticket.Ticket `json:"ticket,omitempty"`
	Signature []byte         `json:"sig"`
}

func (r *Relay) signed() []byte {
	return fmt.Appendf(nil, "zonemesh relay 1\n%s\n%s\n%s\n%d\n%d\n%s", r.Kind, r.From, r.To, r.Attempt, r.Round, r.Body)
}

// Encode returns the relay as JSON, for a neighbour to carry.
func (r *Relay) Encode() string {
	data, err := json.Marshal(r)
	if err != nil {
		panic(err) // no field can fail to encode
	}
	return string(data)
}

// Sign fills in the signature.
func (r *Relay) Sign(key ed25519.PrivateKey) { r.Signature = ed25519.Sign(key, r.signed()) }

// SignedBy reports whether the key is the sender's and made the signature.
func (r *Relay) SignedBy(key ed25519.PublicKey) bool {
	return len(key) == ed25519.PublicKeySize && peer.IDOf(key) == r.From && ed25519.Verify(key, r.signed(), r.Signature)
}

// Check says why r doesn't look like a step in making a link, or returns nil.
func (r *Relay) Check() error {
	var fits bool
	switch r.Kind {
	case Ask:
		fits = r.Body == ""
	case Offer, Answer:
		fits = len(r.Body) <= MaxSDP && strings.HasPrefix(r.Body, "v=0")
	case Candidate:
		fits = peer.CheckText(r.Body, MaxCandidate) == nil && strings.HasPrefix(r.Body, "candidate:")
	case Knock, Greet:
		fits = len(r.Body) == 64
	default:
		return fmt.Errorf("only offers, answers, candidates and asks are relayed, not %.20q", r.Kind)
	}
	switch {
	case !fits:
		return fmt.Errorf("the body is not that of a WebRTC %s", r.Kind)
	case len(r.Signature) != ed25519.SignatureSize || (r.Ticket == nil) != (r.Kind == Candidate):
		return errors.New("a relay needs a signature and, unless it is a candidate, a ticket")
	case r.From == r.To:
		return errors.New("a peer can't relay to itself")
	}
	return nil
}
