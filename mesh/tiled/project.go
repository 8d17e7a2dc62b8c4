package tiled

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// This file reads the classes of a .tiled-project. A map stores only the members that were set in it.

// maxClassDepth is for classes within classes.
const maxClassDepth = 32

type projectFile struct {
	PropertyTypes []struct {
		Name, Type string
		UseAs      []string
		Members    propertyList
	}
	// ObjectTypesFile has the classes of objects, in a project from before Tiled 1.9.
	ObjectTypesFile string
}

type objectType struct {
	Name       string       `xml:"name,attr"`
	Properties propertyList `xml:"property"`
}

type customClass struct {
	// uses are the kinds of thing that can be of it, such as "object" and "layer".
	uses    []string
	members propertyList
	byName  map[string]*property
	file    string
	// defaults is the members, flattened. It is nil until the class has been resolved.
	defaults    Properties
	isResolving bool
}

func (l *loader) readProject() {
	if strings.EqualFold(path.Ext(l.file), ".tiled-session") {
		l.note(errors.New("is the editor's session; the classes are in the .tiled-project beside it"))
		return
	}
	doc, err := readJSON[projectFile](l, l.file, "project")
	if err != nil {
		l.note(err)
		return
	}
	if doc.ObjectTypesFile != "" {
		file := beside(l.file, doc.ObjectTypesFile)
		types, err := l.readObjectTypes(file)
		if err != nil {
			l.note(fmt.Errorf("object types %.200q: %w", doc.ObjectTypesFile, err))
		}
		for _, t := range types {
			l.addClass(t.Name, &customClass{uses: []string{"object", "tile"}, members: t.Properties, file: file})
		}
	}
	for _, t := range doc.PropertyTypes {
		if t.Type == "class" {
			l.addClass(t.Name, &customClass{uses: t.UseAs, members: t.Members, file: l.file})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.classes)) {
		l.resolve(name, 0)
	}
}

func (l *loader) readObjectTypes(file string) ([]objectType, error) {
	data, err := l.readText(file)
	if err != nil {
		return nil, err
	}
	var doc struct {
		Types []objectType `xml:"objecttype"`
	}
	if startsWith(data, "[") {
		err = decodeJSON(&l.left, data, &doc.Types)
	} else {
		err = decodeXML(&l.left, data, "objecttypes", &doc)
	}
	return doc.Types, err
}

func (l *loader) addClass(name string, c *customClass) {
	c.byName = map[string]*property{}
	for i, member := range c.members {
		c.byName[member.Name] = &c.members[i]
	}
	l.classes[clean(name)] = c
}

// resolve flattens a class's members, after those of the classes that it holds.
func (l *loader) resolve(name string, depth int) {
	c := l.classes[name]
	if c == nil || c.defaults != nil {
		return
	}
	owner := fmt.Sprintf("class %.70q", name)
	if c.isResolving || depth > maxClassDepth {
		l.note(fmt.Errorf("%s: holds itself, or lies within more than %d others", owner, maxClassDepth))
		return
	}
	c.isResolving = true
	l.resolveHeld(c.members, depth)
	c.defaults = l.properties(Properties{}, c.members, owner, c.file)
}

func (l *loader) resolveHeld(members propertyList, depth int) {
	for _, member := range members {
		if member.Type == "class" {
			l.resolve(clean(member.PropertyType), depth+1)
		}
		l.resolveHeld(member.Items, depth)
	}
}

// defaults returns a copy of what the project gives a kind of thing of some class, or nil.
func (l *loader) defaults(class, use string) Properties {
	c := l.classes[class]
	if c == nil || !slices.Contains(c.uses, use) || !l.afford(len(c.defaults)) {
		return nil
	}
	return maps.Clone(c.defaults)
}

// declared returns a member with the type that its class gives it, since JSON stores none. The class may be nil.
func (c *customClass) declared(member property) property {
	if c != nil && member.isUntyped && c.byName[member.Name] != nil {
		member.Type = c.byName[member.Name].Type
		member.PropertyType = c.byName[member.Name].PropertyType
	}
	return member
}
