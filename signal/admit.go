package signal

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// codeTries is how many codes are drawn before giving up on finding a free one.
const codeTries = 5

func tooManyConnections() error {
	return signaling.Refuse(signaling.TooFast, "this address has connected too often; wait a little")
}

func tooManyGuesses() *signaling.Refusal {
	return signaling.Refuse(signaling.TooFast, "this address has given too many wrong passwords or codes; wait a minute")
}

// admit takes a connection from its challenge to its welcome, or to the answer to its query.
func (c *connection) admit() error {
	if !c.h.addresses.connect(c.address) {
		return tooManyConnections()
	}
	nonce := []byte(rand.Text())
	c.send(&signaling.Message{Challenge: &signaling.Challenge{Nonce: nonce, Capabilities: signaling.Supported}})
	m, _, err := c.read()
	switch {
	case err != nil:
		return err
	case m.Query != nil:
		return c.answer(m.Query)
	case m.Hello == nil:
		return signaling.Refuse(signaling.BadRequest, "the first message must be a hello or a query")
	}
	if refusal := directory.Screen(m.Hello, nonce); refusal != nil {
		return refusal
	}
	return c.greet(m.Hello)
}

// application is a hello on its way to a place.
type application struct {
	*connection
	applicant directory.Applicant
	// account is sign-in's word, which Admit may change for each room.
	account   Account
	admission directory.Admission
	// hasGuessedWrong keeps a write that is retried from counting twice.
	hasGuessedWrong bool
}

func (c *connection) greet(hello *signaling.Hello) (err error) {
	h := c.h
	h.mu.Lock()
	resets, uptime := h.resets, h.directory.Uptime(unixNow())
	h.mu.Unlock()
	a := &application{connection: c, applicant: directory.NewApplicant(hello, h.issuer, unixNow(), uptime)}
	// A signaler that has drawn a new secret can't tell who is returning.
	isReturning := a.applicant.Earlier != nil || hello.Ticket != nil && uptime < directory.Amnesia
	if !isReturning && !h.addresses.join(c.address) {
		return tooManyConnections()
	}
	if a.account, err = c.identify(hello); err != nil {
		return err
	}
	room := directory.KeyOf(hello).Room
	switch {
	case hello.Mode == signaling.Quick:
		err = directory.Match(market{a}, hello)
	case room == "":
		err = a.enterNewRoom()
	default:
		err = a.enterNamedRoom(room)
	}
	if err != nil {
		return err
	}
	return a.welcome(resets)
}

func (c *connection) identify(hello *signaling.Hello) (account Account, err error) {
	cfg := &c.h.cfg
	token, dedicated := sha256.Sum256([]byte(hello.Token)), sha256.Sum256([]byte(cfg.DedicatedToken))
	switch {
	case cfg.DedicatedToken != "" && hmac.Equal(token[:], dedicated[:]):
		account = Account{"dedicated", peer.Dedicated}
	case cfg.Auth != nil:
		account, err = cfg.Auth(c.ctx, hello.Token)
	case hello.Token != "":
		account.Player = "guest-" + hex.EncodeToString(token[:16])
	}
	if account.Player == "" && hello.Guest != nil {
		account.Player = hello.Guest.Player()
	}
	return account, c.deny(err)
}

// deny returns the refusal for an error of Auth or Admit, or nil.
func (c *connection) deny(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrRetry):
		return c.unavailable("signing in", err)
	}
	return signaling.Refuse(signaling.Denied, err.Error())
}

// askOperator gives Admit the last word on a room, and the applicant the account that results.
func (a *application) askOperator(room string) error {
	hello := a.applicant.Hello
	asked := Applicant{Account: a.account, Game: hello.Game, Room: room, Token: hello.Token, Address: a.address}
	if admit := a.h.cfg.Admit; admit != nil {
		if err := admit(a.ctx, &asked); err != nil {
			return a.deny(err)
		}
	}
	if invalid := cmp.Or(peer.CheckText(asked.Player, ticket.MaxPlayer), peer.CheckText(asked.Owner, ticket.MaxPlayer)); invalid != nil {
		return signaling.Refuse(signaling.Denied, "the player's ID "+invalid.Error())
	}
	a.applicant = a.applicant.As(directory.Account{Player: asked.Player, Role: asked.Role, Owner: asked.Owner})
	return nil
}

