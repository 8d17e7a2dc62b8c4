package entity

import (
	"errors"
	"fmt"

	"github.com/fxamacker/cbor/v2"
)

// Structured values are CBOR in its core deterministic encoding (RFC 8949, section 4.2.1),
// so equal values are equal bytes on every peer, whatever order a map was filled in.

// maxNesting is how deep lists, maps and structs may lie in each other.
const maxNesting = 16

var (
	encoder = newEncoder()
	decoder = newDecoder()
)

func newEncoder() cbor.EncMode {
	options := cbor.CoreDetEncOptions()
	options.NilContainers = cbor.NilContainerAsEmpty
	options.NaNConvert, options.InfConvert = cbor.NaNConvertReject, cbor.InfConvertReject
	options.Time = cbor.TimeRFC3339NanoUTC
	options.TextMarshaler = cbor.TextMarshalerTextString
	mode, err := options.EncMode()
	if err != nil {
		panic(err) // the options are constant
	}
	return mode
}

func newDecoder() cbor.DecMode {
	mode, err := cbor.DecOptions{
		MaxNestedLevels: maxNesting,
		DupMapKey:       cbor.DupMapKeyEnforcedAPF,
		IndefLength:     cbor.IndefLengthForbidden,
		NaN:             cbor.NaNDecodeForbidden,
		Inf:             cbor.InfDecodeForbidden,
		TextUnmarshaler: cbor.TextUnmarshalerTextString,
	}.DecMode()
	if err != nil {
		panic(err) // likewise
	}
	return mode
}

// Data returns a list, a map or a struct as a Value. An attribute takes up to [MaxData] bytes of its
// encoding. A struct's exported fields go by their names, or by their json tags, so a save still
// opens after fields have been added or removed. What can't be encoded and read again, such as
// a NaN, a channel or text that isn't UTF-8, gives a Value that no attribute takes.
func Data[T any](v T) Value {
	encoded, err := encode(v)
	if err == nil {
		_, err = decode[T](encoded) // the encoder lets through text that isn't UTF-8
	}
	if err != nil {
		return Value{kind: KindData, bits: unencodable, data: err.Error()}
	}
	return Value{kind: KindData, data: string(encoded)}
}

// unencodable marks a Value of [KindData] that holds an error's text.
const unencodable = 1

func encode[T any](v T) ([]byte, error) {
	encoded, err := encoder.Marshal(v)
	if err != nil {
		return nil, fmt.Errorf("can't be encoded: %w", err)
	}
	return encoded, nil
}

func decode[T any](encoded []byte) (v T, err error) {
	if err := decoder.Unmarshal(encoded, &v); err != nil {
		var zero T
		return zero, fmt.Errorf("can't be read as %T: %.150s", zero, err.Error())
	}
	return v, nil
}

func (v Value) checkData() error {
	if v.bits == unencodable {
		return errors.New(v.data)
	}
	if err := decoder.Wellformed([]byte(v.data)); err != nil {
		return fmt.Errorf("is not sound data: %w", err)
	}
	return nil
}

// As returns a copy of what [Data] was given. It fails if that doesn't fit T.
func As[T any](v Value) (T, error) {
	if v.kind != KindData {
		var zero T
		return zero, fmt.Errorf("is %v, and not data", v.kind)
	}
	return decode[T](v.Bytes())
}

// Field names an attribute whose default is [Data] of a T.
//
//	const items entity.Field[[]Item] = "items"
type Field[T any] string

// Getter is whatever has attributes: a [Tx], [Values], or a session's entity.
type Getter interface {
	Get(name string) Value
}

// Get returns a copy of the attribute. If that is no T, it returns the zero T, and in a
// handler refuses the input, so that the attribute isn't overwritten unread.
func (f Field[T]) Get(from Getter) T {
	v, err := As[T](from.Get(string(f)))
	if values, canRefuse := from.(interface{ refuse(error) }); canRefuse && err != nil {
		values.refuse(fmt.Errorf("attribute %q %w", string(f), err))
	}
	return v
}

func (v Values) refuse(why error) {
	if v.reader != nil {
		v.reader.fail(why)
	}
}

// Set writes the attribute.
func (f Field[T]) Set(tx *Tx, v T) { tx.Set(string(f), Data(v)) }

// Encode returns a value as the argument of an input whose handler is [Taking] a T.
func Encode[T any](arg T) ([]byte, error) {
	encoded, err := encode(arg)
	if err != nil {
		return nil, fmt.Errorf("the argument %w", err)
	}
	return encoded, nil
}

// Taking returns a handler that refuses any argument but an encoded T. Another player may
// have chosen the T.
func Taking[T any](handle func(tx *Tx, arg T) error) Handler {
	return func(tx *Tx) error {
		arg, err := decode[T](tx.Arg())
		if err != nil {
			return fmt.Errorf("the argument %w", err)
		}
		return handle(tx, arg)
	}
}
