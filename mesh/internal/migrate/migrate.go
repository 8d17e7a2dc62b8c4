// Package migrate brings a saved record up to the class that the game has today.
//
// All peers of a room have the same classes, so a record in play has neither a version nor
// values that don't fit. Those are taken off as it is loaded, and put back as it is saved.
// Its stamp stays, so two peers that load one save hold the very same record, and the store
// keeps the original until the entity next changes.
package migrate

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Loaded is a saved record, as today's class can hold it.
type Loaded struct {
	Record *entity.Record
	// Unconverted holds the saved values that it can't.
	Unconverted []entity.Attribute
}

// Load returns a saved record for play. An error means that the record must be left as it is.
func Load(class *entity.Class, saved *entity.Record) (Loaded, error) {
	if saved.Version > class.Version {
		return Loaded{}, fmt.Errorf("%w (it is of version %d of class %s, and the game has %d)", entity.ErrLaterFormat, saved.Version, class.Name, class.Version)
	}
	if isCurrent(class, saved) {
		return Loaded{Record: bare(saved, saved.Attributes)}, nil
	}
	// Values that were set aside earlier get another chance.
	attributes := entity.Attributes{}
	for _, a := range slices.Concat(saved.Attributes, apart(saved.Attributes, saved.Unconverted)) {
		attributes[a.Name] = a.Value
	}
	isDespawned := saved.Gone && !saved.Portable.HasLeft()
	if saved.Version < class.Version && class.Migrate != nil && !isDespawned {
		if err := run(class, saved.Version, attributes); err != nil {
			return Loaded{}, fmt.Errorf("migrating it from version %d of class %s: %w", saved.Version, class.Name, err)
		}
	}
	var fitting, unconverted []entity.Attribute
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if v, fits := convert(class, name, attributes[name]); fits {
			fitting = append(fitting, entity.Attribute{Name: name, Value: v})
		} else {
			unconverted = append(unconverted, entity.Attribute{Name: name, Value: attributes[name]})
		}
	}
	if len(unconverted) > entity.MaxAttributes {
		return Loaded{}, fmt.Errorf("%d of its values don't fit class %s, and a record keeps %d such", len(unconverted), class.Name, entity.MaxAttributes)
	}
	r := bare(saved, fitting)
	if r.Size() > entity.MaxRecord {
		return Loaded{}, fmt.Errorf("migrated from version %d of class %s, it takes %d bytes; the limit is %d", saved.Version, class.Name, r.Size(), entity.MaxRecord)
	}
	return Loaded{Record: r, Unconverted: unconverted}, nil
}

func isCurrent(class *entity.Class, saved *entity.Record) bool {
	isMisfit := func(a entity.Attribute) bool { return class.CheckAttribute(a.Name, a.Value) != nil }
	return saved.Version == class.Version && len(saved.Unconverted) == 0 && !slices.ContainsFunc(saved.Attributes, isMisfit)
}

func bare(saved *entity.Record, attributes []entity.Attribute) *entity.Record {
	r := *saved
	r.Attributes, r.Version, r.Unconverted = attributes, 0, nil
	return &r
}

// apart renames each unconverted value whose attribute has been written since, from gold to gold~1.
// So a migration can still find it, and it never comes back by itself.
func apart(written, unconverted []entity.Attribute) []entity.Attribute {
	all := slices.Concat(written, unconverted)
	isAmong := func(attributes []entity.Attribute, name string) bool {
		return slices.ContainsFunc(attributes, func(a entity.Attribute) bool { return a.Name == name })
	}
	for i := len(written); i < len(all); i++ {
		name := all[i].Name
		if !isAmong(all[:i], name) {
			continue
		}
		stem := strings.ToValidUTF8(name[:min(len(name), peer.MaxName-len("~99"))], "")
		for n := 1; isAmong(all, name); n++ {
			name = fmt.Sprintf("%s~%d", stem, n)
		}
		all[i].Name = name
	}
	return all[len(written):]
}

func run(class *entity.Class, from int, attributes entity.Attributes) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("it panicked: %v", p)
		}
	}()
	if err := class.Migrate(from, attributes); err != nil {
		return err
	}
	// What no class could hold can't be stored either.
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if err := peer.CheckName(name); err != nil {
			return fmt.Errorf("the attribute name %.70q %w", name, err)
		}
		anyKind := entity.Class{Attributes: attributes}
		if err := anyKind.CheckAttribute(name, attributes[name]); err != nil {
			return err
		}
	}
	return nil
}

// convert changes a number's kind, where that loses nothing.
func convert(class *entity.Class, name string, v entity.Value) (converted entity.Value, fits bool) {
	const exactUpTo = 1 << 53
	switch want := class.Attributes[name].Kind(); {
	case want == entity.KindFloat && v.Kind() == entity.KindInt && v.Int() >= -exactUpTo && v.Int() <= exactUpTo:
		v = entity.Float(float64(v.Int()))
	case want == entity.KindInt && v.Kind() == entity.KindFloat && v.Float() == math.Trunc(v.Float()) && math.Abs(v.Float()) <= exactUpTo:
		v = entity.Int(int64(v.Float()))
	}
	return v, class.CheckAttribute(name, v) == nil
}

// ForStore returns a record of a class as it is saved.
func ForStore(class *entity.Class, r *entity.Record, unconverted []entity.Attribute) *entity.Record {
	if class.Version == 0 && len(unconverted) == 0 {
		return r
	}
	saved := *r
	saved.Version, saved.Unconverted = class.Version, apart(r.Attributes, unconverted)
	return &saved
}
