// Package spawnid makes the IDs of spawned entities. One ends in a hash of its
// zone's name, so that a host anywhere can send it an output.
package spawnid

import (
	"fmt"
	"hash/crc32"
	"strconv"
)

const (
	prefix = "~" // entity.SpawnPrefix
	zoneAt = len(prefix) + 16
)

// New returns the ID with a number in a zone.
func New(number uint64, zone string) string {
	return fmt.Sprintf("%s%016x%08x", prefix, number, crc32.ChecksumIEEE([]byte(zone)))
}

// IsOf reports whether an ID says that it is in a zone.
func IsOf(id, zone string) bool {
	if len(id) != zoneAt+8 {
		return false
	}
	hash, err := strconv.ParseUint(id[zoneAt:], 16, 32)
	return err == nil && uint32(hash) == crc32.ChecksumIEEE([]byte(zone))
}

// EndsIn is IsOf for an ID that may have a prefix, as those have under which a store files a zone's own notes.
func EndsIn(id, zone string) bool { return IsOf(id[max(len(id)-zoneAt-8, 0):], zone) }
