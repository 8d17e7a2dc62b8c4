package tiled

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/zonemesh/zonemesh/mesh/peer"
)

// An ID is a name, for as long as that is unique. Otherwise the name is qualified by what
// tells its bearers apart, and never by their order. Saves are filed under these IDs, so
// the rules can't change:
//
//	west/gate   in a .world, by the map
//	gate#12     within a map, by Tiled's ID
//	gate@32:16  without one of those, by the place that the file gives

// register gives the zones, or the entities, of a world their IDs.
type register struct {
	entries []*entry
	byID    map[string]*entry
	byName  map[string][]*entry
	// inMap is byName for each map, under the names that "map/name" stands for.
	inMap map[string][]*entry
}

type entry struct {
	*Object
	part *part
	id   string
}

func newRegister() *register {
	return &register{byID: map[string]*entry{}, byName: map[string][]*entry{}, inMap: map[string][]*entry{}}
}

func (p *part) qualify(name string) string {
	if p.isInWorld() {
		return p.name + "/" + name
	}
	return name
}

func (r *register) add(p *part, o *Object) *entry {
	e := &entry{Object: o, part: p}
	r.entries = append(r.entries, e)
	if !e.isKnownOnlyInItsMap() {
		r.byName[o.Name] = append(r.byName[o.Name], e)
	}
	r.inMap[p.qualify(o.Name)] = append(r.inMap[p.qualify(o.Name)], e)
	return e
}

// Tiled's IDs start anew in each map. So in a .world they are qualified at once, and not only when a map is added.
func (e *entry) isKnownOnlyInItsMap() bool { return e.isUnnamed && e.part.isInWorld() }

// keepsItsName reports whether an entry needs no more than that.
func (r *register) keepsItsName(e *entry) bool {
	return len(r.byName[e.Name]) == 1 && !e.isKnownOnlyInItsMap()
}

func (r *register) assignIDs() {
	var qualified []*entry
	for _, e := range r.entries {
		if r.keepsItsName(e) {
			e.id = e.Name
			r.byID[e.id] = e
		} else {
			e.id = r.qualified(e)
			qualified = append(qualified, e)
		}
	}
	// What is still the same is numbered in the order of its contents.
	slices.SortFunc(qualified, func(a, b *entry) int {
		if a.id != b.id {
			return strings.Compare(a.id, b.id)
		}
		return strings.Compare(a.contents(), b.contents())
	})
	uses := map[string]int{}
	for _, e := range qualified {
		base := e.id
		e.id = shorten(base)
		for r.byID[e.id] != nil {
			uses[base]++
			e.id = shorten(fmt.Sprintf("%s-%d", base, uses[base]+1))
		}
		r.byID[e.id] = e
	}
}

func (r *register) qualified(e *entry) string {
	id := e.part.qualify(e.Name)
	switch {
	case e.ID == 0 && e.isUnnamed:
		return fmt.Sprintf("%s@%.0f:%.0f", e.part.qualify(strings.ToLower(e.Class)), e.inFile.X, e.inFile.Y)
	case len(r.inMap[id]) == 1:
		return id
	case e.ID == 0:
		return fmt.Sprintf("%s@%.0f:%.0f", id, e.inFile.X, e.inFile.Y)
	}
	return fmt.Sprintf("%s#%d", id, e.ID)
}

func (e *entry) contents() string {
	return fmt.Sprint(e.part.fileName, e.inFile, strings.ToLower(e.Class), e.Pos, e.Size, e.Properties, e.Area.Corners())
}

// shorten makes an ID fit, with a digest in place of its end.
func shorten(id string) string {
	if len(id) <= peer.MaxName {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	digest := fmt.Sprintf("-%x", sum[:6])
	return strings.ToValidUTF8(id[:peer.MaxName-len(digest)], "") + digest
}

// find returns the ID that a name means in a map: that map's own, or else the only one.
// What it doesn't know it returns as it is, since that may be an ID.
func (r *register) find(name string, from *part) (string, error) {
	if own := r.byID[from.qualify(name)]; own != nil && len(r.inMap[own.id]) == 0 {
		return own.id, nil
	}
	for _, bearers := range [][]*entry{r.inMap[from.qualify(name)], r.byName[name], r.inMap[name]} {
		if len(bearers) == 1 {
			return bearers[0].id, nil
		}
		if len(bearers) > 1 {
			return "", fmt.Errorf("%.70q could be any of %s; write one of those, or rename them", name, listIDs(bearers))
		}
	}
	return name, nil
}

func listIDs(entries []*entry) string {
	const most = 12
	var ids []string
	for _, e := range entries[:min(len(entries), most)] {
		ids = append(ids, fmt.Sprintf("%q", e.id))
	}
	slices.Sort(ids)
	list := strings.Join(ids, ", ")
	if len(entries) > most {
		list += fmt.Sprintf(" and %d more", len(entries)-most)
	}
	return list
}
