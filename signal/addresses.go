package signal

import (
	"maps"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// maxAddresses limits those that are being limited. Any beyond share one allowance.
const maxAddresses = 1 << 16

// newLimiter allows a rate, and some seconds' worth of it at once.
func newLimiter(perSecond, seconds float64) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(perSecond), int(min(max(perSecond*seconds, 1), 1<<30)))
}

// rested reports whether a limiter is as good as new, and can be forgotten.
func rested(l *rate.Limiter) bool { return l.Tokens() >= float64(l.Burst()) }

// clientAddress reads X-Forwarded-For from the right, since a client can put
// anything on its left.
func clientAddress(r *http.Request, proxyHops int) netip.Addr {
	if hops := strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ","); proxyHops > 0 && proxyHops <= len(hops) {
		if address, err := netip.ParseAddr(strings.TrimSpace(hops[len(hops)-proxyHops])); err == nil {
			return address.Unmap().WithZone("")
		}
	}
	address, _ := netip.ParseAddrPort(r.RemoteAddr) // those that aren't IP share the zero address
	return address.Addr().Unmap()
}

// addresses keeps each client address within its limits.
type addresses struct {
	limits Limits
	mu     sync.Mutex
	known  map[netip.Prefix]allowance
	swept  time.Time
}

// allowance is one address's. Each socket draws on sockets, whatever it turns out to be for.
type allowance struct{ sockets, joins, queries, guesses *rate.Limiter }

func newAllowance(l Limits) allowance {
	return allowance{
		sockets: newLimiter(4*l.Joins, 1000),
		joins:   newLimiter(l.Joins, 200),
		queries: newLimiter(l.Joins, 200),
		guesses: newLimiter(l.Guesses, 100),
	}
}

func (a allowance) isRested() bool {
	return rested(a.sockets) && rested(a.joins) && rested(a.queries) && rested(a.guesses)
}

func (as *addresses) of(address netip.Addr) allowance {
	// One subscriber has a whole /64 of IPv6.
	key, _ := address.Prefix(min(address.BitLen(), 64))
	as.mu.Lock()
	defer as.mu.Unlock()
	if as.known == nil {
		as.known = map[netip.Prefix]allowance{}
	}
	if time.Since(as.swept) > time.Minute {
		maps.DeleteFunc(as.known, func(_ netip.Prefix, a allowance) bool { return a.isRested() })
		as.swept = time.Now()
	}
	if as.known[key].joins == nil && len(as.known) >= maxAddresses {
		key = netip.Prefix{}
	}
	if as.known[key].joins == nil {
		as.known[key] = newAllowance(as.limits)
	}
	return as.known[key]
}

func (as *addresses) connect(address netip.Addr) bool  { return as.of(address).sockets.Allow() }
func (as *addresses) query(address netip.Addr) bool    { return as.of(address).queries.Allow() }
func (as *addresses) join(address netip.Addr) bool     { return as.of(address).joins.Allow() }
func (as *addresses) mayGuess(address netip.Addr) bool { return as.of(address).guesses.Tokens() >= 1 }
func (as *addresses) guessedWrong(address netip.Addr)  { as.of(address).guesses.Reserve() }
