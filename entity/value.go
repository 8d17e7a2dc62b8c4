package entity

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Kind is the type of a [Value].
type Kind uint8

// The kinds. The zero Kind belongs to the zero Value, which no attribute holds.
const (
	KindBool Kind = iota + 1
	KindInt
	KindFloat
	KindText
	KindBytes
	KindData // a list, a map or a struct; see [Data]
)

// String returns the kind's name, as error messages use it.
func (k Kind) String() string {
	names := [...]string{"nothing", "bool", "int", "float", "text", "bytes", "data"}
	if int(k) < len(names) {
		return names[k]
	}
	return fmt.Sprintf("kind(%d)", uint8(k))
}

// Value is what an attribute holds. It is immutable, and == compares two.
// Reading it as another kind gives that kind's zero.
type Value struct {
	kind Kind
	bits uint64
	data string
}

// Bool returns b as a Value.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, bits: 1}
	}
	return Value{kind: KindBool}
}

// Int returns n as a Value.
func Int(n int64) Value { return Value{kind: KindInt, bits: uint64(n)} }

// Float returns f as a Value. An attribute takes only finite ones.
func Float(f float64) Value { return Value{kind: KindFloat, bits: math.Float64bits(f)} }

// Text returns s as a Value. An attribute takes UTF-8 up to [MaxValue] bytes.
func Text(s string) Value { return Value{kind: KindText, data: s} }

// Bytes returns a copy of b as a Value. An attribute takes up to [MaxValue].
func Bytes(b []byte) Value { return Value{kind: KindBytes, data: string(b)} }

// Parse reads a value of the given kind as a person would type it. Bytes are
// hexadecimal, and data is JSON.
func Parse(kind Kind, text string) (Value, error) {
	word := strings.TrimSpace(text)
	switch kind {
	case KindBool:
		if b, err := strconv.ParseBool(strings.ToLower(word)); err == nil {
			return Bool(b), nil
		}
		return Value{}, fmt.Errorf("%.40q is not true or false", text)
	case KindInt:
		if n, err := strconv.ParseInt(word, 10, 64); err == nil {
			return Int(n), nil
		}
		return Value{}, fmt.Errorf("%.40q is not a whole number", text)
	case KindFloat:
		if f, err := strconv.ParseFloat(word, 64); err == nil && Float(f).check() == nil {
			return Float(f), nil
		}
		return Value{}, fmt.Errorf("%.40q is not a number", text)
	case KindBytes:
		if b, err := hex.DecodeString(word); err == nil {
			return Bytes(b), nil
		}
		return Value{}, fmt.Errorf("%.40q is not hexadecimal", text)
	case KindData:
		v, err := parseData(word)
		if err != nil {
			return Value{}, fmt.Errorf("%.40q %w", text, err)
		}
		return v, nil
	default:
		return Text(text), nil
	}
}

// Kind returns the type of v.
func (v Value) Kind() Kind { return v.kind }

func (v Value) as(k Kind) Value {
	if v.kind != k {
		return Value{}
	}
	return v
}

// Bool returns v as a bool.
func (v Value) Bool() bool { return v.as(KindBool).bits != 0 }

// Int returns v as an integer.
func (v Value) Int() int64 { return int64(v.as(KindInt).bits) }

// Float returns v as a float.
func (v Value) Float() float64 { return math.Float64frombits(v.as(KindFloat).bits) }

// Text returns v as text. It may have come from another player.
func (v Value) Text() string { return v.as(KindText).data }

// Bytes returns a copy of v's bytes, or of the encoding of its [Data].
func (v Value) Bytes() []byte {
	if v.kind == KindData && v.bits != unencodable {
		return []byte(v.data)
	}
	return []byte(v.as(KindBytes).data)
}

// String formats v for a log or a terminal; text is quoted.
func (v Value) String() string {
	switch v.kind {
	case KindBool:
		return strconv.FormatBool(v.Bool())
	case KindInt:
		return strconv.FormatInt(v.Int(), 10)
	case KindFloat:
		return strconv.FormatFloat(v.Float(), 'g', -1, 64)
	case KindText:
		return strconv.Quote(v.data)
	case KindBytes:
		return hex.EncodeToString(v.Bytes())
	case KindData:
		if text, isJSON := v.dataAsJSON(); isJSON {
			return printable(text)
		}
		return hex.EncodeToString(v.Bytes())
	default:
		return "null"
	}
}

// printable escapes what JSON lets through, and that could steer a terminal.
func printable(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if r > 0xffff || strconv.IsPrint(r) {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		}
	}
	return escaped.String()
}

// MarshalJSON writes v as JSON. Bytes, and data that JSON has no form for, become a hexadecimal string.
func (v Value) MarshalJSON() ([]byte, error) {
	switch v.kind {
	case KindText:
		return json.Marshal(v.data)
	case KindBytes:
		return json.Marshal(v.String())
	case KindData:
		if text, isJSON := v.dataAsJSON(); isJSON {
			return []byte(printable(text)), nil
		}
		return json.Marshal(v.String())
	default:
		return []byte(v.String()), nil
	}
}

// check says why no attribute can hold v.
func (v Value) check() error {
	switch {
	case v.kind == 0:
		return errors.New("has no value")
	case v.kind == KindData && len(v.data) > MaxData:
		return fmt.Errorf("takes %d bytes to encode; the limit is %d", len(v.data), MaxData)
	case v.kind == KindData:
		return v.checkData()
	case len(v.data) > MaxValue:
		return fmt.Errorf("is %d bytes long; the limit is %d", len(v.data), MaxValue)
	case math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0):
		return fmt.Errorf("is %v", v.Float())
	case !utf8.ValidString(v.Text()):
		return errors.New("is not valid UTF-8; use Bytes")
	}
	return nil
}
