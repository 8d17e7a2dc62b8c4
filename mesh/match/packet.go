package match

import (
	"encoding/binary"
	"math"
)

const (
	// maxOrderBytes limits those of one packet.
	maxOrderBytes = 900
	// maxHeldOrders is how many held commands a packet repeats. An older one no longer matters.
	maxHeldOrders = 16
)

// order is a command, numbered by the tick that it is meant for.
type order[C comparable] struct {
	number  tick
	command C
	encoded string
}

// packet is what a client sends.
//
//	u16 tick, u16 newest snapshot, u8 view lag in ticks, and then for each order, oldest first:
//	u8 ticks before this one, u8 length, the command
//
// An empty one asks for the first snapshot.
type packet[C comparable] struct {
	sent, acked tick
	viewLag     uint8
	orders      []order[C]
}

// fit leaves the newest orders for a later packet, if they are too many. This one then speaks only for the time up to its last.
func (p *packet[C]) fit() {
	size := 0
	for i, o := range p.orders {
		size += 2 + len(o.encoded)
		if size > maxOrderBytes {
			p.orders, p.sent = p.orders[:i], p.orders[i-1].number
			return
		}
	}
}

func (p packet[C]) append(b []byte) []byte {
	b = binary.BigEndian.AppendUint16(b, uint16(p.sent))
	b = binary.BigEndian.AppendUint16(b, uint16(p.acked))
	b = append(b, p.viewLag)
	for _, o := range p.orders {
		if age := p.sent - o.number; age <= math.MaxUint8 {
			b = append(b, byte(age), byte(len(o.encoded)))
			b = append(b, o.encoded...)
		}
	}
	return b
}

func readPacket[C comparable](b []byte, now tick) (p packet[C], isSound bool) {
	r := &reader{rest: b}
	p.sent = now.nearest(binary.BigEndian.Uint16(r.take(2)))
	p.acked = now.nearest(binary.BigEndian.Uint16(r.take(2)))
	p.viewLag = r.take(1)[0]
	for r.hasMore() {
		age, length := r.take(1)[0], int(r.take(1)[0])
		encoded := string(r.take(length))
		if r.isBroken || length > maxCommand {
			return p, false
		}
		command, isDecoded := decode[C](encoded)
		if !isDecoded {
			return p, false
		}
		p.orders = append(p.orders, order[C]{number: p.sent - tick(age), command: command, encoded: encoded})
	}
	return p, !r.isBroken
}
