package entity_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/zonemesh/zonemesh/entity"
)

const saved = `{"format":1,"id":"~1","counter":5,"writer":"aa0000000000000000000000000000bb","birth":{"class":"loot","pos":[1,2,0]},` +
	`"attributes":[{"name":"gold","kind":"int","value":"5"}],"pending":[{"id":7,"target":"n","input":"Add","arg":"MQ==","due":1000,"depth":1}]}`

func TestASavedRecordThatCouldNotGoOnTheWireIsDamaged(t *testing.T) {
	if err := new(entity.Record).UnmarshalBinary([]byte(saved)); err != nil {
		t.Fatal(err)
	}
	for _, edit := range [][2]string{
		{`"format":1,`, ``}, {`"~1"`, `""`}, {`"counter":5`, `"counter":0`}, {`"int"`, `"list"`}, {`"5"`, `"five"`},
		{`"Add"`, `"\n"`}, {`1000`, `-1`}, {`"depth":1`, `"depth":17`}, {`]}`, `]`},
	} {
		if err := new(entity.Record).UnmarshalBinary([]byte(strings.Replace(saved, edit[0], edit[1], 1))); !errors.Is(err, entity.ErrDamaged) {
			t.Errorf("with %s for %s: %v", edit[1], edit[0], err)
		}
	}
}

func FuzzSavedRecord(f *testing.F) {
	f.Add([]byte(saved))
	f.Add([]byte(strings.Replace(saved, `"kind":"int","value":"5"`, `"kind":"data","json":[{"a":1.0,"b":null}]`, 1)))
	f.Add([]byte(strings.Replace(saved, `"kind":"int","value":"5"}]`, `"kind":"data","value":"a10141ff"}],"version":2,"unconverted":[{"name":"a","kind":"text"}]`, 1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, again entity.Record
		if first.UnmarshalBinary(data) != nil {
			return
		}
		if len(first.Tied) == 0 {
			first.Tied = nil
		}
		data, err := first.MarshalBinary()
		if err = errors.Join(err, again.UnmarshalBinary(data)); err != nil || !reflect.DeepEqual(first, again) {
			t.Errorf("%+v came back as %+v: %v", first, again, err)
		}
	})
}

func FuzzDataAsPeopleTypeIt(f *testing.F) {
	f.Add(`[{"name": "arrow", "count": 20, "weight": 0.5}, null, true]`)
	f.Add(`{"a": 1e400, "a": 18446744073709551616}`)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := entity.Parse(entity.KindData, text)
		if err != nil {
			return
		}
		if again, err := entity.Parse(entity.KindData, first.String()); err != nil || again != first {
			t.Errorf("%v came back as %v: %v", first, again, err)
		}
	})
}
