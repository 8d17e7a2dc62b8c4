// Package backoff spaces out retries: exponentially, up to a cap, with jitter.
package backoff

import "time"

// Policy is the longest wait after the first failure, and after any number.
type Policy struct{ First, Last time.Duration }

// Limit returns the longest wait after a failure that some others came before.
func (p Policy) Limit(earlier int) time.Duration {
	limit := p.First
	for ; earlier > 0 && limit < p.Last; earlier-- {
		limit *= 2
	}
	return min(limit, p.Last)
}

// Wait returns from half of the limit to all of it, so that those who failed
// together don't retry together. Random is from 0 to 1.
func (p Policy) Wait(earlier int, random float64) time.Duration {
	half := p.Limit(earlier) / 2
	return half + time.Duration(random*float64(half))
}
