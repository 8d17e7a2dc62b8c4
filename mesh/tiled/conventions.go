package tiled

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/problem"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// builder makes one world of the objects of some maps.
type builder struct {
	spec            world.Spec
	classes         map[string]*entity.Class // by name, in lower case
	zones, entities *register
	maps            *zone.Map // their areas
}

// buildWorld gives a map, and each map of it, their World and their Objects.
func (l *loader) buildWorld(whole *Map, parts []*part) {
	b := builder{
		spec:     world.Spec{Classes: l.options.Classes, Players: l.options.Players, UnitsPerMetre: parts[0].unitsPerMetre},
		classes:  map[string]*entity.Class{},
		zones:    newRegister(),
		entities: newRegister(),
		maps:     layout(parts),
	}
	for _, c := range slices.Concat(entity.Builtin(), l.options.Classes) {
		if c != nil {
			b.classes[strings.ToLower(c.Name)] = c
		}
	}
	usualMargin := float64(defaultMargin)
	if whole.Maps != nil {
		usualMargin = fields{l, "the world", whole.Properties}.margin(usualMargin)
	}
	for _, p := range parts {
		b.spec.Margin = max(b.spec.Margin, fields{p.loader, "the map", p.Properties}.margin(usualMargin))
		b.sort(p)
	}
	b.zones.assignIDs()
	b.entities.assignIDs()
	for _, z := range b.zones.entries {
		b.spec.Zones = append(b.spec.Zones, z.zone())
	}
	for _, e := range b.entities.entries {
		e.Entity = e.id
		b.spec.Entities = append(b.spec.Entities, b.entity(e))
	}
	var err error
	whole.World, err = world.New(b.spec)
	b.blame(err, l)
	for _, m := range append([]*Map{whole}, whole.Maps...) {
		m.World = whole.World
		for _, layer := range m.Layers {
			m.Objects = append(m.Objects, layer.Objects...)
		}
	}
}

// defaultMargin is that of a [world.Spec].
const defaultMargin = 16

func (f fields) margin(unlessSet float64) float64 {
	margin := f.get("margin", entity.Float(0)).Float()
	if margin < 0 {
		f.note(fmt.Errorf("the margin is %v; it must be a number of metres above 0", margin))
	}
	return cmp.Or(margin, unlessSet)
}

// sort tells a map's zones, spawns and entities from its other objects.
func (b *builder) sort(p *part) {
	hasOwnZone := false
	for _, layer := range p.Layers {
		for i := range layer.Objects {
			o := &layer.Objects[i]
			switch class := strings.ToLower(o.Class); {
			case class == "zone":
				b.zones.add(p, o)
				hasOwnZone = hasOwnZone || !o.Area.IsZero()
			case class == "spawn":
				b.spec.Spawns = append(b.spec.Spawns, o.Pos)
			case b.classes[class] != nil:
				b.entities.add(p, o)
			}
		}
	}
	if p.isInWorld() && !hasOwnZone {
		p.asZone = b.zones.add(p, &Object{Name: shorten(p.name), Area: p.Area, Properties: p.Properties})
	}
}

// blame notes each of the world's problems against the map that has the zone or entity.
func (b *builder) blame(err error, otherwise *loader) {
	joined, isJoined := err.(interface{ Unwrap() []error })
	if !isJoined {
		otherwise.note(err)
		return
	}
	registers := map[string]*register{"zone": b.zones, "entity": b.entities}
	for _, err := range joined.Unwrap() {
		culprit := otherwise
		if p, ok := errors.AsType[*problem.Of](err); ok && registers[p.Kind] != nil && registers[p.Kind].byID[p.Name] != nil {
			culprit = registers[p.Kind].byID[p.Name].part.loader
		}
		culprit.note(err)
	}
}

// fields reads typed values from properties.
type fields struct {
	*loader
	owner  string
	values Properties
}

// get returns a property as the kind of its default.
func (f fields) get(name string, def entity.Value) entity.Value {
	v, err := f.values.as(name, def.Kind())
	if v.Kind() == 0 && f.values.isList(name) {
		err = errors.New("is a list, where one value belongs")
	}
	if err != nil {
		f.note(fmt.Errorf("%s: property %q: %w", f.owner, name, err))
	}
	return cmp.Or(v, def)
}

func (z *entry) zone() world.Zone {
	f := fields{z.part.loader, fmt.Sprintf("zone %.70q", z.id), z.Properties}
	if z.Area.IsZero() && z.Size != (motion.Vec{}) {
		f.note(fmt.Errorf("%s: is a line; close it into a polygon", f.owner))
	}
	count := func(name string) int { return int(min(max(f.get(name, entity.Int(0)).Int(), -1), math.MaxInt32)) }
	return world.Zone{
		Name:      z.id,
		Area:      z.Area,
		Rate:      count("rate"),
		Capacity:  count("capacity"),
		Dedicated: f.get("dedicated", entity.Bool(false)).Bool(),
		Signed:    f.get("signed", entity.Bool(false)).Bool(),
	}
}

