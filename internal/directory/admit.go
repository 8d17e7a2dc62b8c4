package directory

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Admit gives an applicant a place in a room that has been swept, making the room if
// need be. A refusal changes nothing. To repeat it is harmless, so a write whose fate
// is unknown can be retried.
func (r *Room) Admit(k Key, a Applicant, now time.Duration) (Admission, *signaling.Refusal) {
	// Connection numbers rise even across a room's ending and being made again.
	conn := max(r.Last+1, uint64(now.Microseconds()))
	var refusal *signaling.Refusal
	if !r.Exists() || r.yieldsTo(a, now) {
		refusal = r.found(k, a, conn, now)
	} else {
		refusal = cmp.Or(r.vet(a, now), r.makeSpace(a))
	}
	if refusal != nil {
		return Admission{}, refusal
	}
	if r.isBehind(a, now) {
		r.moveTo(levelOf(a.Hello), a.Hello.Terms, now)
	}
	return r.seat(k, a, conn, now), nil
}

// IsGuess reports whether the answer to an applicant would tell it a secret: that a password
// is right, or that a code is in use.
func (r *Room) IsGuess(k Key, a Applicant, now time.Duration) bool {
	h := a.Hello
	isVouchedFor := a.Earlier != nil && (!r.Exists() || r.yieldsTo(a, now) || r.isResuming(a))
	namesCode := h.Room != "" && signaling.IsCode(k.Room)
	return !isVouchedFor && (h.Password != "" || h.Mode == signaling.JoinOnly || namesCode)
}

// yieldsTo reports whether the applicant's ticket is for the room that had this name
// when the signaler lost it, and this one is not.
func (r *Room) yieldsTo(a Applicant, now time.Duration) bool {
	if a.Earlier == nil || a.Earlier.Born == 0 || now >= r.Lobby.ForgottenAt+Amnesia {
		return false
	}
	issuedAt := a.Earlier.IssuedAt()
	// Of two rooms from before, the one that was there at the end has the later ticket.
	return a.Earlier.Born != r.First && issuedAt <= r.Lobby.ForgottenAt && issuedAt > r.Lobby.LastSeenAt
}

// isResuming reports whether the applicant has been admitted to this very room, and not
// merely to one of its name.
func (r *Room) isResuming(a Applicant) bool {
	switch {
	case a.Earlier == nil:
		return false
	case a.Earlier.Born != 0:
		return a.Earlier.Born == r.First
	}
	born := time.Duration(r.First) * time.Microsecond
	isIssuedSince := a.Earlier.IssuedAt() >= born.Truncate(time.Second)
	return isIssuedSince || r.Lobby.RestoredAt != 0 && a.Earlier.Owner == r.Owner
}

// found makes the room: a new one, or one that is still playing and that the signaler has lost.
func (r *Room) found(k Key, a Applicant, conn uint64, now time.Duration) *signaling.Refusal {
	h := a.Hello
	if h.Mode == signaling.JoinOnly && a.Earlier == nil || a.MustExist {
		return NoSuchRoom()
	}
	if refusal := vetFounder(h); refusal != nil {
		return refusal
	}
	made := Room{
		Terms:    h.Terms,
		Owner:    cmp.Or(a.Owner, a.expectedOwner(), a.Player),
		Capacity: h.Capacity,
		First:    conn,
		Places:   map[peer.ID]Place{},
		Lobby:    Lobby{Name: cmp.Or(signaling.CanonicalRoom(h.Room), k.Room), Version: r.Lobby.Version, ForgottenAt: r.Lobby.ForgottenAt},
	}
	made.setLevel(levelOf(h), now)
	made.Password = made.hash(h.Password)
	switch {
	case a.Earlier != nil:
		made.restore(a, now)
	case h.Ticket != nil:
		// Its ticket can't be checked, and being the first back doesn't make one the owner.
		made.Owner = cmp.Or(a.Owner, a.expectedOwner())
		made.setUp(h, now)
	default:
		// A visitor names the owner for the sake of her save.
		isForAbsentOwner := made.Owner != a.Player && made.Owner == a.expectedOwner()
		made.Lobby.OwnerSaves = h.Saves && made.Owner == a.Player || isForAbsentOwner
		made.setUp(h, now)
	}
	if refusal := made.vetOwner(a); refusal != nil {
		return refusal
	}
	*r = made
	return nil
}

