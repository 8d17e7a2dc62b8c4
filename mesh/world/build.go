package world

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/problem"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// maxProblems keeps the report on a thoroughly broken world readable.
const maxProblems = 100

// New checks a spec and builds its world. The error lists every problem, one a
// line, up to 100; it unwraps to them, as that of [errors.Join] does.
func New(spec Spec) (*World, error) {
	b := builder{w: &World{
		unitsPerMetre: cmp.Or(spec.UnitsPerMetre, 1),
		margin:        cmp.Or(spec.Margin, 16),
		spawns:        slices.Clone(spec.Spawns),
		zoneIndex:     map[string]zone.Index{},
		classes:       map[string]*entity.Class{},
		defs:          map[string]*entity.Def{},
	}}
	switch w := b.w; {
	case !(w.unitsPerMetre > 0) || math.IsInf(w.unitsPerMetre, 0):
		return nil, fmt.Errorf("UnitsPerMetre is %v; it must be a number above 0", w.unitsPerMetre)
	case !(w.margin > 0) || math.IsInf(w.margin, 0):
		return nil, fmt.Errorf("the margin is %v; it must be a number of metres above 0", w.margin)
	case len(spec.Zones) > MaxZones:
		return nil, fmt.Errorf("the world has %d zones; the limit is %d", len(spec.Zones), MaxZones)
	}
	b.addClasses(spec.Classes)
	b.addZones(spec.Zones)
	b.addPlayers(spec.Players)
	b.addEntities(spec.Entities)
	for i, p := range spec.Spawns {
		b.note("spawn", fmt.Sprint(i+1), b.checkPos(p))
	}
	if len(b.problems) > 0 {
		return nil, errors.Join(b.problems...)
	}
	b.w.hash = b.w.digest()
	return b.w, nil
}

type builder struct {
	w        *World
	problems []error
	bounded  bool // some zone has an area
	faulty   bool // some area is invalid, so nothing can be said to lie outside them all
}

// note records err, if any, against the named object.
func (b *builder) note(kind, name string, err error) {
	var joined interface{ Unwrap() []error }
	switch {
	case errors.As(err, &joined):
		for _, err := range joined.Unwrap() {
			b.note(kind, name, err)
		}
	case err != nil && len(b.problems) < maxProblems:
		b.problems = append(b.problems, &problem.Of{Kind: kind, Name: name, Err: err})
	}
}

func checkName(name string) error {
	if err := peer.CheckName(name); err != nil {
		return fmt.Errorf("the name %w", err)
	}
	return nil
}

func (b *builder) checkPos(p motion.Vec) error {
	if (motion.State{Pos: p.Scale(1 / b.w.unitsPerMetre)}).Validate() != nil {
		return fmt.Errorf("position %v is not within %.0f m of the origin", p, motion.MaxCoordinate)
	}
	return nil
}

func (b *builder) addClasses(own []*entity.Class) {
	for _, c := range own {
		switch {
		case c == nil:
			b.note("class", "", errors.New("is nil"))
		case b.w.classes[c.Name] != nil:
			b.note("class", c.Name, errors.New("another class has the same name"))
		default:
			b.note("class", c.Name, c.Validate())
			b.w.classes[c.Name] = c
			b.w.hasPortables = b.w.hasPortables || c.Portable
			b.w.ownClasses = append(b.w.ownClasses, c)
		}
	}
	slices.SortFunc(b.w.ownClasses, func(c, d *entity.Class) int { return strings.Compare(c.Name, d.Name) })
	for _, c := range entity.Builtin() {
		if b.w.classes[c.Name] == nil {
			b.w.classes[c.Name] = c
		}
	}
}

func (b *builder) addZones(zones []Zone) {
	w := b.w
	w.zones = slices.Clone(zones)
	if len(zones) == 0 {
		w.zones = []Zone{{Name: DefaultZone}}
	}
	slices.SortStableFunc(w.zones, func(y, z Zone) int { return strings.Compare(y.Name, z.Name) })
	shapes := make([]zone.Shape, len(w.zones))
	for i := range w.zones {
		z := &w.zones[i]
		z.Rate, z.Capacity = cmp.Or(z.Rate, 10), cmp.Or(z.Capacity, 96)
		z.Dedicated = z.Dedicated || z.Signed
		if z.Signed {
			w.signed = append(w.signed, zone.Index(i))
		}
		note := func(err error) { b.note("zone", z.Name, err) }
		note(checkName(z.Name))
		if _, taken := w.zoneIndex[z.Name]; taken {
			note(errors.New("another zone has the same name"))
		}
		w.zoneIndex[z.Name] = zone.Index(i)
		if z.Rate < 10 || z.Rate > 30 {
			note(fmt.Errorf("the rate is %d; it must be from 10 to 30", z.Rate))
		}
		if z.Capacity < 1 || z.Capacity > MaxCapacity {
			note(fmt.Errorf("the capacity is %d; it must be from 1 to %d", z.Capacity, MaxCapacity))
		}
		if z.Area.IsZero() {
			w.roomWide = append(w.roomWide, zone.Index(i))
			if len(w.roomWide) > MaxRoomWide {
				note(fmt.Errorf("a world can have only %d zones without an area", MaxRoomWide))
			}
			continue
		}
		b.bounded = true
		lo, hi := z.Area.Bounds()
		if err := cmp.Or(z.Area.Validate(), b.checkPos(lo), b.checkPos(hi)); err != nil {
			note(err)
			b.faulty = true
			continue
		}
		shapes[i] = z.Area
	}
	w.geometry = zone.NewMap(shapes)
	for _, pair := range w.geometry.Overlaps(w.unitsPerMetre/100, maxProblems) {
		b.note("zone", w.zones[pair[0]].Name, fmt.Errorf("overlaps zone %.70q", w.zones[pair[1]].Name))
	}
}