func (b *builder) entity(from *entry) world.Entity {
	class := b.classes[strings.ToLower(from.Class)]
	f := fields{from.part.loader, fmt.Sprintf("entity %.70q", from.id), from.Properties}
	e := world.Entity{ID: from.id, Class: class.Name, Pos: from.Pos, Size: from.Size, Attributes: entity.Attributes{}}
	var zoneName string
	if _, isAttribute := class.Attributes["zone"]; !isAttribute {
		zoneName = clean(f.get("zone", entity.Text("")).Text())
	}
	var err error
	if e.Zone, err = b.zoneOf(from, zoneName); err != nil {
		f.note(fmt.Errorf("%s: the zone %w", f.owner, err))
	}
	if _, isAttribute := class.Attributes["portable"]; !isAttribute {
		e.Portable = f.get("portable", entity.Bool(false)).Bool()
	}
	for _, name := range slices.Sorted(maps.Keys(class.Attributes)) {
		e.Attributes[name] = f.get(name, class.Attributes[name])
	}
	for _, output := range class.Outputs {
		e.Connections = append(e.Connections, b.connections(from, output, f)...)
	}
	// Other properties are the game's, but one named like an output is a slip.
	for _, key := range slices.Sorted(maps.Keys(from.Properties)) {
		name := strings.TrimSuffix(key, "[]")
		isItem := strings.Contains(name, "[")
		isOutput := slices.ContainsFunc(class.Outputs, func(output string) bool { return strings.EqualFold(output, name) })
		if looksLikeOutput(name) && !isItem && !isOutput && class.Attributes[name].Kind() == 0 {
			f.note(fmt.Errorf("%s: %w", f.owner, class.CheckOutput(name)))
		}
	}
	return e
}

func looksLikeOutput(name string) bool {
	rest, hasPrefix := strings.CutPrefix(name, "On")
	return hasPrefix && strings.IndexFunc(rest, unicode.IsUpper) == 0
}

// zoneOf returns the zone that an entity names, or "" for the one that holds it.
// One that hangs over the edge of a world stays with a map that is a zone.
func (b *builder) zoneOf(e *entry, name string) (string, error) {
	if name != "" {
		return b.zones.find(name, e.part)
	}
	if own := e.part.asZone; own != nil && b.maps.Locate(e.Pos) == zone.None {
		return own.id, nil
	}
	return "", nil
}

// connections reads an output's property, which has one on each line or in each item.
func (b *builder) connections(from *entry, output string, f fields) []entity.Connection {
	var lines []string
	addLines := func(text string) {
		// Many objects may inherit one long text.
		if f.afford(len(text) / 32) {
			lines = append(lines, strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })...)
		}
	}
	addLines(from.Properties.Text(output))
	for _, item := range from.Properties.List(output) {
		if item.Kind() != entity.KindText {
			f.note(fmt.Errorf("%s: %s: has an item that isn't text", f.owner, output))
		}
		addLines(item.Text())
	}
	var connections []entity.Connection
	for _, line := range lines {
		line = strings.TrimSpace(line)
		if line == "" || !f.afford(1) {
			continue
		}
		c, err := parseConnection(output, line)
		if err != nil {
			f.note(fmt.Errorf("%s: %s: %.70q: %w", f.owner, output, line, err))
			continue
		}
		if c.Target, err = b.entities.find(c.Target, from.part); err != nil {
			f.note(fmt.Errorf("%s: %s: the target %w", f.owner, output, err))
			continue
		}
		connections = append(connections, c)
	}
	return connections
}

// parseConnection reads target,input[,argument[,delay in seconds[,times]]].
func parseConnection(output, line string) (entity.Connection, error) {
	var parts [5]string
	n := strings.Count(line, ",") + 1
	if n < 2 || n > len(parts) {
		return entity.Connection{}, errors.New("write target,input[,argument[,delay in seconds[,times]]]")
	}
	for i, part := range strings.Split(line, ",") {
		parts[i] = clean(part)
	}
	c := entity.Connection{Output: output, Target: parts[0], Input: parts[1], Arg: parts[2]}
	if parts[3] != "" {
		seconds, err := entity.Parse(entity.KindFloat, parts[3])
		if err != nil || seconds.Float() < 0 || seconds.Float() > entity.MaxDelay.Seconds() {
			return c, fmt.Errorf("the delay %.20q is not a number of seconds from 0 to a year", parts[3])
		}
		c.Delay = time.Duration(math.Round(seconds.Float()*1000)) * time.Millisecond
	}
	if parts[4] != "" {
		times, err := entity.Parse(entity.KindInt, parts[4])
		if err != nil || times.Int() < 0 || times.Int() > math.MaxInt32 {
			return c, fmt.Errorf("%.20q is not a number of times; use 0 for no limit", parts[4])
		}
		c.Times = int(times.Int())
	}
	return c, nil
}
