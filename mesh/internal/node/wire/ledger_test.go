package wire

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

func ledgerMessages() map[string]Message {
	writer := peer.ID{0xaa, 15: 0xbb}
	ballot, stamp := ledger.Ballot{Counter: 2, Writer: writer}, entity.Stamp{Counter: 5, Writer: writer}
	stored := ledger.Version{Stored: true, Stamp: stamp, Sum: 6}
	return map[string]Message{
		"prepare": &Prepare{Zone: 1, Ballot: ballot, Confirmed: ledger.Version{Bet: 3, Change: 4, Stamp: stamp, Sum: 6}},
		"propose": &Propose{Zone: 1, Ballot: ballot, First: true, Confirmed: stored, Base: stored, Entries: Entries{"\xbe\xef"}},
		"vote":    &Vote{Zone: 1, Says: Accepts, Promised: ballot, Accepted: ballot, Confirmed: stored, Tip: stored},
		"copy": &Copy{Zone: 1, First: true, Last: true, Head: ledger.Head{
			Version: stored, Clock: 7, Fence: 8, Horizon: 1, At: time.Second,
			Voters:   []peer.ID{writer},
			Escrows:  []ledger.Escrow{{ID: 9, Source: "a", Target: "b", Zone: "z", Parcel: "\x01", MadeAt: 3}},
			Arrivals: []ledger.Arrival{{ID: 9, Refused: true, Clock: 7, ReleasedAt: time.Second}},
			Replies:  []ledger.Reply{{Input: entity.InputID{Origin: 6, Seq: 9}, Data: "\xf5", At: time.Second}},
		}},
		"want-copy": &WantCopy{Zone: 1, Since: stored},
		"deposited": &Deposited{Zone: 1, Stamp: stamp, Outcome: Conflict, Found: stored},
		"offer":     &Offer{Zone: 1, ID: 9, Clock: 7, MadeAt: 3, Source: "a", Target: "b", Parcel: "\x01"},
		"release":   &Offer{Zone: 1, ID: 9, Release: true, Clock: 7},
		"verdict":   &Verdict{ID: 9, Says: OfferStale, Fence: 8},
		"pending":   &Result{Zone: 1, Run: 2, ID: entity.InputID{Seq: 9}, Status: Pending},
		"replied":   &Result{Zone: 1, Run: 2, ID: entity.InputID{Seq: 9}, Status: Applied, Reply: "\xf5"},
	}
}

// anyLog returns one whose tail does a little of everything.
func anyLog(t testing.TB, random *rand.Rand) *ledger.Log {
	t.Helper()
	log := ledger.NewLog()
	for n := range uint64(20) {
		d := log.Draft(today + time.Duration(n)*time.Second)
		for i := range random.IntN(3) {
			r := anyRecord(random, 1)
			r.ID, r.Birth = fmt.Sprint("chest", 2*i+random.IntN(2)), nil
			d.Written = append(d.Written, r)
		}
		d.Voters = someOf(random, func(key int) peer.ID { return peer.ID{byte(key)} })
		for i, e := range d.Escrows {
			if e.IsOpen() && random.IntN(2) == 0 {
				d.Escrows[i] = e.Settled(d.Clock)
			}
		}
		d.Escrows = append(d.Escrows, ledger.Escrow{ID: n, Source: "a", Target: "b", Zone: "z", Parcel: "parcel"})
		d.Arrivals = append(d.Arrivals, ledger.Arrival{ID: n, Refused: random.IntN(2) == 0})
		d.Release(random.Uint64N(n+1), d.Clock)
		d.Reply(entity.InputID{Origin: n, Seq: 1}, "reply")
		if err := log.Add(d, peer.ID{1}); err != nil {
			t.Fatal(err)
		}
	}
	return log
}

func isSameSnapshot(a, b *ledger.Snapshot) bool {
	encode := func(s *ledger.Snapshot) []byte {
		return Append(nil, &Copy{Last: true, Records: s.Records, Head: s.Head})
	}
	return slices.Equal(encode(a), encode(b))
}

func TestEntriesRebuildTheTailThatTheyWereMadeFrom(t *testing.T) {
	for seed := range uint64(50) {
		log := anyLog(t, rand.New(rand.NewPCG(seed, 0)))
		entries := EntriesAfter(log.Confirmed, log.Tail)
		tail, err := entries.Apply(log.Confirmed)
		if err != nil || !slices.EqualFunc(tail, log.Tail, isSameSnapshot) {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if _, err := entries[:1].Apply(log.Tip()); err == nil {
			t.Fatalf("seed %d: an entry fits a later base than its own", seed)
		}
	}
}

func TestACopyComesWholeFromItsPartsUnlessAnotherOvertakesIt(t *testing.T) {
	whole := CopyOf(1, anyLog(t, rand.New(rand.NewPCG(1, 0))).Tip(), ledger.Version{})
	parts := whole.Parts(1)
	var a Assembler
	var got []*Copy
	for _, part := range slices.Concat(parts[:1], parts, parts[1:]) {
		m, err := a.Add(part)
		if err != nil {
			t.Fatal(err)
		}
		if m != nil {
			got = append(got, m)
		}
	}
	if len(parts) < 2 || len(got) != 1 || !reflect.DeepEqual(got[0].Records, whole.Records) || a.bytes != 0 {
		t.Errorf("%d parts made %d copies, and left %d bytes", len(parts), len(got), a.bytes)
	}
}

func FuzzEntry(f *testing.F) {
	log := anyLog(f, rand.New(rand.NewPCG(1, 0)))
	for _, entry := range EntriesAfter(log.Tail[9], log.Tail[10:]) {
		f.Add(entry)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		tail, err := Entries{entry}.Apply(log.Tail[9])
		if err == nil && (tail[0].Check() != nil || tail[0].Sum != ledger.New(tail[0].Head, tail[0].Records).Sum) {
			t.Errorf("it made the unsound %+v", tail[0])
		}
	})
}
