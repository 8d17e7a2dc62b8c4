package signal

import (
	"iter"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/signaling"
)

// answer sends a query its page, which is the connection's last message.
func (c *connection) answer(q *signaling.Query) error {
	if !c.h.addresses.query(c.address) {
		return signaling.Refuse(signaling.TooFast, "this address has asked for rooms too often; wait a little")
	}
	if err := q.Check(); err != nil {
		return badRequest(err)
	}
	find := c.list
	if q.Room != "" {
		find = c.lookUp
	}
	page, err := find(q)
	if err != nil {
		return err
	}
	c.send(&signaling.Message{Page: page})
	return errAnswered
}

func (c *connection) list(q *signaling.Query) (*signaling.Page, error) {
	rooms, err := c.h.lobbies.PublicRooms(c.ctx, directory.FilterOf(q))
	if err != nil {
		return nil, c.unavailable("listing rooms", err)
	}
	return directory.Paginate(q, rooms), nil
}

// lookUp counts as a guess, just as an attempt to join would.
func (c *connection) lookUp(q *signaling.Query) (page *signaling.Page, err error) {
	if !c.h.addresses.mayGuess(c.address) {
		return nil, tooManyGuesses() // which spares the backend
	}
	key := directory.Key{Game: q.Game, Room: signaling.NormalRoom(q.Room)}
	var refusal *signaling.Refusal
	err = c.h.cfg.Backend.UpdateRoom(c.ctx, key, func(r *directory.Room, _ string) bool {
		if !c.h.addresses.mayGuess(c.address) {
			refusal = tooManyGuesses()
			return false
		}
		page, refusal = r.LookUp(key, q)
		if isWrongGuess(refusal) {
			c.h.addresses.guessedWrong(c.address)
		}
		return false
	})
	switch {
	case err != nil:
		return nil, c.unavailable("looking a room up", err)
	case refusal != nil:
		return nil, refusal
	}
	return page, nil
}

// market is the signaler as one quick match sees it.
type market struct{ *application }

func (m market) NewCode() string { return newCode() }

func (m market) PublicRooms(f directory.Filter) (iter.Seq[signaling.Summary], error) {
	rooms, err := m.h.lobbies.PublicRooms(m.ctx, f)
	if err != nil {
		return nil, m.unavailable("listing rooms", err)
	}
	return rooms, nil
}

func (m market) Propose(p directory.Proposal) (string, error) {
	room, err := m.h.lobbies.Propose(m.ctx, p)
	if err != nil {
		return "", m.unavailable("matching", err)
	}
	return room, nil
}

func (m market) Try(room string, mustExist bool) error {
	if err := m.askOperator(room); err != nil {
		return err
	}
	m.applicant.MustExist = mustExist
	return m.takePlace(room)
}
