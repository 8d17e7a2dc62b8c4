package signaling

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"slices"
)

// Guest shows that a peer is the player who holds a lasting key. A signaler learns
// nothing by which it could be that player at another.
type Guest struct {
	Key ed25519.PublicKey `json:"key"`
	// Proof is its signature of the peer's key and the challenge.
	Proof []byte `json:"proof"`
}

func vouched(peerKey ed25519.PublicKey, nonce []byte) []byte {
	return slices.Concat([]byte("zonemesh guest 1\n"), peerKey, nonce)
}

// NewGuest returns the word of a guest's key for a peer that is answering a challenge.
func NewGuest(key ed25519.PrivateKey, peerKey ed25519.PublicKey, nonce []byte) *Guest {
	return &Guest{Key: ed25519.PublicKey(key[ed25519.SeedSize:]), Proof: ed25519.Sign(key, vouched(peerKey, nonce))}
}

func (g *Guest) vouchesFor(peerKey ed25519.PublicKey, nonce []byte) bool {
	return len(g.Key) == ed25519.PublicKeySize && ed25519.Verify(g.Key, vouched(peerKey, nonce), g.Proof)
}

// Player returns the guest's ID. A token also gives its hash as an ID, but can't hold a newline.
func (g *Guest) Player() string {
	sum := sha256.Sum256(append([]byte("zonemesh guest\n"), g.Key...))
	return "guest-" + hex.EncodeToString(sum[:16])
}

// GuestToken stands in for a guest's key at a signaler without [Lobbies], which knows
// a guest by any token. It is another for each host, so none can use it elsewhere.
func GuestToken(key ed25519.PrivateKey, host string) string {
	mac := hmac.New(sha256.New, key.Seed())
	mac.Write([]byte("zonemesh guest token 1\n" + host))
	return hex.EncodeToString(mac.Sum(nil))
}