// restore takes what a ticket says of the room. Its peer brings the notices next.
func (r *Room) restore(a Applicant, now time.Duration) {
	r.Owner, r.Capacity = a.Earlier.Owner, a.Earlier.Capacity
	r.Lobby.RestoredAt = now
	r.Lobby.OwnerSaves = a.Earlier.OwnerSaves
	if a.Earlier.Born != 0 {
		r.First, r.Password = a.Earlier.Born, a.Password
	}
}

func (r *Room) setUp(h *signaling.Hello, now time.Duration) {
	settings := lobby.Settings{Public: h.Settings.Public || h.Mode == signaling.Quick, Setup: h.Settings.Setup, Tags: h.Settings.Tags.Normal()}
	if !settings.IsZero() {
		r.decide(lobby.Notice{Settings: settings}, now)
	}
}

// NoSuchRoom is the answer to someone who insists on a room that doesn't exist.
func NoSuchRoom() *signaling.Refusal {
	return signaling.Refuse(signaling.NoRoom, "check the name or code; a room ends when its last player leaves")
}

// vet says why the applicant may not enter a room that exists, however much space it has.
func (r *Room) vet(a Applicant, now time.Duration) *signaling.Refusal {
	h := a.Hello
	_, isSeated := r.Places[a.id()]
	if h.Mode == signaling.Create && !isSeated {
		return signaling.Refuse(signaling.RoomExists, "choose another name, or leave it empty to be given a code")
	}
	if h.Mode == signaling.Quick && !isSeated && !r.suits(a) {
		return signaling.Refuse(signaling.RoomExists, "the room is not what the quick match looks for")
	}
	if !r.isResuming(a) {
		if refusal := r.vetPassword(h.Password); refusal != nil {
			return refusal
		}
	}
	mismatch, moved := r.vetWorld(a, now)
	return cmp.Or(mismatch, r.vetOwner(a), r.vetRemoval(a), r.vetLock(a), moved)
}

