package state

import (
	"encoding/binary"
	"hash/fnv"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
)

// The hashes in this file are part of the protocol.

// Digest sums up the stamps of the zones that the node has in common with a
// peer. The salt changes with every datagram, so that sixteen bits can't hide
// the same difference twice running.
func (s *State) Digest(with *Peer, salt uint16) uint16 {
	sum := uint64(salt)
	for _, z := range s.Zones.Values() {
		if with.IsMember(z.Index) {
			sum = mix(sum + uint64(z.Index)<<16 + 1<<32 + z.Replica.digest)
		}
	}
	return uint16(mix(sum))
}

// Bucket returns the part of a replica in which an entity's record is compared.
func Bucket(id string) int { return int(hashID(id) % wire.Buckets) }

func hashID(id string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(id))
	return mix(h.Sum64())
}

func hashRecord(r *entity.Record) uint64 {
	w := r.Stamp.Writer
	return mix(mix(hashID(r.ID)^r.Stamp.Counter) ^ binary.BigEndian.Uint64(w[:8]) ^ binary.BigEndian.Uint64(w[8:]))
}

// mix is the finaliser of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
