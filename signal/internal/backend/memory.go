package backend

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Memory is the Backend of an instance that is the only one.
type Memory struct {
	mu    sync.Mutex
	rooms *directory.Rooms
}

// NewMemory returns one with no rooms.
func NewMemory() *Memory { return &Memory{rooms: directory.NewRooms(unixNow())} }

func unixNow() time.Duration { return time.Duration(time.Now().UnixNano()) }

// UpdateRoom implements Backend.
func (m *Memory) UpdateRoom(_ context.Context, k directory.Key, change func(*directory.Room, string) bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.rooms.Update(k, unixNow(), func(r *directory.Room) { change(r, "") })
	return nil
}

// Lobbies implements LobbyKeeper.
func (m *Memory) Lobbies() Lobbies { return m }

// PublicRooms implements Lobbies.
func (m *Memory) PublicRooms(_ context.Context, f directory.Filter) (iter.Seq[signaling.Summary], error) {
	return func(yield func(signaling.Summary) bool) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.rooms.Public(f, unixNow())(yield)
	}, nil
}

// Propose implements Lobbies.
func (m *Memory) Propose(_ context.Context, p directory.Proposal) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.rooms.Propose(p, unixNow()), nil
}

// Reclaim implements Lobbies. Every place here is listed.
func (*Memory) Reclaim(context.Context, directory.Key, string) (bool, map[peer.ID]directory.Place, error) {
	return false, nil, nil
}

// The rest concerns other instances, and there are none.

// WatchRoom implements Lobbies.
func (*Memory) WatchRoom(directory.Key) func() { return func() {} }

// Probe implements Lobbies.
func (*Memory) Probe(string, directory.Seat) {}

// Attach implements Backend.
func (*Memory) Attach(Sink) {}

// Publish implements Backend.
func (*Memory) Publish(context.Context, directory.Seat, signaling.Change) error { return nil }

// List implements Backend.
func (*Memory) List(context.Context, directory.Key, uint16) (*directory.Snapshot, error) {
	return nil, nil
}

// Watch implements Backend.
func (*Memory) Watch(directory.Key, uint16) func() { return func() {} }

// Forward implements Backend.
func (*Memory) Forward(context.Context, directory.Seat, *signaling.Relay) {}

// Supersede implements Backend.
func (*Memory) Supersede(string, directory.Seat) {}
