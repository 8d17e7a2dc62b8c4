package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
)

const (
	// Of these public rooms, one in so many has the tag that is asked for.
	publicRooms = 10_000
	wantedOneIn = 10
	listings    = 20
)

// loadListing returns the signaler's processor time for listing all the wanted rooms, page by page.
func loadListing(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	s, err := startServer(ctx, "signaler")
	if err != nil {
		return 0, err
	}
	defer s.stop()
	clients := make([]socket, publicRooms)
	defer closeAll(clients)
	err = s.fill(ctx, clients, func(i int) string {
		return fmt.Sprintf(`"room":"room-%d","settings":{"public":true,"tags":{"mode":"mode-%d","map":"three-zones"}}`, i, i%wantedOneIn)
	})
	if err != nil {
		return 0, err
	}
	before := s.ask("memory") // which leaves no garbage of the joins to collect
	for range listings {
		if err := listAll(ctx, s.url); err != nil {
			return 0, err
		}
	}
	return (s.ask("time").CPU - before.CPU) / listings, s.err
}

func listAll(ctx context.Context, url string) error {
	query := mesh.RoomQuery{Tags: map[string]string{"mode": "mode-0"}, Limit: 100}
	listed := 0
	for isFirst := true; isFirst || query.After != ""; isFirst = false {
		page, err := mesh.ListRooms(ctx, mesh.Config{Signaler: url}, query)
		if err != nil {
			return err
		}
		listed += len(page.Rooms)
		query.After = page.Next
	}
	if want := publicRooms / wantedOneIn; listed != want {
		return fmt.Errorf("%d rooms were listed, of %d", listed, want)
	}
	return nil
}