func (r *Room) hash(password string) []byte {
	if password == "" {
		return nil
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d\n%s", r.First, password))
	return sum[:]
}

// vetPassword also refuses one for a room that has none. Whoever gives it means another room of that name.
func (r *Room) vetPassword(password string) *signaling.Refusal {
	matches := func(typed string) bool { return subtle.ConstantTimeCompare(r.Password, r.hash(typed)) == 1 }
	switch {
	case slices.ContainsFunc([]string{password, norm.NFC.String(password), norm.NFD.String(password)}, matches):
		return nil
	case r.Password == nil:
		return signaling.Refuse(signaling.WrongPassword, "this room has no password, so it may be someone else's of the same name; give none to enter it anyway")
	}
	return signaling.Refuse(signaling.WrongPassword, "ask the room's owner for it")
}

func (r *Room) vetOwner(a Applicant) *signaling.Refusal {
	expected := a.expectedOwner()
	hasLostItsOwner := r.Owner == "" && a.Hello.Ticket != nil
	if expected == "" || expected == r.Owner || hasLostItsOwner {
		return nil
	}
	return signaling.Refuse(signaling.WrongOwner, "someone else has a room of this name; try again once they have left")
}

func (r *Room) vetRemoval(a Applicant) *signaling.Refusal {
	if notice, isExcluded := r.Lobby.Notices.Excluding(a.in(r.Owner).Info(), r.sinceOf(a)); isExcluded {
		return refusalFor(notice)
	}
	return nil
}

func refusalFor(removal lobby.Notice) *signaling.Refusal {
	refusal := &signaling.Refusal{Code: signaling.Kicked, Remark: removal.Reason}
	if removal.Verdict == lobby.Banned {
		refusal.Code = signaling.Banned
	}
	refusal.Reason = fmt.Sprintf("the room's leader has %s this player", removal.Verdict)
	if removal.Reason != "" {
		refusal.Reason += ": " + removal.Reason
	}
	return refusal
}

// sinceOf returns the first admission that the applicant's ticket is to name. That of a
// player who comes anew after a kick is later than the kick, whatever the clocks say.
func (r *Room) sinceOf(a Applicant) int64 {
	since := a.Since.Milliseconds()
	if kick := r.Lobby.Notices.About(a.Player); kick.Verdict == lobby.Kicked && !r.isResuming(a) {
		return max(since, kick.At+1)
	}
	return since
}

func (r *Room) vetLock(a Applicant) *signaling.Refusal {
	isPrivileged := a.Player == r.Owner || a.Role == peer.Owner || a.Role == peer.Dedicated
	isInsider := r.isResuming(a) || slices.Contains(r.Lobby.Insiders, PlayerTag(a.Player))
	if !r.Lobby.Notices.Settings().Locked || isPrivileged || isInsider {
		return nil
	}
	return signaling.Refuse(signaling.Locked, "its leader lets nobody new in")
}

// makeSpace says that the room is full, unless it has a place for the applicant. One
// that is being kept for the same player's crashed game will do.
func (r *Room) makeSpace(a Applicant) *signaling.Refusal {
	_, isSeated := r.Places[a.id()]
	if isSeated || a.HasReclaimed || r.free() >= r.placesNeededBy(a) {
		return nil
	}
	own := r.placesOf(a.Player)
	for _, id := range slices.SortedFunc(maps.Keys(own), peer.ID.Compare) {
		if !own[id].IsConnected() && r.placesNeededBy(a) == 1 {
			delete(r.Places, id)
			return nil
		}
	}
	return signaling.Refuse(signaling.RoomFull, fmt.Sprintf("all %d places are taken", r.Limit()))
}

// noteTicket keeps how late a room that was lost is known to have been there.
func (r *Room) noteTicket(earlier *ticket.Claims) {
	if issuedAt := earlier.IssuedAt(); issuedAt <= r.Lobby.ForgottenAt {
		r.Lobby.LastSeenAt = max(r.Lobby.LastSeenAt, issuedAt)
	}
}

// seat gives the applicant its place.
func (r *Room) seat(k Key, a Applicant, conn uint64, now time.Duration) Admission {
	isResuming, since := r.isResuming(a), r.sinceOf(a)
	member := Member{
		Person:    a.in(r.Owner),
		ArrivedAt: max(now.Microseconds(), since*1000),
		CanLead:   a.Hello.Capabilities.Has(signaling.Lobbies),
		Place:     Place{Conn: conn, Instance: a.Instance, Player: PlayerTag(a.Player)},
	}
	if isResuming {
		member.ArrivedAt = cmp.Or(a.Earlier.Arrived, member.ArrivedAt)
		r.noteTicket(a.Earlier)
	}
	previous := r.Places[a.id()]
	r.Last, r.Places[a.id()] = conn, member.Place
	r.Lobby.Born = r.First
	r.Lobby.Name = cmp.Or(r.Lobby.Name, k.Room)
	if !isResuming {
		r.noteNewcomer(member, now)
	}
	r.enlist(member, now)
	r.noteInsider(member.Place.Player, now)
	r.reserve(a, now)
	status := r.Status()
	return Admission{
		Attendee: Attendee{Member: member, Born: r.First, Level: r.Lobby.Level.Number, AdmittedAt: since, HearsLobby: member.CanLead},
		Previous: previous,
		Room:     status,
		password: r.Password,
		Claims: ticket.Claims{
			Game:       k.Game,
			Room:       r.Lobby.Name,
			Born:       r.First,
			Level:      r.Lobby.Level.Number,
			Owner:      r.Owner,
			Capacity:   r.Capacity,
			Terms:      digestOf(r.Terms),
			Key:        a.Hello.Key,
			Player:     a.Player,
			Role:       member.Role,
			Since:      since,
			Arrived:    member.ArrivedAt,
			Issued:     now.Microseconds(),
			OwnerSaves: r.Lobby.OwnerSaves,
		},
	}
}
