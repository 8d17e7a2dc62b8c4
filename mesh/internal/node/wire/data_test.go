package wire

import (
	"bytes"
	"errors"
	"reflect"
	"testing"

	"github.com/zonemesh/zonemesh/entity"
)

func TestDataTravelsAsItsEncoding(t *testing.T) {
	attribute := entity.Attribute{Name: "d", Value: entity.Data([]int{1, 2})}
	m := &Records{Zone: 1, Records: []*entity.Record{{ID: "pack", Stamp: entity.Stamp{Counter: 1}, Attributes: []entity.Attribute{attribute}}}}
	// The name, the kind, the length, and CBOR's array of two.
	const sound = "\x01d\x06\x03\x82\x01\x02"
	encoded := Append(nil, m)
	if got, err := Decode(encoded); !bytes.Contains(encoded, []byte(sound)) || err != nil || !reflect.DeepEqual(got, m) {
		t.Fatalf("%x decodes as %+v: %v", encoded, got, err)
	}
	for name, unsound := range map[string]string{
		"empty":     "\x01d\x06\x00",
		"cut short": "\x01d\x06\x02\x82\x01",
		"two items": "\x01d\x06\x02\x01\x02",
	} {
		if got, err := Decode(bytes.Replace(encoded, []byte(sound), []byte(unsound), 1)); !errors.Is(err, ErrMalformed) {
			t.Errorf("data that is %s decodes as %+v: %v", name, got, err)
		}
	}
}
