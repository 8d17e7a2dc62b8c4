package wire

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

const (
	// MaxSealed limits the records under one signature. Whoever passes on one of them sends the hashes of all.
	MaxSealed = 16
	// SealBytes is the most that a seal adds to a message.
	SealBytes = len(peer.ID{}) + 1 + MaxSealed*len(RecordHash{}) + ed25519.SignatureSize
)

// RecordHash is the start of the SHA-256 of a record's encoding.
type RecordHash [16]byte

// HashOf returns a record's.
func HashOf(rec *entity.Record) RecordHash {
	sum := sha256.Sum256(AppendRecord(nil, rec))
	return RecordHash(sum[:])
}

// Seal is a dedicated peer's signature of some records of a signed zone.
//
//	peer Signer, count x 16 bytes, 64 bytes Signature
type Seal struct {
	Signer    peer.ID
	Hashes    []RecordHash
	Signature [ed25519.SignatureSize]byte
}

// Text returns what is signed. The signer's ticket ties its key to one room.
func (s *Seal) Text(level uint32, zoneName string) []byte {
	w := writer("zonemesh seal 1\n")
	w.u32(level)
	w.bytes(zoneName)
	w.hashes(s.Hashes)
	return w
}

func (w *writer) hashes(hashes []RecordHash) {
	w.count(len(hashes))
	for _, h := range hashes {
		*w = append(*w, h[:]...)
	}
}

// seals ends a message, and is left out if there are none.
func (w *writer) seals(seals []*Seal) {
	if len(seals) > 0 {
		w.count(len(seals))
	}
	for _, s := range seals {
		w.peer(s.Signer)
		w.hashes(s.Hashes)
		*w = append(*w, s.Signature[:]...)
	}
}

func (r *reader) seals() (seals []*Seal) {
	r.each(2*MaxRecords, func() {
		s := &Seal{Signer: r.peer()}
		r.each(MaxSealed, func() { s.Hashes = append(s.Hashes, RecordHash(r.take(len(RecordHash{})))) })
		for i := range s.Signature {
			s.Signature[i] = r.u8()
		}
		seals = append(seals, s)
	})
	return seals
}

// Signer gives the ticket of a peer whose seals are to follow on this link.
//
//	bytes, the ticket as JSON
type Signer struct{ Ticket ticket.Ticket }

func (*Signer) kind() kind { return kindSigner }

func (m *Signer) write(w *writer) {
	encoded, _ := json.Marshal(m.Ticket) // it is plain data
	w.bytes(string(encoded))
}

func (m *Signer) read(r *reader) {
	err := json.Unmarshal([]byte(r.bytes(signaling.MaxMessage)), &m.Ticket)
	// Nothing signs these, and a padded ticket might be too long to pass on.
	isPadded := func(s ticket.Signature) bool {
		return len(s.KeyID) > peer.MaxName || len(s.Bytes) > ed25519.SignatureSize
	}
	if err != nil || len(m.Ticket.Signatures) > ticket.MaxKeys || slices.ContainsFunc(m.Ticket.Signatures, isPadded) {
		r.fail(ErrMalformed)
	}
}
