// Package sctp models what pion's SCTP does with a message: what it costs on the
// network, when it is acknowledged, and when it needs a guard.
package sctp

import "time"

// What pion puts on an IPv4 network, in bytes. The upload budget spends by
// this model and the simulator counts by it; a test holds it to real sockets.
const (
	// packetCost is IP 20, UDP 8, DTLS 29 and SCTP 12.
	packetCost = 69
	// chunkCost is the SCTP header of one message, whose payload is padded to four.
	chunkCost = 20
	// AckCost is an acknowledgement, which always takes a packet of its own.
	AckCost = packetCost + 16
	// GuardCost is the guard byte, in the packet of the message that it guards.
	GuardCost = chunkCost + 4
	// AckDelay is how long an acknowledgement waits for a second packet to cover.
	AckDelay = 200 * time.Millisecond
	// packetPayload is the most of a message that one packet holds.
	packetPayload = 1152
)

// Cost returns the packets and bytes that a message of n bytes takes.
func Cost(n int) (packets, bytes int) {
	packets = max((n+packetPayload-1)/packetPayload, 1)
	return packets, packets*(packetCost+chunkCost) + (n+3)&^3
}
