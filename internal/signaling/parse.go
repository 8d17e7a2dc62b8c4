package signaling

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Limits on what a Hello carries.
const (
	MaxToken    = 8 << 10
	MaxPassword = 128
)

// Parse reads a message. It checks the syntax and that at most one known field
// is set; a message from a later version comes back empty.
func Parse(data []byte) (*Message, error) {
	var m Message
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, fmt.Errorf("the message is not valid: %.200s", err.Error())
	}
	set := 0
	for _, is := range [...]bool{
		m.Challenge != nil, m.Hello != nil, m.Welcome != nil, m.Refusal != nil, m.Time != nil,
		m.Register != nil, m.Listing != nil, m.Change != nil, m.Relay != nil, m.Bye,
		m.Query != nil, m.Page != nil, m.Leadership != nil, m.Order != nil, m.Outcome != nil, m.Notice != nil,
	} {
		if is {
			set++
		}
	}
	if set > 1 {
		return nil, errors.New("the message is of several kinds at once")
	}
	return &m, nil
}

// Encode returns the message as JSON.
func (m *Message) Encode() []byte {
	data, err := json.Marshal(m)
	if err != nil {
		panic(err) // no field of a Message can fail to encode
	}
	return data
}

func challenged(nonce []byte) []byte { return append([]byte("zonemesh hello 1\n"), nonce...) }

// Prove fills in the key and the answer to a challenge.
func (h *Hello) Prove(key ed25519.PrivateKey, nonce []byte) {
	h.Key, h.Proof = ed25519.PublicKey(key[ed25519.SeedSize:]), ed25519.Sign(key, challenged(nonce))
}

// Proves reports whether the sender holds the keys that it names.
func (h *Hello) Proves(nonce []byte) bool {
	holdsPeerKey := len(h.Key) == ed25519.PublicKeySize && ed25519.Verify(h.Key, challenged(nonce), h.Proof)
	return holdsPeerKey && (h.Guest == nil || h.Guest.vouchesFor(h.Key, nonce))
}

// Check says why the signaler won't consider h, or returns nil.
func (h *Hello) Check() *Refusal {
	if h.Version != Version {
		return Refuse(WrongProtocol, fmt.Sprintf("the signaler speaks signaling version %d and this program %d; update the older one", Version, h.Version))
	}
	room := CanonicalRoom(h.Room)
	switch {
	case h.Mode == Quick && (room != "" || h.Password != ""):
		return Refuse(BadRequest, "a quick match names no room and has no password")
	case h.Mode == Quick, h.Mode == Create && room == "":
		room = "to be given"
	case h.Mode != Create && h.Mode != JoinOnly && h.Mode != JoinOrCreate:
		return Refuse(BadRequest, fmt.Sprintf("%.20q is not a mode", h.Mode))
	}
	if h.Level != nil && h.Level.IsUnknown && (h.Mode != JoinOnly || h.Ticket != nil) {
		return Refuse(BadRequest, "a peer that has built no level can't make a room")
	}
	if h.Capacity < 0 || h.Capacity > MaxPeers {
		return Refuse(BadRequest, fmt.Sprintf("a room's capacity is at most %d", MaxPeers))
	}
	for _, field := range [...]struct {
		name string
		err  error
	}{
		{"game's name", peer.CheckText(h.Game, peer.MaxName)},
		{"room's name", peer.CheckName(room)},
		{"game's version", peer.CheckText(h.Terms.Version, peer.MaxName)},
		{"world's hash", peer.CheckText(h.Terms.World, peer.MaxName)},
		{"token", peer.CheckText(h.Token, MaxToken)},
		{"password", peer.CheckText(h.Password, MaxPassword)},
		{"player's name", peer.CheckText(h.Name, peer.MaxName)},
		{"owner", peer.CheckText(h.Owner, ticket.MaxPlayer)},
		{"room", h.Settings.Check()},
		{"room", h.Level.Check()},
		{"party", h.Party.Check(h.Capacity)},
	} {
		if field.err != nil {
			return Refuse(BadRequest, fmt.Sprintf("the %s %v", field.name, field.err))
		}
	}
	return nil
}

// Check says why the directory won't consider r, or returns nil.
func (r *Register) Check() error {
	if r.Standing != Member && r.Standing != Holder && r.Standing != Absent {
		return fmt.Errorf("%.20q is not a standing", r.Standing)
	}
	if r.Observe && (r.Zone != KeepersZone || r.Standing == Member) {
		return errors.New("only the keepers can be observed, and not by a member")
	}
	return nil
}
