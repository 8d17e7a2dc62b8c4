package plaza

import (
	"context"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
)

const (
	// publicCapacity is that of the rooms that the lobby lists.
	publicCapacity = 16
	// listInterval is how long the lobby shows a list before it asks again.
	listInterval = 2 * time.Second
	maxListed    = 100
)

// roomFinder keeps the lobby's list fresh, without a frame ever waiting for it.
type roomFinder struct {
	answer chan listing // nil unless a query is under way
	askAt  time.Time
}

type listing struct {
	rooms []mesh.RoomInfo
	err   error
}

// poll is called in each frame that shows the list. It reports whether a new one has come.
func (f *roomFinder) poll(ctx context.Context, cfg mesh.Config) (listing, bool) {
	if f.answer == nil && time.Now().After(f.askAt) {
		answer := make(chan listing, 1)
		f.answer = answer
		go func() {
			page, err := mesh.ListRooms(ctx, cfg, mesh.RoomQuery{Limit: maxListed})
			answer <- listing{rooms: append([]mesh.RoomInfo{}, page.Rooms...), err: err}
		}()
	}
	select {
	case l := <-f.answer:
		f.answer, f.askAt = nil, time.Now().Add(listInterval)
		return l, true
	default:
		return listing{}, false
	}
}
