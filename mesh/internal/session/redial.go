package session

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/backoff"
)

var redial = backoff.Policy{First: 200 * time.Millisecond, Last: 4 * time.Second}

// How many refusals in a row are believed.
const (
	// One denial could be a token that expired on its way.
	finalDenials = 5
	// A signaler that has restarted lets whoever comes first make the room anew, on
	// other terms. This many tries take two minutes, in which they may leave.
	finalMismatches = 45
)

// Redialer decides when a session that has been admitted tries its signaler
// again. The zero value has had no failure.
type Redialer struct{ failures, refusals int }

// Next takes why a try failed, or nil if a connection was merely lost. It
// returns the outage to report, and how long to wait. If that outage wraps
// ErrGaveUp, there is to be no other try. Random is from 0 to 1.
func (r *Redialer) Next(err error, random float64) (wait time.Duration, outage error) {
	wait = redial.Wait(r.failures, random)
	r.failures++
	limit, isRefusal := refusalLimit(err)
	if !isRefusal {
		r.refusals = 0
		return wait, err
	}
	r.refusals++
	if r.refusals < limit {
		return wait, err
	}
	return 0, fmt.Errorf("%w: %w", ErrGaveUp, err)
}

// refusalLimit reports whether an error is a refusal that may be for good, and
// after how many it is taken to be.
func refusalLimit(err error) (limit int, isRefusal bool) {
	if errors.Is(err, ErrDenied) {
		return finalDenials, true
	}
	mismatches := []error{ErrWrongPassword, ErrWrongOwner, ErrLocked, ErrProtocolMismatch, ErrVersionMismatch, ErrWorldMismatch}
	return finalMismatches, slices.ContainsFunc(mismatches, func(kind error) bool { return errors.Is(err, kind) })
}
