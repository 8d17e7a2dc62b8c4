package match

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"reflect"
)

// The limits of a game's own encodings, in bytes.
const (
	maxState   = 248
	maxCommand = 48
)

type selfCoding interface {
	encoding.BinaryAppender
	encoding.BinaryUnmarshaler
}

func encode[V any](value V, limit int) (string, error) {
	var data []byte
	var err error
	if own, isSelfCoding := any(&value).(selfCoding); isSelfCoding {
		data, err = own.AppendBinary(nil)
	} else {
		data, err = binary.Append(nil, binary.LittleEndian, &value)
	}
	if err == nil && len(data) > limit {
		err = fmt.Errorf("it takes %d bytes, and the limit is %d", len(data), limit)
	}
	if err != nil {
		return "", fmt.Errorf("encoding a %T: %w", value, err)
	}
	return string(data), nil
}

func decode[V any](data string) (value V, isSound bool) {
	if own, isSelfCoding := any(&value).(selfCoding); isSelfCoding {
		err := own.UnmarshalBinary([]byte(data))
		return value, err == nil
	}
	n, err := binary.Decode([]byte(data), binary.LittleEndian, &value)
	return value, err == nil && n == len(data)
}

// checkCoding says why a type can't be sent.
func checkCoding[V any](limit int) error {
	var zero V
	if _, isSelfCoding := any(&zero).(selfCoding); isSelfCoding {
		return nil
	}
	if binary.Size(&zero) < 0 || hasUnexportedField(reflect.TypeFor[V]()) {
		return fmt.Errorf("%T needs AppendBinary and UnmarshalBinary, or else only exported fields of fixed size, such as int32 in place of int", zero)
	}
	_, err := encode(zero, limit)
	return err
}

// hasUnexportedField finds what package binary would panic at.
func hasUnexportedField(t reflect.Type) bool {
	if t.Kind() == reflect.Array {
		return hasUnexportedField(t.Elem())
	}
	if t.Kind() != reflect.Struct {
		return false
	}
	for field := range t.Fields() {
		if field.Name != "_" && (!field.IsExported() || hasUnexportedField(field.Type)) {
			return true
		}
	}
	return false
}
