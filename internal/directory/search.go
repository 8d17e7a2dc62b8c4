package directory

import (
	"cmp"
	"iter"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
)

// IsPublic reports whether the room is listed.
func (r *Room) IsPublic() bool { return r.Lobby.Notices.Settings().Public }

// hasTags reports whether the room has some tags, which are in their normal form.
func (r *Room) hasTags(tags lobby.Tags) bool { return r.Lobby.Notices.Settings().Tags.Include(tags) }

// Summary describes a room that has been swept.
func (r *Room) Summary(k Key) signaling.Summary {
	settings := r.Lobby.Notices.Settings()
	s := signaling.Summary{
		Room:     cmp.Or(r.Lobby.Name, k.Room),
		Terms:    r.Terms,
		Players:  r.Unlisted,
		Capacity: r.Limit(),
		Free:     max(r.free(), 0),
		Password: r.Password != nil,
		Locked:   settings.Locked,
		Tags:     settings.Tags,
		Setup:    settings.Setup,
	}
	if r.Lobby.Level.Number > 0 {
		s.Setup = r.Lobby.Level.Setup
	}
	for _, p := range r.Places {
		if p.IsConnected() {
			s.Players++
		}
	}
	return s
}

// LookUp answers a query for one room, which has been swept. A private room's set-up is as secret as the room.
func (r *Room) LookUp(k Key, q *signaling.Query) (*signaling.Page, *signaling.Refusal) {
	if !r.Exists() {
		return nil, NoSuchRoom()
	}
	if needsPassword := r.Password != nil && !r.IsPublic(); needsPassword {
		if refusal := r.vetPassword(q.Password); refusal != nil {
			return nil, refusal
		}
	}
	return &signaling.Page{Rooms: []signaling.Summary{r.Summary(k)}}, nil
}

// Paginate answers a query for a list, given the rooms that pass its filter.
func Paginate(q *signaling.Query, rooms iter.Seq[signaling.Summary]) *signaling.Page {
	page := &signaling.Page{Rooms: []signaling.Summary{}}
	limit, space := cmp.Or(q.Limit, signaling.DefaultPage), signaling.MaxReply-1024
	for s := range rooms {
		if q.Joinable != nil && !isJoinable(s, *q.Joinable) {
			continue
		}
		space -= sizeAtMost(s)
		if len(page.Rooms) == limit || space < 0 {
			page.Next = page.Rooms[len(page.Rooms)-1].Room
			break
		}
		page.Rooms = append(page.Rooms, s)
	}
	return page
}

func isJoinable(s signaling.Summary, have signaling.Terms) bool {
	if have.World == "" {
		have.World, have.Protocol = s.Terms.World, s.Terms.Protocol
	}
	return s.Free > 0 && !s.Locked && s.Terms == have
}

// sizeAtMost bounds the bytes of a summary as JSON, where a byte of text may take six.
func sizeAtMost(s signaling.Summary) int {
	const fixed, perTag, escaped = 200, 6, 6
	size := fixed + 2*len(s.Setup) + escaped*(len(s.Room)+len(s.Terms.Version)+len(s.Terms.World))
	for key, value := range s.Tags {
		size += perTag + escaped*(len(key)+len(value))
	}
	return size
}
