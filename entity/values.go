package entity

import (
	"iter"
	"maps"
	"slices"
)

// Values reads an entity's attributes: what its record says, or else the
// defaults. An attribute that the entity lacks reads as zero, and the zero
// Values lacks them all.
type Values struct {
	def    *Def
	record *Record
	// reader is the handler that these were given to, if any.
	reader *Tx
}

// Values returns the attributes of d under r, which may be nil.
func (d *Def) Values(r *Record) Values { return Values{def: d, record: r} }

// Get returns the named attribute.
func (v Values) Get(name string) Value {
	if v.record != nil {
		if i, ok := v.record.find(name); ok {
			return v.record.Attributes[i].Value
		}
	}
	if v.def == nil {
		return Value{}
	}
	if value, ok := v.def.Attributes[name]; ok {
		return value
	}
	return v.def.Class.Attributes[name]
}

// Bool returns the named attribute as a bool.
func (v Values) Bool(name string) bool { return v.Get(name).Bool() }

// Int returns the named attribute as an integer.
func (v Values) Int(name string) int64 { return v.Get(name).Int() }

// Float returns the named attribute as a float.
func (v Values) Float(name string) float64 { return v.Get(name).Float() }

// Text returns the named attribute as text.
func (v Values) Text(name string) string { return v.Get(name).Text() }

// Bytes returns a copy of the named attribute's bytes.
func (v Values) Bytes(name string) []byte { return v.Get(name).Bytes() }

// All yields every attribute, sorted by name.
func (v Values) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if v.def == nil {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(v.def.Class.Attributes)) {
			if !yield(name, v.Get(name)) {
				return
			}
		}
	}
}