func newCode() string {
	var random [signaling.CodeLength]byte
	rand.Read(random[:])
	return signaling.NewCode(random)
}

func isRefusal(err error, code signaling.Code) bool {
	refusal, is := errors.AsType[*signaling.Refusal](err)
	return is && refusal.Code == code
}

func (a *application) enterNewRoom() error {
	if err := a.askOperator(""); err != nil {
		return err
	}
	for try := 1; ; try++ {
		err := a.takePlace(newCode())
		if try == codeTries || !isRefusal(err, signaling.RoomExists) {
			return err
		}
	}
}

// takePlace asks a room for a place, and notes the player's other connections there.
func (a *application) takePlace(room string) error {
	h, hello := a.h, a.applicant.Hello
	a.seat = directory.Seat{Key: directory.Key{Game: hello.Game, Room: room}, Peer: peer.IDOf(hello.Key)}
	var refusal *signaling.Refusal
	var previous directory.Place
	err := h.storePlace(a.ctx, a.seat, func(r *directory.Room, instance string) bool {
		a.applicant.Instance = instance
		refusal = a.apply(r)
		a.siblings = siblings{connected: r.Siblings(a.applicant), instance: instance, mayBeMore: r.Unlisted > 0}
		if refusal != nil {
			return false
		}
		if before := a.admission.Previous; before.Conn != 0 && before.Instance != instance {
			previous = before
		}
		a.seat.Conn = a.admission.Place.Conn
		return true
	})
	switch {
	case err != nil:
		return a.unavailable("entering a room", err)
	case refusal != nil:
		return refusal
	case previous.Conn != 0 && previous.IsConnected():
		h.cfg.Backend.Supersede(previous.Instance, a.seat)
	}
	return nil
}

// apply checks the limit on guesses at the moment of the answer, so that guessing in parallel gains nothing.
func (a *application) apply(r *directory.Room) (refusal *signaling.Refusal) {
	now := unixNow()
	isGuess := r.IsGuess(a.seat.Key, a.applicant, now) && !a.hasGuessedWrong
	if isGuess && !a.h.addresses.mayGuess(a.address) {
		return tooManyGuesses()
	}
	isUnusedCode := !r.Exists() && a.applicant.Hello.Room != "" && signaling.IsCode(a.seat.Room)
	a.admission, refusal = r.Admit(a.seat.Key, a.applicant, now)
	if isGuess && (isUnusedCode || isWrongGuess(refusal)) {
		a.hasGuessedWrong = true
		a.h.addresses.guessedWrong(a.address)
	}
	return refusal
}

func isWrongGuess(refusal *signaling.Refusal) bool {
	return refusal != nil && (refusal.Code == signaling.WrongPassword || refusal.Code == signaling.NoRoom)
}

// welcome seats a peer that has a place. Resets is the handler's count from before it was given that.
func (a *application) welcome(resets int) error {
	h, admission := a.h, &a.admission
	welcome := admission.Welcome(h.issuer, unixNow())
	welcome.ICE = h.iceServers(a.ctx, a.seat.Peer, a.here)
	if err := a.takeSeat(welcome, resets); err != nil {
		return err
	}
	a.room = lobby.RoomOf(admission.Claims)
	a.stopWatching = h.lobbies.WatchRoom(a.seat.Key)
	return nil
}

func (a *application) takeSeat(welcome *signaling.Welcome, resets int) error {
	h := a.h
	h.mu.Lock()
	defer h.mu.Unlock()
	// After a reset, the place is in the name of an instance that counts as dead.
	if resets != h.resets || !h.directory.Join(a.seat, a.admission.Attendee, unixNow()) {
		return signaling.Refuse(signaling.Unavailable, "the connection was overtaken; try again")
	}
	if hello := a.applicant.Hello; hello.Room == "" && a.admission.Born == a.seat.Conn {
		h.directory.Founded(a.seat.Key, unixNow())
	}
	h.clients[a.seat] = a.client
	h.stats.Admitted++
	a.ticket = welcome.Ticket
	welcome.Now = unixNow().Microseconds()
	a.send(&signaling.Message{Welcome: welcome})
	h.followUp(a.seat.Key, h.directory.Brief(a.seat, a.admission.Room, unixNow()))
	return nil
}
