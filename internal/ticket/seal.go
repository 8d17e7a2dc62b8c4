package ticket

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
)

// Sealed is the hash of a room's password, encrypted for each of an issuer's keys, by their IDs.
// Every peer sees the tickets of others, and without the secret can't test a guess against one.
type Sealed map[string][]byte

// Seal returns a hash for the Password of some claims, or nil for none.
func (is *Issuer) Seal(c Claims, hash []byte) Sealed {
	if len(hash) != sha256.Size {
		return nil
	}
	sealed := Sealed{}
	for i, key := range is.keys {
		sealed[key.ID] = is.mask(i, c, hash)
	}
	return sealed
}

// Unseal returns the hash in claims that have been verified, or nil if they have none.
func (is *Issuer) Unseal(c Claims) []byte {
	for i, key := range is.keys {
		if sealed := c.Password[key.ID]; len(sealed) == sha256.Size {
			return is.mask(i, c, sealed)
		}
	}
	return nil
}

// mask is its own inverse. A pad serves one birth of one room, whose password never changes.
func (is *Issuer) mask(key int, c Claims, hash []byte) []byte {
	mac := hmac.New(sha256.New, is.private[key].Seed())
	mac.Write(fmt.Appendf(nil, "zonemesh password 1\n%s\n%s\n%d", c.Game, c.Room, c.Born))
	pad := mac.Sum(nil)
	subtle.XORBytes(pad, pad, hash)
	return pad
}
