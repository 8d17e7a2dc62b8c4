package state

import (
	"crypto/ed25519"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// In a signed zone a dedicated peer seals the records that it sends. A member keeps each record's
// seal and passes it on, so a newcomer or a referee that has restarted can believe the member's copy.

// maxSigners limits those that one link can name. That is a dedicated peer's starts, in one life of a room.
const maxSigners = 1024

// HasSignedZone reports whether a world has.
func HasSignedZone(w *world.World) bool {
	for range w.SignedZones() {
		return true
	}
	return false
}

// Seal is one that is kept with a record.
type Seal struct {
	*wire.Seal
	ticket *ticket.Ticket // its signer's
}

// signers is the tickets that have crossed one link.
type signers struct {
	sent     map[peer.ID]bool
	received map[peer.ID]*signer
}

type signer struct {
	ticket *ticket.Ticket
	// key is nil until the ticket has been verified.
	key ed25519.PublicKey
}

// SetSeal keeps one for as long as the entity's present record. It may be nil.
func (p *Replica) SetSeal(id string, s *Seal) {
	if s != nil {
		p.seals[id] = s
	}
}

// SealOverhead returns the most that a record of a zone adds to a message besides itself.
func (s *State) SealOverhead(z zone.Index) int {
	if s.World.Zone(z).Signed {
		return wire.SealBytes
	}
	return 0
}

// SealsFor returns those of some of a replica's records, for a message to a peer.
// It sends the signers' tickets ahead, and on a dedicated peer signs what has no seal yet.
func (s *State) SealsFor(to *Peer, held *Replica, records []*entity.Record) []*wire.Seal {
	if !s.World.Zone(held.Zone).Signed {
		return nil
	}
	if s.Self.Role == peer.Dedicated {
		s.sealTheRest(held, records)
	}
	var seals []*wire.Seal
	isListed := map[*wire.Seal]bool{}
	for _, rec := range records {
		if seal := held.seals[rec.ID]; seal != nil && !isListed[seal.Seal] {
			isListed[seal.Seal] = true
			seals = append(seals, seal.Seal)
			s.introduce(to, seal)
		}
	}
	return seals
}

func (s *State) sealTheRest(held *Replica, records []*entity.Record) {
	unsealed := slices.DeleteFunc(slices.Clone(records), func(rec *entity.Record) bool { return held.seals[rec.ID] != nil })
	for batch := range slices.Chunk(unsealed, wire.MaxSealed) {
		seal := &Seal{Seal: &wire.Seal{Signer: s.Self.ID}, ticket: s.Signaler.Ticket}
		for _, rec := range batch {
			seal.Hashes = append(seal.Hashes, wire.HashOf(rec))
			held.seals[rec.ID] = seal
		}
		copy(seal.Signature[:], ed25519.Sign(s.Key, s.textOf(seal.Seal, held.Zone)))
	}
}

func (s *State) textOf(seal *wire.Seal, z zone.Index) []byte {
	return seal.Text(s.Signaler.Claims.Level, s.World.Zone(z).Name)
}

func (s *State) introduce(to *Peer, seal *Seal) {
	if to.signers.sent == nil {
		to.signers.sent = map[peer.ID]bool{}
	}
	if !to.signers.sent[seal.Signer] {
		to.signers.sent[seal.Signer] = true
		s.Send(to.ID, &wire.Signer{Ticket: *seal.ticket})
	}
}

// NoteSigner keeps a ticket that a peer has sent. It is verified once a seal depends on it.
func (s *State) NoteSigner(from *Peer, t *ticket.Ticket) {
	if from.signers.received == nil {
		from.signers.received = map[peer.ID]*signer{}
	}
	switch claims, err := t.Read(); {
	case err != nil:
		s.Drop(stats.Malformed)
	case len(from.signers.received) == maxSigners:
		s.Drop(stats.Flood)
	default:
		from.signers.received[claims.Info().ID] = &signer{ticket: t}
	}
}

// Evidence is the seals of one message.
type Evidence struct {
	st   *State
	from *Peer
	zone zone.Index

	byHash     map[wire.RecordHash]*Seal
	isVerified map[*Seal]bool
	// failed has the signers who aren't believed in this message.
	failed map[peer.ID]bool
}

// maxFailures ends the checking, so that one message can't cost many failed signatures.
const maxFailures = 8

// Evidence returns that of a message, or nil if it has none that counts.
func (s *State) Evidence(from *Peer, z zone.Index, seals []*wire.Seal) *Evidence {
	if from == nil || len(seals) == 0 || !s.World.Zone(z).Signed {
		return nil
	}
	e := &Evidence{st: s, from: from, zone: z, byHash: map[wire.RecordHash]*Seal{}, isVerified: map[*Seal]bool{}, failed: map[peer.ID]bool{}}
	for _, sent := range seals {
		by := from.signers.received[sent.Signer]
		if by == nil {
			continue
		}
		seal := &Seal{Seal: sent, ticket: by.ticket}
		for _, h := range sent.Hashes {
			e.byHash[h] = seal
		}
	}
	return e
}

// SealOf returns the genuine seal of a record, or nil. One from a dedicated peer's own link needs no check.
func (e *Evidence) SealOf(rec *entity.Record) *Seal {
	if e == nil || len(e.failed) == maxFailures {
		return nil
	}
	seal := e.byHash[wire.HashOf(rec)]
	if seal == nil || e.from.Role == peer.Dedicated || e.isVerified[seal] {
		return seal
	}
	if e.failed[seal.Signer] {
		return nil
	}
	key := e.st.keyOf(e.from.signers.received[seal.Signer])
	if key == nil || !ed25519.Verify(key, e.st.textOf(seal.Seal, e.zone), seal.Signature[:]) {
		e.failed[seal.Signer] = true
		return nil
	}
	e.isVerified[seal] = true
	return seal
}

// keyOf returns nil unless the signer has been a dedicated peer of this very room and level.
// Its ticket may have expired since, as a record can be older than a ticket lasts.
func (s *State) keyOf(by *signer) ed25519.PublicKey {
	if by.key != nil {
		return by.key
	}
	own := s.Signaler.Claims
	claims, err := by.ticket.Verify(s.Signaler.Keys, own.Game, own.Room, 0)
	isOfThisRoom := claims.Born != 0 && claims.Born == own.Born && claims.Level == own.Level
	if err == nil && isOfThisRoom && claims.Role == peer.Dedicated {
		by.key = claims.Key
	}
	return by.key
}
