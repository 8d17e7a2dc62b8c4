// Package quota limits a flow of messages with a token bucket.
package quota

import "time"

// Rate is a limit in bytes. Every message counts for its length plus an
// overhead, which caps the number of small ones too.
type Rate struct{ PerSecond, Burst, Overhead int }

func (r Rate) time(bytes int) time.Duration {
	return time.Duration(bytes) * time.Second / time.Duration(r.PerSecond)
}

// Meter is a token bucket, kept as the time at which it would be full again.
// The zero value is full.
type Meter struct{ full time.Duration }

// Free returns when a message of n bytes will fit.
func (m *Meter) Free(r Rate, n int) time.Duration { return m.full + r.time(n+r.Overhead-r.Burst) }

// Take counts a message of n bytes if it fits now, and reports whether it did.
func (m *Meter) Take(r Rate, now time.Duration, n int) bool {
	if now < m.Free(r, n) {
		return false
	}
	m.Spend(r, now, n)
	return true
}

// Spend counts a message of n bytes, whether it fits or not.
func (m *Meter) Spend(r Rate, now time.Duration, n int) {
	m.full = max(m.full, now) + r.time(n+r.Overhead)
}

// ChangeRate lets a higher rate pay off sooner what has been spent. Otherwise what was spent
// at a low rate would block a high one for just as long. A lower rate doesn't lengthen the wait.
func (m *Meter) ChangeRate(from, to Rate, now time.Duration) {
	spent := from.Burst - m.Available(from, now)
	m.full = min(m.full, now+to.time(spent))
}

// Available returns how many bytes fit now.
func (m *Meter) Available(r Rate, now time.Duration) int {
	return r.Burst - int(max(m.full-now, 0).Seconds()*float64(r.PerSecond))
}
