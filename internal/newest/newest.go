// Package newest merges what several loads have found.
package newest

import "github.com/zonemesh/zonemesh/entity"

// Records returns the one with the greatest stamp of each entity, in the order that the entities first come. It leaves out nils.
func Records(all []*entity.Record) (records []*entity.Record) {
	indexes := make(map[string]int, len(all))
	for _, r := range all {
		if r == nil {
			continue
		}
		if i, isKnown := indexes[r.ID]; !isKnown {
			indexes[r.ID] = len(records)
			records = append(records, r)
		} else if r.Stamp.Compare(records[i].Stamp) > 0 {
			records[i] = r
		}
	}
	return records
}
