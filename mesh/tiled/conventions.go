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
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
)

// interpret adds the zones, spawns and entities among some objects to a spec.
func (l *loader) interpret(objects []Object, spec *world.Spec) {
	classes := map[string]*entity.Class{}
	for _, c := range slices.Concat(entity.Builtin(), l.options.Classes) {
		if c != nil {
			classes[strings.ToLower(c.Name)] = c
		}
	}
	for _, o := range objects {
		switch class := strings.ToLower(o.Class); {
		case class == "zone":
			spec.Zones = append(spec.Zones, l.zone(o))
		case class == "spawn":
			spec.Spawns = append(spec.Spawns, o.Pos)
		case classes[class] != nil:
			spec.Entities = append(spec.Entities, l.entity(o, classes[class]))
		}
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
	if err != nil {
		f.note(fmt.Errorf("%s: property %q: %w", f.owner, name, err))
	}
	return cmp.Or(v, def)
}

func (l *loader) zone(o Object) world.Zone {
	f := fields{l, fmt.Sprintf("zone %.70q", o.Name), o.Properties}
	if o.Area.IsZero() && o.Size != (motion.Vec{}) {
		l.note(fmt.Errorf("%s: is a line; close it into a polygon", f.owner))
	}
	count := func(name string) int { return int(min(max(f.get(name, entity.Int(0)).Int(), -1), math.MaxInt32)) }
	return world.Zone{
		Name: o.Name, Area: o.Area, Rate: count("rate"), Capacity: count("capacity"),
		Dedicated: f.get("dedicated", entity.Bool(false)).Bool(),
	}
}

func (l *loader) entity(o Object, class *entity.Class) world.Entity {
	f := fields{l, fmt.Sprintf("entity %.70q", o.Name), o.Properties}
	e := world.Entity{ID: o.Name, Class: class.Name, Pos: o.Pos, Size: o.Size, Attributes: entity.Attributes{}}
	if _, isAttribute := class.Attributes["zone"]; !isAttribute {
		e.Zone = clean(f.get("zone", entity.Text("")).Text())
	}
	if _, isAttribute := class.Attributes["portable"]; !isAttribute {
		e.Portable = f.get("portable", entity.Bool(false)).Bool()
	}
	for _, name := range slices.Sorted(maps.Keys(class.Attributes)) {
		e.Attributes[name] = f.get(name, class.Attributes[name])
	}
	for _, output := range class.Outputs {
		for line := range strings.Lines(o.Properties.Text(output)) {
			if line = strings.TrimSpace(line); line == "" || !l.afford(1) {
				continue
			}
			if c, err := parseConnection(output, line); err != nil {
				l.note(fmt.Errorf("%s: %s: %.70q: %w", f.owner, output, line, err))
			} else {
				e.Connections = append(e.Connections, c)
			}
		}
	}
	// Other properties are the game's, but one named like an output is a slip.
	for _, name := range slices.Sorted(maps.Keys(o.Properties)) {
		rest, on := strings.CutPrefix(name, "On")
		known := func(s string) bool { return strings.EqualFold(s, name) }
		if on && strings.IndexFunc(rest, unicode.IsUpper) == 0 && !slices.ContainsFunc(class.Outputs, known) && class.Attributes[name].Kind() == 0 {
			l.note(fmt.Errorf("%s: %w", f.owner, class.CheckOutput(name)))
		}
	}
	return e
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
