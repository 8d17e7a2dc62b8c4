package entity_test

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/zonemesh/zonemesh/entity"
)

type item struct {
	Name  string `json:"name"`
	Count int    `json:"count,omitempty"`
}

const items entity.Field[[]item] = "items"

func packClass() *entity.Class {
	return &entity.Class{
		Name:       "pack",
		Attributes: entity.Attributes{"items": entity.Data([]item{})},
		Inputs: map[string]entity.Handler{
			"Put": entity.Taking(func(tx *entity.Tx, it item) error {
				items.Set(tx, append(items.Get(tx), it))
				return nil
			}),
			"Cut": func(tx *entity.Tx) error {
				items.Set(tx, []item{{Name: "café"[:4]}})
				return nil
			},
			"Spoil": func(tx *entity.Tx) error {
				tx.Set("items", entity.Data([]float64{math.NaN()}))
				return nil
			},
		},
	}
}

func encoded[T any](t *testing.T, arg T) string {
	t.Helper()
	b, err := entity.Encode(arg)
	if err != nil {
		t.Fatal(err)
	}
	return string(b)
}

func TestDataHasTheCoreDeterministicEncoding(t *testing.T) {
	for want, v := range map[string]entity.Value{
		// From RFC 8949, appendix A.
		"83010203":           entity.Data([]int{1, 2, 3}),
		"a26161016162820203": entity.Data(map[string]any{"b": []int{2, 3}, "a": 1}),
		"f93e00":             entity.Data(1.5),
		// Shorter keys come first, whatever the order of a struct's fields.
		"a2617a0162616102": entity.Data(struct {
			AA int `json:"aa"`
			Z  int `json:"z"`
		}{2, 1}),
		"80": entity.Data([]item(nil)),
	} {
		if got := hex.EncodeToString(v.Bytes()); got != want {
			t.Errorf("%v is encoded as %s, want %s", v, got, want)
		}
	}
}

func TestAHandlerTakesAndKeepsTypedValues(t *testing.T) {
	b := newBench(packClass(), nil)
	want := []item{{"sword", 1}, {"arrow", 20}}
	for _, it := range want {
		if err := b.send(1, "Put", encoded(t, it)); err != nil {
			t.Fatal(err)
		}
	}
	if got := items.Get(b.def.Values(b.record)); !reflect.DeepEqual(got, want) {
		t.Errorf("the pack holds %v", got)
	}
}

func TestWhatIsNotTheTypeOrTooLargeIsRefused(t *testing.T) {
	nearlyFull := entity.Data([]item{{Name: strings.Repeat("x", entity.MaxData-100)}})
	for name, c := range map[string]struct {
		holds            entity.Value
		input, arg, want string
	}{
		"no argument":          {input: "Put", want: "the argument can't be read as entity_test.item"},
		"another type":         {input: "Put", arg: encoded(t, []int{1}), want: "the argument can't be read"},
		"a key twice":          {input: "Put", arg: "\xa2\x64name\x61a\x64name\x61b", want: "duplicate"},
		"a length that lies":   {input: "Put", arg: "\x9b\x7f\xff\xff\xff\xff\xff\xff\xff", want: "the argument can't be read"},
		"half a letter":        {input: "Cut", want: "invalid UTF-8"},
		"a NaN":                {input: "Spoil", want: "NaN"},
		"over the limit":       {holds: nearlyFull, input: "Put", arg: encoded(t, item{Name: strings.Repeat("y", 200)}), want: "the limit is 8192"},
		"saved as other types": {holds: entity.Data([]int{7}), input: "Put", arg: encoded(t, item{}), want: `attribute "items" can't be read as []entity_test.item`},
	} {
		b := newBench(packClass(), nil)
		if c.holds.Kind() != 0 {
			b.def.Attributes = entity.Attributes{"items": c.holds}
		}
		if err := b.send(1, c.input, c.arg); err == nil || !strings.Contains(err.Error(), c.want) || len(b.record.Attributes) > 0 {
			t.Errorf("%s: %v, and the record has %v", name, err, b.record.Attributes)
		}
	}
}

func TestDataIsShownAndTypedAsJSON(t *testing.T) {
	for text, v := range map[string]entity.Value{
		`[{"count":2,"name":"key"}]`:  entity.Data([]item{{"key", 2}}),
		`{"a":1.0,"b":-1,"c":null}`:   entity.Data(map[string]any{"a": 1.0, "b": -1, "c": nil}),
		`[18446744073709551615]`:      entity.Data([]uint64{math.MaxUint64}),
		`["\u001b[2J\u009b\u202e é"]`: entity.Data([]string{"\x1b[2J\u009b\u202e é"}),
	} {
		parsed, err := entity.Parse(entity.KindData, text)
		if v.String() != text || parsed != v || err != nil {
			t.Errorf("%s is shown as %v, and parsed as %v: %v", text, v, parsed, err)
		}
	}
	for _, text := range []string{``, `[1,]`, `[1] [2]`, `[1e999]`, strings.Repeat("[", 20) + strings.Repeat("]", 20)} {
		if v, err := entity.Parse(entity.KindData, text); err == nil {
			t.Errorf("%s is parsed as %v", text, v)
		}
	}
}

func TestARecordHasTheFirstFormatUnlessItNeedsTheSecond(t *testing.T) {
	holding := func(v entity.Value) entity.Record {
		return entity.Record{ID: "it", Stamp: entity.Stamp{Counter: 1}, Attributes: []entity.Attribute{{Name: "a", Value: v}}}
	}
	versioned := holding(entity.Int(1))
	versioned.Version = 1
	for name, c := range map[string]struct {
		record entity.Record
		format int
	}{
		"a number":                  {holding(entity.Int(1)), 1},
		"an empty text":             {holding(entity.Text("")), 1},
		"a version":                 {versioned, 2},
		"data":                      {holding(entity.Data([]item{{"key", 2}})), 2},
		"data that is nothing":      {holding(entity.Data[*item](nil)), 2},
		"data that JSON can't hold": {holding(entity.Data(map[int][]byte{1: {0xff}})), 2},
	} {
		data, err := c.record.MarshalBinary()
		var head struct{ Format int }
		var back entity.Record
		if err != nil || json.Unmarshal(data, &head) != nil || head.Format != c.format {
			t.Errorf("%s is saved as %s: %v", name, data, err)
		}
		if err := back.UnmarshalBinary(data); err != nil || !reflect.DeepEqual(back, c.record) {
			t.Errorf("%s comes back as %+v: %v", name, back, err)
		}
	}
}
