package signal

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/signal/internal/backend"
)

// Config sets up a signaler. The zero value is one instance that admits
// everyone as a guest.
type Config struct {
	// Secrets are what ticket keys derive from, newest first, at most four.
	// Instances that share one serve one population. With none, a random one
	// serves until the process ends.
	Secrets []string
	// Backend joins this instance to others. Nil keeps everything in memory.
	Backend Backend

	// Auth says whose a sign-in token is. Nil admits everyone as a guest; those
	// who give the same token, of any kind, or else the same guest's key, are then
	// the same player.
	Auth func(ctx context.Context, token string) (Account, error)
	// DedicatedToken, unless empty, is a token that gets the dedicated role
	// without Auth being asked. It is for the operator's own bots.
	DedicatedToken string
	// Admit, if set, has the last word on each connection. It may change the
	// Account and the Owner, or refuse with an error whose text the player sees.
	Admit func(context.Context, *Applicant) error

	// STUN and TURN list the URLs of the servers that peers should use. There is
	// no default: without any, only peers on the same network can link.
	STUN, TURN []string
	// TURNSecret mints credentials for TURN, as coturn's use-auth-secret expects.
	TURNSecret string
	// TURNUsername and TURNPassword are one fixed login for TURN, in place of the
	// secret. Every player learns it.
	TURNUsername, TURNPassword string
	// ICE, if set, fetches up to 12 more servers, whose logins must last a day; see
	// [ICEService]. It is called once an hour, and all peers share its answer. While it
	// fails they get its last answer, for that day, and then only STUN and TURN.
	ICE func(context.Context) ([]ICEServer, error)

	// Origins lists the web pages that may connect, as patterns of hosts such as
	// "*.example.com". Programs, which send no origin, and pages from the
	// signaler's own host always may.
	Origins []string
	// ProxyHops is how many proxies stand in front and append to
	// X-Forwarded-For. Too few, and all players share the proxy's limits; too
	// many, and they can choose their own address.
	ProxyHops int
	Limits    Limits
	// Logger is never given a token, password or secret. Nil is silent.
	Logger *slog.Logger
}

// Backend is where instances meet. Package firebase has one.
type Backend = backend.Backend

// Account is who a peer is. The player who makes a room gets the owner's role
// in it, unless the role is dedicated.
type Account struct {
	// Player is at most 128 bytes. Empty means the guest whose key the peer holds,
	// and without one a stranger each time.
	Player string
	Role   peer.Role
}

// Applicant is a peer that is about to be admitted.
type Applicant struct {
	Account
	// Room is empty if the signaler is to pick a code. For a quick match, Admit is
	// asked about each room that is tried.
	Game, Room string
	Token      string
	Address    netip.Addr
	// Owner is for Admit to set: the player who owns the room, should this peer
	// be the one to make it. So a visitor can enter a saved room whose owner is away.
	Owner string
}

// ErrRetry is for an error of Auth or Admit to wrap when the fault is not
// the player's. The peer is told to try later, and only the log sees the text.
var ErrRetry = errors.New("try again later")

// Limits bound what one client can cost. A zero field takes the default.
type Limits struct {
	// Sockets is the most connections at once: 10,000.
	Sockets int
	// Hello is how long a connection may take to be admitted: 10 s.
	Hello time.Duration
	// Messages is a connection's rate: 50 a second, with 30 s of that at once,
	// which covers entering a full zone. A message counts once for each kilobyte begun.
	Messages float64
	// PairMessages is the rate from one peer to one other: 1 a second, with 80 s
	// of that at once. That is enough to make links and too little to play on.
	PairMessages float64
	// Joins is the rate of newcomers from one address: 5 a second, with 200 s of that
	// at once. Queries for rooms have as much again. Connections of all kinds, such as
	// of peers that return with a ticket, have four times the rate, with 1,000 s at once.
	Joins float64
	// Guesses is the rate of wrong passwords and unknown codes from one address:
	// 0.1 a second, with 100 s of that at once.
	Guesses float64
	// Backlog is the bytes that may wait for a slow reader before it is dropped: 1 MiB.
	Backlog int
}

func (c *Config) complete() error {
	l := &c.Limits
	*l = Limits{
		cmp.Or(l.Sockets, 10_000), cmp.Or(l.Hello, 10*time.Second), cmp.Or(l.Messages, 50), cmp.Or(l.PairMessages, 1),
		cmp.Or(l.Joins, 5), cmp.Or(l.Guesses, 0.1), cmp.Or(l.Backlog, 1<<20),
	}
	if len(c.Secrets) == 0 {
		c.Secrets = []string{rand.Text()}
	}
	if c.Backend == nil {
		c.Backend = backend.NewMemory()
	}
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))

	switch {
	case len(c.Secrets) > ticket.MaxKeys || slices.Contains(c.Secrets, ""):
		return fmt.Errorf("there must be at most %d secrets, and none empty", ticket.MaxKeys)
	case l.Sockets < 0 || l.Hello < 0 || l.Backlog < 0 || c.ProxyHops < 0 || !(min(l.Messages, l.PairMessages, l.Joins, l.Guesses) > 0):
		return errors.New("no limit can be negative")
	case (c.TURNUsername == "") != (c.TURNPassword == ""):
		return errors.New("a fixed TURN login needs both a username and a password")
	case c.TURNUsername != "" && c.TURNSecret != "":
		return errors.New("TURN takes a secret or a fixed login, and not both")
	case len(c.TURN) > 0 && c.TURNSecret == "" && c.TURNUsername == "":
		return errors.New("TURN servers need the secret that mints their credentials, or a fixed login")
	}
	for _, origin := range c.Origins {
		if _, err := path.Match(origin, ""); err != nil {
			return fmt.Errorf("the origin %q is not a pattern: %w", origin, err)
		}
	}
	return errors.Join(checkServers("stun", c.STUN), checkServers("turn", c.TURN))
}

func checkServers(scheme string, urls []string) error {
	for _, url := range urls {
		got, rest, _ := strings.Cut(url, ":")
		hasScheme := got == scheme || got == scheme+"s"
		if !hasScheme || rest == "" || strings.ContainsAny(rest, "/@ ") {
			return fmt.Errorf("a %s server is written like %s:example.com:3478, without slashes or a login", strings.ToUpper(scheme), scheme)
		}
	}
	return nil
}
