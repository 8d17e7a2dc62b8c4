package ledger

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/spawnid"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// A store holds a ledger's records like any others, and its head as the record of a spawned entity
// that no world has a class for. Every later release must read the types below. Times are Unix milliseconds.

const (
	headClass  = entity.SpawnPrefix + "ledger"
	headFormat = 1
)

type savedHead struct {
	Format  int    `json:"format"`
	Sum     uint64 `json:"sum"`
	Clock   uint64 `json:"clock"`
	Fence   uint64 `json:"fence"`
	Horizon uint64 `json:"horizon"`
	At      int64  `json:"at"`
}

type savedEscrow struct {
	ID        uint64 `json:"id"`
	Source    string `json:"source"`
	Target    string `json:"target"`
	Zone      string `json:"zone"`
	Room      string `json:"room,omitempty"`
	Parcel    []byte `json:"parcel,omitempty"`
	MadeAt    uint64 `json:"made"`
	SettledAt uint64 `json:"settled,omitempty"`
}

type savedArrival struct {
	_          struct{} `cbor:",toarray"`
	ID         uint64
	Refused    bool
	Clock      uint64
	ReleasedAt int64
}

type savedReply struct {
	_      struct{} `cbor:",toarray"`
	Origin uint64
	Seq    uint32
	Data   []byte
	At     int64
}

// HeadID returns the ID that a zone's head is saved under.
func HeadID(zone string) string { return headClass + spawnid.New(0, zone) }

// Record returns the head of a zone's ledger as a store holds it. A stored ledger has no voters.
func (h *Head) Record(zone string) *entity.Record {
	r := &entity.Record{ID: HeadID(zone), Stamp: h.Stamp, Birth: &entity.Birth{Class: headClass}}
	add := func(name string, v entity.Value) {
		r.Attributes = append(r.Attributes, entity.Attribute{Name: name, Value: v})
	}
	var arrivals []savedArrival
	for _, a := range h.Arrivals {
		arrivals = append(arrivals, savedArrival{ID: a.ID, Refused: a.Refused, Clock: a.Clock, ReleasedAt: a.ReleasedAt.Milliseconds()})
	}
	var replies []savedReply
	for _, reply := range h.Replies {
		replies = append(replies, savedReply{Origin: reply.Input.Origin, Seq: reply.Input.Seq, Data: []byte(reply.Data), At: reply.At.Milliseconds()})
	}
	add("arrivals", entity.Data(arrivals))
	for i, page := range pages(h.Escrows) {
		add(fmt.Sprint("escrows", i), entity.Data(page))
	}
	add("head", entity.Data(savedHead{Format: headFormat, Sum: h.Sum, Clock: h.Clock, Fence: h.Fence, Horizon: h.Horizon, At: h.At.Milliseconds()}))
	add("replies", entity.Data(replies))
	return r
}

// pages splits escrows into lists that each fit an attribute.
func pages(escrows []Escrow) (pages [][]savedEscrow) {
	room := 0
	for _, e := range escrows {
		if e.Size() > room {
			pages, room = append(pages, nil), entity.MaxData
		}
		room -= e.Size()
		last := &pages[len(pages)-1]
		*last = append(*last, savedEscrow{e.ID, e.Source, e.Target, e.Zone, e.Room, []byte(e.Parcel), e.MadeAt, e.SettledAt})
	}
	return pages
}

// HeadOf reads what [Head.Record] wrote. Its error wraps [entity.ErrLaterFormat] or [entity.ErrDamaged].
func HeadOf(r *entity.Record) (Head, error) {
	h := Head{Version: Version{Stored: true, Stamp: r.Stamp}}
	if r.Gone {
		return h, nil // an import has replaced the room with one that had no ledger here
	}
	var problems []error
	for _, a := range r.Attributes {
		problems = append(problems, h.read(a))
	}
	err := errors.Join(append(problems, h.Check())...)
	if err != nil && !errors.Is(err, entity.ErrLaterFormat) {
		err = fmt.Errorf("%w: %w", entity.ErrDamaged, err)
	}
	return h, err
}

func (h *Head) read(a entity.Attribute) error {
	switch {
	case a.Name == "head":
		saved, err := entity.As[savedHead](a.Value)
		if saved.Format > headFormat {
			return fmt.Errorf("%w (the ledger has format %d, and this one reads %d)", entity.ErrLaterFormat, saved.Format, headFormat)
		}
		h.Sum, h.Clock, h.Fence = saved.Sum, saved.Clock, saved.Fence
		h.Horizon, h.At = saved.Horizon, fromMillis(saved.At)
		return err
	case a.Name == "arrivals":
		saved, err := entity.As[[]savedArrival](a.Value)
		for _, s := range saved {
			h.Arrivals = append(h.Arrivals, Arrival{s.ID, s.Refused, s.Clock, fromMillis(s.ReleasedAt)})
		}
		return err
	case a.Name == "replies":
		saved, err := entity.As[[]savedReply](a.Value)
		for _, s := range saved {
			h.Replies = append(h.Replies, Reply{entity.InputID{Origin: s.Origin, Seq: s.Seq}, string(s.Data), fromMillis(s.At)})
		}
		return err
	case strings.HasPrefix(a.Name, "escrows"):
		saved, err := entity.As[[]savedEscrow](a.Value)
		for _, s := range saved {
			h.Escrows = append(h.Escrows, Escrow{s.ID, s.Source, s.Target, s.Zone, s.Room, string(s.Parcel), s.MadeAt, s.SettledAt})
		}
		return err
	}
	return nil
}

func fromMillis(ms int64) time.Duration {
	return time.Duration(min(max(ms, 0), 1<<43)) * time.Millisecond
}

// Check says why a head that came from elsewhere can't be one that a host wrote.
func (h *Head) Check() error {
	isUnsound := func(e Escrow) bool {
		names := errors.Join(peer.CheckName(e.Source), peer.CheckName(e.Target), peer.CheckName(e.Zone), peer.CheckText(e.Room, peer.MaxName))
		return names != nil || len(e.Parcel) > entity.MaxArg || max(e.MadeAt, e.SettledAt) > MaxCounter
	}
	switch {
	case max(h.Stamp.Counter, h.Clock, h.Fence, h.Horizon) > MaxCounter:
		return errors.New("a counter is out of range")
	case h.HasTooManyEscrows() || slices.ContainsFunc(h.Escrows, isUnsound):
		return errors.New("its escrows are over a limit")
	case len(h.Arrivals) > MaxArrivals || slices.ContainsFunc(h.Arrivals, func(a Arrival) bool { return a.Clock > MaxCounter }):
		return errors.New("its arrivals are over a limit")
	case h.ReplyBytes() > MaxReplyBytes || slices.ContainsFunc(h.Replies, func(r Reply) bool { return len(r.Data) > entity.MaxReply }):
		return errors.New("its replies are over a limit")
	}
	return nil
}

// OriginID is that of a record which says in which birth of its room a save's ledgers were begun. It is filed as a placed entity.
const OriginID = "zonemesh ledgers"

// Origin returns that record. Its counter is the least, so it needs no clock.
func Origin(born uint64) *entity.Record {
	return &entity.Record{ID: OriginID, Stamp: entity.Stamp{Counter: 1}, Attributes: []entity.Attribute{{Name: "born", Value: entity.Int(int64(born))}}}
}

// IsOrigin reports whether a saved record is the Origin of a birth.
func IsOrigin(r *entity.Record, born uint64) bool {
	return slices.Equal(r.Attributes, Origin(born).Attributes)
}
