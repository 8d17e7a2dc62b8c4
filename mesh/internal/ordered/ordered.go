// Package ordered has a map that iterates in key order, which is what lets one
// seed give one trace.
package ordered

import "slices"

// Map is for a few hundred entries that are read far more often than added or
// removed.
type Map[K, V comparable] struct {
	compare func(K, K) int
	index   map[K]V
	keys    []K
	values  []V
}

// New returns an empty map in the order of compare.
func New[K, V comparable](compare func(K, K) int) Map[K, V] {
	return Map[K, V]{compare: compare, index: map[K]V{}}
}

// scanUpTo is the size up to which a scan of the keys beats hashing one, which follows
// several pointers into cold memory. A node's zones are that few, and usually its links.
const scanUpTo = 40

// Get returns the value of a key, or the zero value.
func (m *Map[K, V]) Get(key K) (value V) {
	if len(m.keys) > scanUpTo {
		return m.index[key]
	}
	if i := slices.Index(m.keys, key); i >= 0 {
		return m.values[i]
	}
	return value
}

// Len returns the number of entries.
func (m *Map[K, V]) Len() int { return len(m.keys) }

// Keys returns the keys in order. The slice is valid until the map changes.
func (m *Map[K, V]) Keys() []K { return m.keys }

// Values returns the values in key order. Later changes to the map leave the
// slice alone, so a loop over it may make them.
func (m *Map[K, V]) Values() []V { return m.values }

// Set adds or replaces an entry.
func (m *Map[K, V]) Set(key K, value V) {
	m.Delete(key)
	i, _ := slices.BinarySearchFunc(m.keys, key, m.compare)
	m.index[key] = value
	m.keys = slices.Insert(m.keys, i, key)
	m.values = slices.Concat(m.values[:i], []V{value}, m.values[i:])
}

// Delete removes an entry, if it is there.
func (m *Map[K, V]) Delete(key K) {
	if i, ok := slices.BinarySearchFunc(m.keys, key, m.compare); ok {
		delete(m.index, key)
		m.keys = slices.Delete(m.keys, i, i+1)
		m.values = slices.Concat(m.values[:i], m.values[i+1:])
	}
}
