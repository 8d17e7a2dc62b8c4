package signal

import (
	"context"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/signal/internal/backend"
)

// change is as for Backend.UpdateRoom.
type change = func(r *directory.Room, instance string) bool

// storePlace has the backend make a change to a room that concerns only one peer's place.
func (h *Handler) storePlace(ctx context.Context, seat directory.Seat, edit change) error {
	if split, ok := h.cfg.Backend.(backend.Splitter); ok {
		return split.UpdatePlace(ctx, seat.Key, seat.Peer, edit)
	}
	return h.cfg.Backend.UpdateRoom(ctx, seat.Key, edit)
}

// updatePlace is storePlace, and then tells the room's peers here.
func (h *Handler) updatePlace(ctx context.Context, seat directory.Seat, edit change) error {
	return h.announcing(seat.Key, edit, func(edit change) error { return h.storePlace(ctx, seat, edit) })
}

// updateRoom is the same for any change.
func (h *Handler) updateRoom(ctx context.Context, k directory.Key, edit change) error {
	return h.announcing(k, edit, func(edit change) error { return h.cfg.Backend.UpdateRoom(ctx, k, edit) })
}

func (h *Handler) announcing(k directory.Key, edit change, store func(change) error) error {
	var status *directory.Status
	err := store(func(r *directory.Room, instance string) bool {
		status = nil
		if edit(r, instance) {
			status = r.Status()
		}
		return status != nil
	})
	if err == nil && status != nil {
		h.announce(k, status)
	}
	return err
}
