//go:build !js

package host

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/pion/mdns/v2"

	"github.com/zonemesh/zonemesh/internal/multicast"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

const (
	service = "_zonemesh._tcp"
	// searchTime is how long Find listens.
	searchTime = time.Second
	// contestTime is how long a new server listens for one that started at the same
	// moment. It exceeds searchTime, so that of any two at least the later one yields.
	contestTime = 1500 * time.Millisecond
	maxFound    = 256
	// maxAnnounced is the bytes in a game's or a room's name.
	maxAnnounced = 200
)

// Announcement tells of a room on the local network. Anyone there can announce anything.
type Announcement struct {
	// Signaler and Room are for mesh.Config.
	Signaler, Room string
	// id sorts by when it was announced.
	id string
}

// Announce tells the local network of a room by multicast DNS, until the context ends
// or the server is closed.
func (s *Server) Announce(ctx context.Context, game, room string) error {
	_, err := s.announce(ctx, game, room)
	return err
}

func (s *Server) announce(ctx context.Context, game, room string) (Announcement, error) {
	for _, name := range []string{game, room} {
		if err := peer.CheckText(name, maxAnnounced); err != nil {
			return Announcement{}, fmt.Errorf("the name %q %w", name, err)
		}
	}
	id := fmt.Sprintf("%012x-%.8s", time.Now().UnixMilli(), rand.Text())
	conn, err := multicast.Open(
		mdns.WithLocalNames(id+".local"),
		mdns.WithService(mdns.ServiceInstance{
			Instance: id,
			Service:  service,
			Host:     id + ".local.",
			Port:     s.nearby.port,
			Text:     []mdns.TXTEntry{mdns.NewTXTString("game", game), mdns.NewTXTString("room", room)},
		}),
	)
	if err != nil {
		return Announcement{}, fmt.Errorf("can't announce the game: %w", err)
	}
	s.running.Go(func() {
		select {
		case <-ctx.Done():
		case <-s.ctx.Done():
		}
		_ = conn.Close() // nothing is left to be done about an error
	})
	return Announcement{Signaler: s.LocalURL(), Room: room, id: id}, nil
}

// Find listens for a second, and returns up to 256 rooms of a game, oldest first.
func Find(ctx context.Context, game string) ([]Announcement, error) {
	return find(ctx, game, searchTime)
}

func find(ctx context.Context, game string, duration time.Duration) ([]Announcement, error) {
	conn, err := multicast.Open()
	if err != nil {
		return nil, fmt.Errorf("can't look for games: %w", err)
	}
	defer conn.Close() //nolint:errcheck // the answers are in
	var mu sync.Mutex
	found := map[string]Announcement{}
	conn.OnServiceDiscovered(func(event mdns.ServiceEvent) {
		mu.Lock()
		defer mu.Unlock()
		if g, ok := announced(event, game); ok && len(found) < maxFound {
			found[g.id] = g
		}
	})
	search, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	if err := conn.Browse(search, service); err != nil {
		return nil, fmt.Errorf("can't look for games: %w", err)
	}
	<-search.Done()

	mu.Lock()
	defer mu.Unlock()
	var games []Announcement
	for _, id := range slices.Sorted(maps.Keys(found)) {
		games = append(games, found[id])
	}
	return games, ctx.Err()
}

// announced reads an announcement, if it is a sound one for the game.
func announced(event mdns.ServiceEvent, game string) (Announcement, bool) {
	text := map[string]string{}
	for _, entry := range event.Instance.Text {
		text[entry.Key] = string(entry.Value)
	}
	address := netip.AddrPortFrom(event.Addr.Unmap().WithZone(""), event.Instance.Port)
	isSound := address.IsValid() && peer.CheckText(text["room"], maxAnnounced) == nil
	return Announcement{"ws://" + address.String(), text["room"], event.Instance.Instance}, isSound && text["game"] == game
}

// FindOrServe returns the oldest room of a game on the local network. If there is none, it
// starts a server for that network, announces the given room, and returns both; close
// the server when done. Of players who start together, all get the same room. It takes up to 3 s.
func FindOrServe(ctx context.Context, game, room string, cfg Config) (Announcement, *Server, error) {
	games, err := Find(ctx, game)
	if err != nil {
		return Announcement{}, nil, err
	}
	if len(games) > 0 {
		return games[0], nil, nil
	}
	s, err := start(ctx, cfg, onLAN)
	if err != nil {
		return Announcement{}, nil, err
	}
	ours, err := s.announce(s.ctx, game, room)
	if err == nil {
		games, err = find(ctx, game, contestTime)
	}
	switch {
	case err != nil:
		s.Close()
		return Announcement{}, nil, err
	case len(games) > 0 && games[0].id < ours.id:
		s.Close()
		return games[0], nil, nil
	}
	return ours, s, nil
}
