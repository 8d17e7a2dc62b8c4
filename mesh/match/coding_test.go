package match

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zonemesh/zonemesh/mesh"
)

func randomItems(random *rand.Rand, from []item, n int) (items []item) {
	for id := range uint64(n) {
		it := item{id: id * id}
		if i := slices.IndexFunc(from, func(old item) bool { return old.id == it.id }); i >= 0 {
			it = from[i]
		}
		w, length := wordsOf(it.data), len(it.data)
		if length == 0 || random.IntN(10) == 0 {
			length = random.IntN(maxState + 1)
		}
		for range random.IntN(4) {
			w[random.IntN(len(w))] = int32(random.Uint32()) >> random.IntN(32)
		}
		if random.IntN(5) > 0 {
			items = append(items, item{it.id, w.data(length)})
		}
	}
	return items
}

func TestSnapshotsSurviveCodingSplittingAndShuffling(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	in := inbox{timing: carting.timing()}
	var base []item
	mostParts := 0
	for at := tick(65000); at < 66000; at += 4 {
		things := randomItems(random, base, []int{0, 5, 40, maxThings}[random.IntN(4)])
		parts := slices.Collect(split(at, byte(4*min(len(in.ring), 1)), appendDelta(nil, base, things)))
		random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		for i, part := range parts {
			if len(part) > mesh.MaxUnreliableMessage || in.take(part, at+7) != (i == len(parts)-1) || in.take(part, at+7) {
				t.Fatalf("tick %d: part %d of %d, with %d bytes, was taken wrongly", at, i, len(parts), len(part))
			}
		}
		if got := in.newest(); got.at != at || !slices.Equal(got.items, things) {
			t.Fatalf("tick %d came out as another", at)
		}
		base, mostParts = things, max(mostParts, len(parts))
	}
	if mostParts < 5 || len(in.ring) != in.ringSize() {
		t.Errorf("the most parts were %d, and the ring has %d", mostParts, len(in.ring))
	}
}

func TestOnlyChangedWordsAreSent(t *testing.T) {
	still, moved := words{1e6, 1e6, 7}, words{1e6, 1e6 - 3, 7}
	base := []item{{1, still.data(12)}, {2, still.data(12)}}
	if got := appendDelta(nil, base, []item{base[0], {2, moved.data(12)}}); !slices.Equal(got, []byte{2, changed + 0b10, 5}) {
		t.Errorf("% x", got)
	}
}

func TestAPacketSpeaksOnlyForTheCommandsThatFitInIt(t *testing.T) {
	sent := packet[uint16]{sent: 65700, acked: 65530, viewLag: 9}
	for i := range tick(240) {
		sent.orders = append(sent.orders, orderOf(65400+i, uint16(999*i)))
	}
	all := sent.orders
	sent.fit()
	got, isSound := readPacket[uint16](sent.append(nil), 65535)
	if !isSound || got.sent != all[224].number || got.acked != sent.acked || got.viewLag != 9 || !slices.Equal(got.orders, all[:225]) {
		t.Errorf("%+v", got)
	}
}

func FuzzDecoders(f *testing.F) {
	base := randomItems(rand.New(rand.NewPCG(1, 1)), nil, 5)
	for part := range split(12, 2, appendDelta(nil, base[:2], base[1:])) {
		f.Add(part)
	}
	f.Add(packet[uint16]{9, 8, 0, []order[uint16]{orderOf(7, 1)}}.append(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, ok := readPacket[uint16](data, 10); ok && len(p.orders) > len(data)/4 {
			t.Errorf("%+v", p)
		}
		if in := (inbox{timing: carting.timing(), ring: ring{{10, base}}}); in.take(data, 10) {
			things := in.newest().items
			if again, ok := readDelta(appendDelta(nil, base, things), base); !ok || !slices.Equal(again, things) {
				t.Errorf("%v doesn't survive being sent on", things)
			}
		}
	})
}
