package tiled

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zonemesh/zonemesh/entity"
)

// Properties holds custom properties as the file types them. A colour is text
// such as "#ff102030", a file is its path among [Map.Files], and an object is
// its Tiled ID. The members of a class are named like "stats.speed". The items of a
// list are named like "loot[0]", and "loot[]" is how many there are.
//
// The methods find a name in any letter case, and convert what they can. What is
// missing, or can't be converted, reads as zero.
type Properties map[string]entity.Value

// Bool returns a property as a bool.
func (p Properties) Bool(name string) bool { return p.lenient(name, entity.KindBool).Bool() }

// Int returns a property as an integer.
func (p Properties) Int(name string) int64 { return p.lenient(name, entity.KindInt).Int() }

// Float returns a property as a float.
func (p Properties) Float(name string) float64 { return p.lenient(name, entity.KindFloat).Float() }

// Text returns a property as text.
func (p Properties) Text(name string) string { return p.lenient(name, entity.KindText).Text() }

// List returns the items of a list. One that is a class or a list itself is zero, and is read by
// a name such as "loot[0].weight".
func (p Properties) List(name string) []entity.Value {
	var items []entity.Value
	name = strings.TrimSuffix(p.key(name+"[]"), "[]")
	for i := range min(p[name+"[]"].Int(), maxItems) {
		items = append(items, p[fmt.Sprintf("%s[%d]", name, i)])
	}
	return items
}

func (p Properties) isList(name string) bool {
	_, found := p[p.key(name+"[]")]
	return found
}

// key returns a name in the letter case that p has it in.
func (p Properties) key(name string) string {
	if _, found := p[name]; found {
		return name
	}
	var matches []string
	for key := range p {
		if strings.EqualFold(key, name) {
			matches = append(matches, key)
		}
	}
	if len(matches) == 0 {
		return name
	}
	return slices.Min(matches)
}

func (p Properties) lenient(name string, kind entity.Kind) entity.Value {
	v, _ := p.as(name, kind)
	return v
}

// as returns the zero Value for a property that is missing.
func (p Properties) as(name string, kind entity.Kind) (entity.Value, error) {
	v, found := p[p.key(name)]
	switch {
	case !found || v.Kind() == kind:
		return v, nil
	case v.Kind() == entity.KindText:
		return entity.Parse(kind, v.Text())
	}
	return entity.Parse(kind, v.String())
}

var propertyKinds = map[string]entity.Kind{
	"":       entity.KindText,
	"string": entity.KindText,
	"color":  entity.KindText,
	"bool":   entity.KindBool,
	"int":    entity.KindInt,
	"object": entity.KindInt,
	"float":  entity.KindFloat,
}

// properties adds a list from a file to some others, which may be nil. A later
// one replaces an earlier of the same name.
func (l *loader) properties(to Properties, list propertyList, owner, file string) Properties {
	if to == nil && len(list) > 0 {
		to = Properties{}
	}
	flattener{loader: l, to: to, unsetTo: to, owner: owner, file: file}.addAll(list)
	return to
}

// bequest is what a template or a tile hands down.
type bequest struct {
	set Properties
	// unset has the defaults of the members that it leaves alone. Those yield to whatever the heir has.
	unset Properties
}

func (l *loader) bequest(list propertyList, owner, file string) bequest {
	if len(list) == 0 {
		return bequest{}
	}
	b := bequest{set: Properties{}, unset: Properties{}}
	flattener{loader: l, to: b.set, unsetTo: b.unset, owner: owner, file: file}.addAll(list)
	return b
}

// inherit puts one thing's properties over some others, which may be nil.
func (l *loader) inherit(to Properties, from bequest) Properties {
	count := len(from.set) + len(from.unset)
	if count == 0 || !l.afford(count) {
		return to
	}
	if to == nil {
		to = make(Properties, count)
	}
	for key, value := range from.unset {
		if _, isInherited := to[key]; !isInherited {
			to[key] = value
		}
	}
	for key := range from.set {
		name := strings.TrimSuffix(key, "[]")
		l.forgetList(to, name)
		delete(to, name)
	}
	maps.Copy(to, from.set)
	return to
}

// forgetList removes a list that is being replaced, since its successor may be shorter.
func (l *loader) forgetList(p Properties, name string) {
	if _, isList := p[name+"[]"]; isList && l.afford(len(p)/16) {
		maps.DeleteFunc(p, func(key string, _ entity.Value) bool { return strings.HasPrefix(key, name+"[") })
	}
}

// flattener gives each value within classes and lists a name of its own.
type flattener struct {
	*loader
	to Properties
	// unsetTo takes the defaults of a class's members.
	unsetTo     Properties
	owner, file string
}

func (f flattener) addAll(list propertyList) {
	for _, p := range list {
		f.add(clean(p.Name), p)
	}
}

// affordName charges for a long name, which each of a class's members repeats.
func (f flattener) affordName(name, own string) bool {
	return f.afford(1 + max(len(name)-len(own), 0)/16)
}

func (f flattener) add(name string, p property) {
	if !f.affordName(name, p.Name) {
		return
	}
	f.forgetList(f.to, name)
	text := strings.ReplaceAll(*cmp.Or(p.Value, p.Default, &p.Text), "\r\n", "\n")
	switch p.Type {
	case "class":
		f.addMembers(name, p)
	case "list":
		delete(f.to, name)
		f.to[name+"[]"] = entity.Int(int64(len(p.Items)))
		for i, item := range p.Items {
			f.add(fmt.Sprintf("%s[%d]", name, i), item)
		}
	case "file":
		f.to[name] = entity.Text(beside(f.file, text))
	default:
		f.addValue(name, p.Type, text)
	}
}

func (f flattener) addMembers(name string, p property) {
	class := f.classes[clean(p.PropertyType)]
	if class != nil {
		for member, value := range class.defaults {
			key := name + "." + member
			if !f.affordName(key, member) {
				return
			}
			if _, isInherited := f.unsetTo[key]; !isInherited {
				f.unsetTo[key] = value
			}
		}
	}
	for _, member := range p.Members {
		f.add(name+"."+clean(member.Name), class.declared(member))
	}
}

func (f flattener) addValue(name, typeName, text string) {
	kind, isKnown := propertyKinds[typeName]
	if !isKnown {
		f.warn("%s: property %.70q has the unknown type %.20q, and is read as text", f.owner, name, typeName)
		kind = entity.KindText
	}
	if kind != entity.KindText {
		text = cmp.Or(text, "0") // a property needn't have a value
	}
	value, err := entity.Parse(kind, text)
	if err != nil {
		f.note(fmt.Errorf("%s: property %.70q: %w", f.owner, name, err))
		return
	}
	f.to[name] = value
}
