package directory

import (
	"cmp"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

const (
	// leaderGrace is how long a peer whose socket has closed keeps the lead. It covers a routine cut.
	leaderGrace = 4 * time.Second
	// LeaderPing is the interval at which a leader who has company is pinged.
	LeaderPing = 3 * time.Second
	// LeaderTimeout is how late its answer may be before another leads.
	LeaderTimeout = 4 * time.Second
)

// Lobby is all of a room that the first release didn't have.
type Lobby struct {
	// Born is the room's First. Any other means that an instance of the first release has
	// made the room anew since, and that all this is void.
	Born uint64 `json:"born"`
	// Version rises with each change, and across births.
	Version int64 `json:"version"`
	// Name is the room's as its maker spelled it. Peers of the first release need all tickets to agree on that.
	Name string `json:"name"`
	// ForgottenAt is when the signaler lost whatever room had this name, and RestoredAt
	// when this one was made again from a ticket. Both are Unix times, or zero.
	ForgottenAt time.Duration `json:"forgottenAt,omitempty"`
	RestoredAt  time.Duration `json:"restoredAt,omitempty"`
	// LastSeenAt is when the latest ticket from before that was issued, of those that have come back.
	LastSeenAt time.Duration `json:"lastSeenAt,omitempty"`
	// OwnerSaves is as in a ticket.
	OwnerSaves bool            `json:"ownerSaves,omitempty"`
	Level      signaling.Level `json:"level,omitzero"`

	// Members are those with the best claim to lead, at most [signaling.MaxRoster], best first.
	Members []Member    `json:"members,omitempty"`
	Notices lobby.Board `json:"notices,omitempty"`
	// Insiders are the tags of the players who may come back into a locked room.
	Insiders     []string      `json:"insiders,omitempty"`
	Reservations []Reservation `json:"reservations,omitempty"`
}

// Member is a peer that may lead.
type Member struct {
	signaling.Person
	// ArrivedAt is in Unix microseconds.
	ArrivedAt int64 `json:"arrivedAt"`
	Place     Place `json:"place"`
	// CanLead is false for a peer of the first release, which can give no order.
	CanLead bool `json:"canLead,omitempty"`
	// AwayAt is the Unix time from which it can't lead, or zero.
	AwayAt time.Duration `json:"awayAt,omitempty"`
}

func (m Member) isPresent(now time.Duration) bool {
	return (m.AwayAt == 0 || now < m.AwayAt) && !m.Place.HasLapsed(now)
}

func (l *Lobby) touch(now time.Duration) { l.Version = max(l.Version+1, now.Microseconds()) }

func (l *Lobby) member(id peer.ID) *Member {
	for i := range l.Members {
		if l.Members[i].Peer == id {
			return &l.Members[i]
		}
	}
	return nil
}

// Status is what an instance shows its peers of a room. It shares nothing that the room will change.
type Status struct {
	Lobby
	Owner string
}

// Status returns the room's.
func (r *Room) Status() *Status {
	s := &Status{Lobby: r.Lobby, Owner: r.Owner}
	s.Members = slices.Clone(s.Members)
	s.Insiders, s.Reservations = nil, nil
	return s
}

func (s *Status) isOwners(m Member) bool { return m.Player == s.Owner || m.Role == peer.Owner }

// compare puts first the peer that was handed the lead, then the owner's, then those who can give orders, each by arrival.
func (s *Status) compare(a, b Member) int {
	chosen := s.Notices.Settings().Chosen
	class := func(m Member) int {
		switch {
		case m.Peer == chosen:
			return 0
		case s.isOwners(m):
			return 1
		case m.CanLead:
			return 2
		}
		return 3
	}
	return cmp.Or(cmp.Compare(class(a), class(b)), cmp.Compare(a.ArrivedAt, b.ArrivedAt), a.Peer.Compare(b.Peer))
}

// undecidedUntil is when all will be back in a room that has been restored. Before that nobody
// leads unless the owner is, since the first to return may be one whose ban is yet to come back.
func (s *Status) undecidedUntil() time.Duration {
	if s.RestoredAt == 0 {
		return 0
	}
	return s.RestoredAt + signaling.ReturnTime
}

// leader returns who leads at a Unix time, if anyone does.
func (s *Status) leader(now time.Duration) (Member, bool) {
	i := slices.IndexFunc(s.Members, func(m Member) bool { return m.isPresent(now) })
	isUndecided := now < s.undecidedUntil() && !slices.ContainsFunc(s.Members, s.isOwners)
	if i < 0 || isUndecided {
		return Member{}, false
	}
	return s.Members[i], true
}

// nextChange returns when the leader or the roster will change by the passing of time alone, or zero.
func (s *Status) nextChange(now time.Duration) (at time.Duration) {
	consider := func(t time.Duration) {
		if t > now && (at == 0 || t < at) {
			at = t
		}
	}
	consider(s.undecidedUntil())
	for _, m := range s.Members {
		consider(m.AwayAt)
	}
	return at
}

func (r *Room) rank() {
	slices.SortFunc(r.Lobby.Members, (&Status{Lobby: r.Lobby, Owner: r.Owner}).compare)
}

// Volunteer makes a member of a peer that should lead, and reports false if its connection has ended since.
func (r *Room) Volunteer(m Member, now time.Duration) bool {
	if place := r.Places[m.Peer]; place.Conn != m.Place.Conn || !place.IsConnected() {
		return false
	}
	r.Lobby.Members = slices.DeleteFunc(r.Lobby.Members, func(other Member) bool { return !other.Place.IsConnected() })
	r.enlist(m, now)
	return r.Lobby.member(m.Peer) != nil
}

// enlist makes a peer that has a place a member, unless there are enough with a better claim.
func (r *Room) enlist(m Member, now time.Duration) {
	l := &r.Lobby
	if known := l.member(m.Peer); known != nil {
		m.ArrivedAt = known.ArrivedAt
		*known = m
		l.touch(now)
		return
	}
	l.Members = append(l.Members, m)
	r.rank()
	l.Members = l.Members[:min(len(l.Members), signaling.MaxRoster)]
	if l.member(m.Peer) != nil {
		l.touch(now)
	}
}

// noteNewcomer has a player's new peer take the lead from its ghost, and an owner who has been away take it back.
func (r *Room) noteNewcomer(newcomer Member, now time.Duration) {
	wasHere := false
	for i := range r.Lobby.Members {
		m := &r.Lobby.Members[i]
		switch {
		case m.Player != newcomer.Player:
		case m.Place.IsConnected():
			wasHere = wasHere || m.isPresent(now)
		default:
			m.AwayAt = longAgo
			r.Lobby.touch(now)
		}
	}
	settings := r.Lobby.Notices.Settings()
	if newcomer.Player == r.Owner && !wasHere && !settings.Chosen.IsZero() {
		settings.Chosen = peer.ID{}
		r.decide(lobby.Notice{Settings: settings}, now)
	}
}

// SetAway notes at a Unix time that a connection has stopped answering, or answers again.
// It reports whether that is news.
func (r *Room) SetAway(s Seat, isAway bool, now time.Duration) bool {
	m := r.Lobby.member(s.Peer)
	if m == nil || m.Place.Conn != s.Conn || !m.Place.IsConnected() || isAway == (m.AwayAt != 0) {
		return false
	}
	m.AwayAt = 0
	if isAway {
		m.AwayAt = longAgo
	}
	r.Lobby.touch(now)
	return true
}
