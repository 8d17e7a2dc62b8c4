package match

import (
	"encoding/binary"
	"math"
)

// maxOrders is how many commands a packet repeats, the newest included. It has none that has been obeyed.
const maxOrders = 16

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

func (p packet[C]) append(b []byte) []byte {
	b = binary.BigEndian.AppendUint16(b, uint16(p.sent))
	b = binary.BigEndian.AppendUint16(b, uint16(p.acked))
	b = append(b, p.viewLag)
	for _, o := range p.orders[max(len(p.orders)-maxOrders, 0):] {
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
		if r.isBroken || length > maxCommand || len(p.orders) == maxOrders {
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
