package sim

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// application is a hello on its way to a place. It is the market of its own quick match.
type application struct {
	sim       *Sim
	peer      *Peer
	applicant directory.Applicant
	codes     int // drawn so far

	key       directory.Key
	admission directory.Admission
	siblings  map[peer.ID]directory.Place
}

func (a *application) NewCode() string {
	a.codes++
	if a.codes == 1 {
		return signaling.NewCode([signaling.CodeLength]byte(a.peer.ID[:]))
	}
	sum := sha256.Sum256(fmt.Append(nil, a.peer.ID, a.codes))
	return signaling.NewCode([signaling.CodeLength]byte(sum[:]))
}

func (a *application) PublicRooms(f directory.Filter) (iter.Seq[signaling.Summary], error) {
	return a.sim.rooms.Public(f, a.sim.signalerTime()), nil
}

func (a *application) Propose(p directory.Proposal) (string, error) {
	return a.sim.rooms.Propose(p, a.sim.signalerTime()), nil
}

func (a *application) Try(room string, mustExist bool) error {
	var refusal *signaling.Refusal
	now := a.sim.signalerTime()
	a.key = directory.Key{Game: a.applicant.Hello.Game, Room: room}
	a.applicant.MustExist = mustExist
	a.sim.rooms.Update(a.key, now, func(r *directory.Room) {
		a.admission, refusal = r.Admit(a.key, a.applicant, now)
		a.siblings = r.Siblings(a.applicant)
	})
	if refusal != nil {
		return refusal
	}
	return nil
}

func (a *application) takePlace() error {
	hello := a.applicant.Hello
	switch room := directory.KeyOf(hello).Room; {
	case hello.Mode == signaling.Quick:
		return directory.Match(a, hello)
	case room == "":
		return a.Try(a.NewCode(), false)
	default:
		return a.Try(room, false)
	}
}

func (k *socket) greet() {
	p := k.peer
	s := p.sim
	challenge := &signaling.Challenge{Nonce: []byte("simulated"), Capabilities: signaling.Supported}
	hello, err := p.Session.Hello(challenge, session.Credentials{})
	if err != nil {
		p.failed(err)
		return
	}
	if refusal := directory.Screen(hello, challenge.Nonce); refusal != nil {
		p.failed(session.Refused(refusal))
		return
	}
	now := s.signalerTime()
	a := &application{sim: s, peer: p, applicant: directory.NewApplicant(hello, s.issuer, now, s.directory.Uptime(now)).As(p.account)}
	refusal, isRefused := errors.AsType[*signaling.Refusal](a.takePlace())
	k.siblings = s.socketsOf(a.key, a.siblings)
	switch {
	case !isRefused:
		k.welcome(a)
	case refusal.Code == signaling.RoomFull && k.probeSiblings():
		s.After(directory.ProbeLimit, k.open)
	default:
		p.failed(session.Refused(refusal))
	}
}

func (s *Sim) socketsOf(key directory.Key, places map[peer.ID]directory.Place) (sockets []*socket) {
	for _, id := range slices.SortedFunc(maps.Keys(places), peer.ID.Compare) {
		if k := s.sockets[directory.Seat{Key: key, Peer: id, Conn: places[id].Conn}]; k != nil {
			sockets = append(sockets, k)
		}
	}
	return sockets
}

// wouldAnswer reports whether a ping would be.
func (k *socket) wouldAnswer() bool {
	p := k.peer
	return p.socket == k && !k.broken && !p.ended && !p.paused && !p.offline()
}

// probeSiblings ends, after a while, the same player's other connections that don't answer.
// It reports whether there is one.
func (k *socket) probeSiblings() (isHaunted bool) {
	s := k.peer.sim
	for _, sibling := range k.siblings {
		if s.sockets[sibling.seat] == sibling && !sibling.wouldAnswer() {
			isHaunted = true
			s.After(directory.ProbeLimit, sibling.cut)
		}
	}
	k.siblings = nil
	return isHaunted
}

// needsOwnersRole reports whether the room's ledgers would otherwise wait for good for this peer's own store.
func (p *Peer) needsOwnersRole(granted peer.Role) bool {
	cfg := p.Session.Settings().Node
	hasOwnStore := cfg.Store.Present && !cfg.Store.Shared
	losesRole := granted == peer.Owner && !state.MayKeep(p.account.Role)
	return hasOwnStore && losesRole && state.HasLedgers(cfg.World)
}

func (k *socket) welcome(a *application) {
	p, admission := k.peer, a.admission
	s := p.sim
	now := s.signalerTime()
	if !s.MakerOwns && !p.needsOwnersRole(admission.Claims.Role) {
		admission.Claims.Role = p.account.Role
	}
	seat := directory.Seat{Key: a.key, Peer: p.ID, Conn: admission.Place.Conn}
	s.directory.Join(seat, admission.Attendee, now)
	if a.applicant.Hello.Room == "" && admission.Born == seat.Conn {
		s.directory.Founded(a.key, now)
	}
	k.seat, k.directory, k.heard = seat, s.directory, s.now
	k.room = lobby.RoomOf(admission.Claims)
	if p.admitted {
		p.readmittedAt = s.now
	}
	s.sockets[seat], p.socket, p.admitted = k, k, true
	k.watch()
	welcome := admission.Welcome(s.issuer, now)
	sent := p.Now() - s.Network.Latency - p.network.Latency
	welcomed := false
	s.After(helloLimit, func() {
		if !welcomed && p.socket == k {
			p.Reconnect()
		}
	})
	k.toPeer(func(n *node.Node) {
		welcomed = true
		arrived := n.State().Now.Local
		if err := n.Welcomed(welcome, min(arrived-sent, arrived)); err != nil {
			s.violate("%s: %v", p.Name(), err)
		}
	})
	s.followUp(a.key, s.directory.Brief(seat, admission.Room, now))
}
