package ledger

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

const today = 1_800_000_000 * time.Second

func add(t *testing.T, log *Log, at time.Duration, edit func(*Draft)) {
	t.Helper()
	d := log.Draft(today + at)
	edit(d)
	if err := log.Add(d, peer.ID{1}); err != nil {
		t.Fatal(err)
	}
}

func change(*Draft)   {}
func upkeep(d *Draft) { d.IsUpkeep = true }
func bet(d *Draft)    { d.IsUpkeep, d.IsBet = true, true }
func store(d *Draft)  { d.Stored = true }

func TestWhichOfTwoHistoriesWins(t *testing.T) {
	type history []func(*Draft)
	for name, c := range map[string]struct{ winner, loser history }{
		"the side that gave the other up":   {history{bet, change}, history{change, change, change}},
		"unless it has changed nothing":     {history{change}, history{bet, upkeep, upkeep}},
		"the save, against any later play":  {history{store}, history{bet, change, change}},
		"a later entry of the same history": {history{change, upkeep}, history{change}},
	} {
		tip := func(h history) Version {
			log := NewLog()
			for i, edit := range slices.Concat(history{change}, h) {
				add(t, log, time.Duration(i)*time.Second, edit)
			}
			return log.Tip().Version
		}
		if tip(c.winner).Compare(tip(c.loser)) <= 0 {
			t.Errorf("%s: %+v doesn't beat %+v", name, tip(c.winner), tip(c.loser))
		}
	}
}

func TestAnEntryThatWasDroppedLendsItsStampToNoOther(t *testing.T) {
	log := NewLog()
	add(t, log, 0, change)
	dropped := log.Tip().Stamp
	log.Tail = nil
	add(t, log, 0, change)
	if log.Tip().Stamp == dropped {
		t.Errorf("both have %v", dropped)
	}
}

func TestOnlyAReleasedArrivalIsForgottenAndThatRaisesTheFence(t *testing.T) {
	log := NewLog()
	add(t, log, 0, func(d *Draft) { d.Arrivals = []Arrival{{ID: 1}, {ID: 2}} })
	add(t, log, time.Second, func(d *Draft) { d.Release(2, 77) })
	add(t, log, entity.MaxDelay, change)
	if tip := log.Tip(); !slices.Equal(tip.Arrivals, []Arrival{{ID: 1}}) || tip.Fence != 77 {
		t.Errorf("the head is %+v", tip.Head)
	}
}

func TestOnlyAFullLedgerForgetsAnAbandonedArrivalAndThatRaisesTheHorizon(t *testing.T) {
	log, madeAt := NewLog(), uint64(today.Milliseconds())
	add(t, log, 0, func(d *Draft) {
		for i := range uint64(MaxArrivals) {
			d.Arrivals = append(d.Arrivals, Arrival{ID: i, Clock: madeAt + i})
		}
	})
	add(t, log, time.Minute, change)
	if tip := log.Tip(); len(tip.Arrivals) != MaxArrivals {
		t.Fatalf("after a minute it has %d", len(tip.Arrivals))
	}
	add(t, log, 2*time.Hour, change)
	add(t, log, 3*time.Hour, change)
	if tip := log.Tip(); len(tip.Arrivals) != MaxArrivals-1 || tip.Arrival(0) != nil || tip.Horizon != madeAt {
		t.Errorf("it has %d, and the horizon %d", len(tip.Arrivals), tip.Horizon)
	}
}

func TestSettledEscrowsGiveWayToOpenOnesAndOpenOnesToNothing(t *testing.T) {
	log := NewLog()
	open := Escrow{Source: "a", Target: "b", Zone: "z"}
	add(t, log, 0, func(d *Draft) { d.Escrows = append(slices.Repeat([]Escrow{open}, MaxEscrows-1), open.Settled(1)) })
	another := func(d *Draft) { d.Escrows = append(d.Escrows, open) }
	add(t, log, 0, another)
	d := log.Draft(today)
	another(d)
	if err := log.Add(d, peer.ID{1}); err == nil || !strings.Contains(err.Error(), "128 parcels") {
		t.Errorf("the error is %v", err)
	}
}

func TestAHeadAtAllItsLimitsIsSavedWhole(t *testing.T) {
	long := strings.Repeat("x", peer.MaxName)
	for _, e := range []Escrow{
		{ID: math.MaxUint64, Source: long, Target: long, Zone: long, Room: long, Parcel: strings.Repeat("\xff", entity.MaxArg)},
		{ID: math.MaxUint64, Source: long, Target: "b", Zone: "z", Room: "r", MadeAt: MaxCounter, SettledAt: MaxCounter},
	} {
		h := Head{Version: Version{Stored: true, Stamp: entity.Stamp{Counter: 1}, Sum: math.MaxUint64}, Clock: MaxCounter, Fence: MaxCounter, Horizon: MaxCounter, At: today}
		h.Escrows = slices.Repeat([]Escrow{e}, min(MaxEscrows, MaxEscrowBytes/e.Size()))
		h.Arrivals = slices.Repeat([]Arrival{{ID: math.MaxUint64, Refused: true, Clock: MaxCounter, ReleasedAt: today}}, MaxArrivals)
		h.Replies = slices.Repeat([]Reply{{Input: entity.InputID{Origin: math.MaxUint64, Seq: math.MaxUint32}, Data: "\x01", At: today}}, MaxReplies-4)
		saved, err := h.Record("hall").MarshalBinary()
		var r entity.Record
		if err = errors.Join(err, r.UnmarshalBinary(saved)); err != nil {
			t.Fatal(err)
		}
		if again, err := HeadOf(&r); err != nil || !reflect.DeepEqual(again, h) {
			t.Errorf("it came back otherwise: %v", err)
		}
	}
}

func TestASavedHeadThatCantBeReadSaysWhy(t *testing.T) {
	for want, a := range map[error]entity.Attribute{
		entity.ErrLaterFormat: {Name: "head", Value: entity.Data(savedHead{Format: headFormat + 1})},
		entity.ErrDamaged:     {Name: "escrows0", Value: entity.Data([]savedEscrow{{Source: "\x1b"}})},
	} {
		if _, err := HeadOf(&entity.Record{Attributes: []entity.Attribute{a}}); !errors.Is(err, want) {
			t.Errorf("the error is %v, want %v", err, want)
		}
	}
}

func FuzzSavedHead(f *testing.F) {
	sound := Head{
		Escrows:  []Escrow{{ID: 1, Source: "pack", Target: "chest", Zone: "hall", Parcel: "\x01"}},
		Arrivals: []Arrival{{ID: 2, Clock: 3}},
		Replies:  []Reply{{Data: "\x01", At: today}},
	}
	for _, a := range sound.Record("hall").Attributes {
		f.Add(a.Name, a.Value.Bytes())
	}
	f.Fuzz(func(t *testing.T, name string, encoded []byte) {
		attribute := entity.Attribute{Name: name, Value: entity.Data(cbor.RawMessage(encoded))}
		first, err := HeadOf(&entity.Record{Attributes: []entity.Attribute{attribute}})
		if err != nil {
			return
		}
		if again, err := HeadOf(first.Record("hall")); err != nil || !reflect.DeepEqual(first, again) {
			t.Errorf("%+v came back as %+v: %v", first, again, err)
		}
	})
}
