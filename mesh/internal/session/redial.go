package session

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/backoff"
)

var redial = backoff.Policy{First: 200 * time.Millisecond, Last: 4 * time.Second}

// finalAfter is how many refusals in a row are believed. One could be a token
// that expired on its way, or a room that another peer made anew for a moment.
const finalAfter = 5

// Redialer decides when a session that has been admitted tries its signaler
// again. The zero value has had no failure.
type Redialer struct{ failures, refusals int }

// Next takes why a try failed, or nil if a connection was merely lost. It
// returns the outage to report, and how long to wait. If that outage wraps
// ErrFinal, there is to be no other try. Random is from 0 to 1.
func (r *Redialer) Next(err error, random float64) (wait time.Duration, outage error) {
	wait = redial.Wait(r.failures, random)
	r.failures++
	if !isLasting(err) {
		r.refusals = 0
		return wait, err
	}
	r.refusals++
	if r.refusals < finalAfter {
		return wait, err
	}
	return 0, fmt.Errorf("%w: %w", ErrFinal, err)
}

// isLasting reports whether an error is a refusal that waiting doesn't cure.
func isLasting(err error) bool {
	lasting := []error{ErrDenied, ErrWrongPassword, ErrProtocolMismatch, ErrVersionMismatch, ErrWorldMismatch}
	return slices.ContainsFunc(lasting, func(kind error) bool { return errors.Is(err, kind) })
}