func (b *builder) addEntities(entities []Entity) {
	w := b.w
	w.placed = make([][]*entity.Def, len(w.zones))
	var all []*entity.Def
	for _, e := range entities {
		d := b.define(e)
		all = append(all, d)
		if w.defs[e.ID] != nil {
			b.note("entity", e.ID, errors.New("another entity has the same name"))
			continue
		}
		w.defs[e.ID] = d
		if z := w.Index(d.Zone); z != zone.None {
			w.placed[z] = append(w.placed[z], d)
		}
	}
	for _, d := range all {
		for i, c := range d.Connections {
			if err := b.checkConnection(d, i); err != nil {
				b.note("entity", d.ID, fmt.Errorf("%.70s: %w", c.Output, err))
			}
		}
	}
	for z, defs := range w.placed {
		slices.SortFunc(defs, func(d, e *entity.Def) int { return strings.Compare(d.ID, e.ID) })
		if len(defs) > MaxZoneEntities {
			b.note("zone", w.zones[z].Name, fmt.Errorf("holds %d entities; the limit is %d", len(defs), MaxZoneEntities))
		}
	}
}

func (b *builder) define(e Entity) *entity.Def {
	note := func(err error) { b.note("entity", e.ID, err) }
	d := &entity.Def{
		ID: e.ID, Class: b.w.classes[e.Class], Pos: e.Pos, Size: e.Size,
		Attributes: maps.Clone(e.Attributes), Connections: slices.Clone(e.Connections),
	}
	note(checkName(e.ID))
	if entity.Spawned(e.ID) {
		note(fmt.Errorf("the name starts with %q, which is kept for spawned entities", entity.SpawnPrefix))
	}
	var err error
	d.Zone, err = b.place(e)
	note(err)
	if len(e.Connections) > entity.MaxConnections {
		note(fmt.Errorf("has %d connections; the limit is %d", len(e.Connections), entity.MaxConnections))
		d.Connections = nil
	}
	if d.Class == nil {
		note(fmt.Errorf("there is no class %.70q (the world has %s)", e.Class, strings.Join(slices.Sorted(maps.Keys(b.w.classes)), ", ")))
		d.Connections = nil
		return d
	}
	d.Portable = e.Portable || d.Class.Portable
	b.w.hasPortables = b.w.hasPortables || d.Portable
	for _, name := range slices.Sorted(maps.Keys(e.Attributes)) {
		note(d.Class.CheckAttribute(name, e.Attributes[name]))
	}
	return d
}

// place returns the name of e's zone.
func (b *builder) place(e Entity) (string, error) {
	if err := b.checkPos(e.Pos); err != nil {
		return "", err
	}
	switch {
	case e.Zone != "" && b.w.Index(e.Zone) >= b.w.firstPlayerZone:
		return "", fmt.Errorf("there is no zone %.70q", e.Zone)
	case e.Zone != "":
		return e.Zone, nil
	case !b.bounded:
		return b.w.zones[0].Name, nil
	}
	// On an outer border, a centre is in the zone that it touches.
	if z, off := b.w.geometry.Nearest(e.Pos); off <= b.w.unitsPerMetre/100 {
		return b.w.zones[z].Name, nil
	}
	if b.faulty {
		return "", nil
	}
	return "", fmt.Errorf("its centre (%g, %g) is outside every zone", e.Pos.X, e.Pos.Y)
}

func (b *builder) isSigned(zone string) bool { return b.w.Zone(b.w.Index(zone)).Signed }

func (b *builder) checkConnection(d *entity.Def, i int) error {
	c := d.Connections[i]
	target := b.w.defs[c.Target]
	switch {
	case target == nil:
		return fmt.Errorf("the target %.70q is not an entity", c.Target)
	case len(c.Arg) > entity.MaxArg:
		return fmt.Errorf("the argument is %d bytes long; the limit is %d", len(c.Arg), entity.MaxArg)
	case c.Delay < 0 || c.Delay > entity.MaxDelay:
		return fmt.Errorf("the delay %v is not between 0 and %v", c.Delay, entity.MaxDelay)
	case c.Times < 0 || c.Times > math.MaxInt32:
		return fmt.Errorf("it can't fire %d times; use 0 for no limit", c.Times)
	case c.Times > 0 && slices.Contains(d.Connections[:i], c):
		return fmt.Errorf("the counted connection to %.70q is there twice", c.Target)
	case b.isSigned(target.Zone) && !b.isSigned(d.Zone):
		return fmt.Errorf("the target %.70q is in a signed zone, which takes outputs only from others like it", c.Target)
	case target.Class != nil:
		if err := target.Class.CheckInput(c.Input); err != nil {
			return fmt.Errorf("target %q: %w", c.Target, err)
		}
	}
	return d.Class.CheckOutput(c.Output)
}
