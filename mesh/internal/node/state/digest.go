package state

import (
	"encoding/binary"
	"hash/crc32"
	"hash/fnv"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
)

// The hashes in this file are part of the protocol.

// Digest sums up the records of the zones that the node has in common with a
// peer. The salt changes with every datagram, so that sixteen bits can't hide
// the same difference twice running.
func (s *State) Digest(with *Peer, salt uint16) uint16 {
	sum := uint64(salt)
	for _, z := range s.Zones.Values() {
		if with.IsMember(z.Index) {
			v := z.Replica.LedgerVersion()
			sum = mix(sum + uint64(z.Index)<<16 + 1<<32 + z.Replica.sumsFor(with).whole + v.Stamp.Counter + v.Sum)
		}
	}
	return uint16(mix(sum))
}

// sums is the XOR of the hashes of a replica's records, in all and by bucket.
type sums struct {
	whole   uint64
	buckets [wire.Buckets]uint32
}

func (s *sums) toggle(id string, hash uint64) {
	s.whole ^= hash
	s.buckets[Bucket(id)] ^= uint32(hash)
}

// sumsFor returns those that a peer computes too.
func (p *Replica) sumsFor(with *Peer) *sums {
	if with.Capabilities.Has(wire.DigestsContent) {
		return &p.contentSums
	}
	return &p.stampSums
}

// Digests returns the sum of the records in each bucket, to compare with a peer's.
func (p *Replica) Digests(with *Peer) [wire.Buckets]uint32 { return p.sumsFor(with).buckets }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ChecksumOf returns the CRC-32C of a record's encoding.
func (p *Replica) ChecksumOf(r *entity.Record) uint32 {
	p.encoded = wire.AppendRecord(p.encoded[:0], r)
	return crc32.Checksum(p.encoded, castagnoli)
}

// GetSummed is Get, with the record's checksum.
func (p *Replica) GetSummed(id string) (*entity.Record, uint32) {
	if i, ok := p.find(id); ok {
		return p.records[i], p.checksums[i]
	}
	return nil, 0
}

// toggleSums adds a record to the sums, or takes it out again.
func (p *Replica) toggleSums(r *entity.Record, checksum uint32) {
	p.stampSums.toggle(r.ID, hashStamp(r))
	p.contentSums.toggle(r.ID, hashContent(r, checksum))
}

// Checkpoint sums up the records that don't expire before a room time.
func (p *Replica) Checkpoint(horizon time.Duration) wire.Checkpoint {
	horizon = horizon.Truncate(time.Millisecond)
	sum := p.contentSums.whole
	if p.expires <= horizon {
		for i, r := range p.records {
			if r.Expired(horizon) && !p.IsInLedger(r) {
				sum ^= hashContent(r, p.checksums[i])
			}
		}
	}
	return wire.Checkpoint{Horizon: horizon, Sum: uint32(sum)}
}

func hashContent(r *entity.Record, checksum uint32) uint64 {
	return mix(hashStamp(r) ^ uint64(checksum))
}

// Bucket returns the part of a replica in which an entity's record is compared.
func Bucket(id string) int { return int(hashID(id) % wire.Buckets) }

func hashID(id string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(id))
	return mix(h.Sum64())
}

func hashStamp(r *entity.Record) uint64 {
	w := r.Stamp.Writer
	return mix(mix(hashID(r.ID)^r.Stamp.Counter) ^ binary.BigEndian.Uint64(w[:8]) ^ binary.BigEndian.Uint64(w[8:]))
}

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
