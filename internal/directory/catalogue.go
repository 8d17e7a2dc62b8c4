package directory

import (
	"cmp"
	"iter"
	"slices"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
)

// Catalogue is one game's public rooms in the order of their names, so that a page costs
// only the rooms up to its last. A room whose players come and go stays on one page.
type Catalogue []catalogueEntry

type catalogueEntry struct {
	name string
	room *Room
}

func (c Catalogue) search(name string) (int, bool) {
	return slices.BinarySearchFunc(c, name, func(e catalogueEntry, name string) int { return cmp.Compare(e.name, name) })
}

// Put adds a room, or replaces the one of its name.
func (c *Catalogue) Put(r *Room) {
	i, found := c.search(r.Lobby.Name)
	if found {
		(*c)[i].room = r
		return
	}
	*c = slices.Insert(*c, i, catalogueEntry{name: r.Lobby.Name, room: r})
}

// Remove takes a room out, if it is there.
func (c *Catalogue) Remove(name string) {
	if i, found := c.search(name); found {
		*c = slices.Delete(*c, i, i+1)
	}
}

// Filter picks public rooms.
type Filter struct {
	Game string
	// Tags are in their normal form.
	Tags lobby.Tags
	// After is a name that theirs must follow.
	After string
}

// FilterOf returns that of a query for a list.
func FilterOf(q *signaling.Query) Filter {
	return Filter{Game: q.Game, Tags: q.Tags.Normal(), After: q.After}
}

// Browse yields the rooms that pass a filter and have someone connected. It sweeps each first.
func (c Catalogue) Browse(f Filter, sweep func(*Room)) iter.Seq[signaling.Summary] {
	return func(yield func(signaling.Summary) bool) {
		first, isListed := c.search(f.After)
		if isListed {
			first++
		}
		for _, e := range c[first:] {
			if !e.room.hasTags(f.Tags) {
				continue
			}
			sweep(e.room)
			if s := e.room.Summary(Key{Room: e.name}); s.Players > 0 && !yield(s) {
				return
			}
		}
	}
}
