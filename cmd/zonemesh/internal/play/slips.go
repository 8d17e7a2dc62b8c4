package play

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/tiled"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// This file finds what leaves a map valid, and is probably not what its maker meant.

// otherObject is one that is no zone, spawn or entity.
type otherObject struct {
	Name  string  `json:"name"`
	Class string  `json:"class"`
	Map   string  `json:"map,omitempty"` // in a .world
	X     float64 `json:"x"`
	Y     float64 `json:"y"`
}

var placeClasses = []string{"zone", "spawn"}

func otherObjects(whole *tiled.Map) []otherObject {
	others := []otherObject{}
	add := func(objects []tiled.Object, file string) {
		for _, o := range objects {
			if o.Entity == "" && !slices.Contains(placeClasses, strings.ToLower(o.Class)) {
				others = append(others, otherObject{o.Name, o.Class, file, millimetres(o.Pos.X), millimetres(o.Pos.Y)})
			}
		}
	}
	for _, m := range whole.Maps {
		add(m.Objects, path.Base(m.File))
	}
	if whole.Maps == nil {
		add(whole.Objects, "")
	}
	return others
}

func byClass(objects []otherObject) (groups [][]otherObject) {
	classes := map[string][]otherObject{}
	for _, o := range objects {
		classes[o.Class] = append(classes[o.Class], o)
	}
	for _, class := range slices.Sorted(maps.Keys(classes)) {
		groups = append(groups, classes[class])
	}
	return groups
}

func describeClass(class string) string {
	if class == "" {
		return "no class"
	}
	return fmt.Sprintf("%.70q", class)
}

func listObjects(objects []otherObject) string {
	const most = 8
	var names []string
	for _, o := range objects[:min(len(objects), most)] {
		name := fmt.Sprintf("%.70q", o.Name)
		if o.Map != "" {
			name += fmt.Sprintf(" in %.70q", o.Map)
		}
		names = append(names, name)
	}
	list := strings.Join(names, ", ")
	if len(objects) > most {
		list += fmt.Sprintf(" and %d more", len(objects)-most)
	}
	return list
}

func (g Game) misspeltClasses(w *world.World, others []otherObject) (warnings []string) {
	known := slices.Concat(placeClasses, g.Scenery)
	for _, class := range slices.AppendSeq(entity.Builtin(), w.Classes()) {
		known = append(known, class.Name)
	}
	for _, group := range byClass(others) {
		if meant := nearMiss(group[0].Class, known); meant != "" {
			warnings = append(warnings, fmt.Sprintf("the class %s of %s looks like a misspelling of %q", describeClass(group[0].Class), listObjects(group), meant))
		}
	}
	return warnings
}

var (
	mapProperties  = []string{"metres_per_tile", "margin"}
	zoneProperties = []string{"rate", "capacity", "dedicated", "signed"}
)

func misspeltProperties(whole *tiled.Map) []string {
	warnings := nearMisses(whole.Properties, mapProperties, "the map")
	for _, m := range whole.Maps {
		owner := fmt.Sprintf("map %.70q", path.Base(m.File))
		warnings = append(warnings, nearMisses(m.Properties, slices.Concat(mapProperties, zoneProperties), owner)...)
	}
	for _, o := range whole.Objects {
		if o.Entity != "" {
			class := whole.World.Entity(o.Entity).Class
			known := slices.Concat(slices.Sorted(maps.Keys(class.Attributes)), class.Outputs, []string{"portable", "zone"})
			warnings = append(warnings, nearMisses(o.Properties, known, fmt.Sprintf("entity %q", o.Entity))...)
		} else if strings.EqualFold(o.Class, "zone") {
			warnings = append(warnings, nearMisses(o.Properties, zoneProperties, fmt.Sprintf("zone %.70q", o.Name))...)
		}
	}
	return warnings
}

func nearMisses(properties tiled.Properties, known []string, owner string) (warnings []string) {
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		name := strings.TrimSuffix(key, "[]")
		if isItem := strings.Contains(name, "["); isItem {
			continue
		}
		if meant := nearMiss(name, known); meant != "" {
			warnings = append(warnings, fmt.Sprintf("the property %.70q of %s looks like a misspelling of %q", name, owner, meant))
		}
	}
	return warnings
}

// nearMiss returns the known name that a word is a slip of the fingers away from, or "" if there is none or the word is known.
func nearMiss(word string, known []string) string {
	const longest = 64
	if word == "" || len(word) > longest || slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, word) }) {
		return ""
	}
	distance := func(name string) int {
		return levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(name))
	}
	isClose := func(name string) bool {
		isLong := len(name) >= 7
		return distance(name) == 1 || distance(name) == 2 && (isLong || hasSameLetters(word, name))
	}
	candidates := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return !isClose(name) })
	if len(candidates) == 0 {
		return ""
	}
	return slices.MinFunc(candidates, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
}

// hasSameLetters is true of a word in which two have changed places.
func hasSameLetters(a, b string) bool {
	letters := func(s string) []rune { return slices.Sorted(slices.Values([]rune(strings.ToLower(s)))) }
	return slices.Equal(letters(a), letters(b))
}

// unnamedProjects warns of those that lie beside a map, or else in the nearest folder above it that has any.
func unnamedProjects(mapFile string) (warnings []string) {
	const mostLevels = 4
	folder, where := filepath.Dir(mapFile), "beside"
	for range mostLevels {
		entries, _ := os.ReadDir(folder) // a folder that can't be listed gives nothing to warn of
		for _, entry := range entries {
			if strings.EqualFold(filepath.Ext(entry.Name()), ".tiled-project") {
				project := filepath.Join(folder, entry.Name())
				warnings = append(warnings, fmt.Sprintf("%q lies %s the map, and its classes' defaults apply only if --project names it", project, where))
			}
		}
		if len(warnings) > 0 {
			break
		}
		folder, where = filepath.Join(folder, ".."), "in a folder above"
	}
	return warnings
}
