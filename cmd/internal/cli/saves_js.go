package cli

import (
	"context"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/entity/indexeddb"
)

// OpenSaves opens the browser's database that --saves names, which is nil if that is empty.
// Call done once the session is closed.
func OpenSaves(name string) (store entity.Store, done func(), err error) {
	if name == "" {
		return nil, func() {}, nil
	}
	db, err := indexeddb.Open(context.Background(), name)
	if err != nil {
		return nil, nil, err
	}
	return db, func() { _ = db.Close() }, nil // which never fails
}
