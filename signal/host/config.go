//go:build !js

package host

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"

	"golang.org/x/net/idna"

	"github.com/zonemesh/zonemesh/signal"
)

// Config sets up a server. The zero value works.
type Config struct {
	// Listen is the HOST:PORT to serve on, over both TCP and UDP. For [Serve] the default
	// is ":8080", or ":443" with a Domain. For a game it is ":7460", or else a free port.
	Listen string
	// PublicAddress is the IP address or name at which players reach this machine, with a port
	// if that differs from Listen's. The default is the Domain, or else an address of
	// one of the machine's interfaces. No outside service is asked.
	PublicAddress string
	// Domain, if set, is a name that points at this machine. The server then speaks only
	// HTTPS, WSS and TURN, and gets certificates from Let's Encrypt, whose terms you
	// thereby accept. That takes a StateDir, and port 443 as seen from outside.
	Domain string
	// ACME is the directory URL of another certificate authority.
	ACME string
	// StateDir keeps the secret and the certificates across restarts. Without it, tickets
	// and TURN logins from before a restart are void.
	StateDir string
	// Site is a folder whose files are served, but for those whose names start with a dot.
	Site   string
	Quotas Quotas
	// Signal sets up the signaler. Without Origins, pages from anywhere may connect.
	// Without Secrets it has the one in StateDir. It can't have a TURN login of its own.
	Signal signal.Config
}

// Quotas bound what TURN relays. A zero field takes the default. A link holds one relay
// at each end. Rates are bytes a second, in and out together; a packet over one is dropped.
// One address may have eight players' worth.
type Quotas struct {
	// Relays is the most in all: 10,000. PlayerRelays is the most for one player: 256.
	Relays, PlayerRelays int
	// Rate is that of all relays: 25,000,000. PlayerRate is one player's: 512,000.
	Rate, PlayerRate int
}

// playersPerAddress keeps one client from taking everything under many names.
const playersPerAddress = 8

func (c *Config) complete() error {
	c.Signal.Logger = cmp.Or(c.Signal.Logger, slog.New(slog.DiscardHandler))
	if len(c.Signal.Origins) == 0 {
		c.Signal.Origins = []string{"*"}
	}
	q := &c.Quotas
	q.Relays = cmp.Or(q.Relays, 10_000)
	q.PlayerRelays = cmp.Or(q.PlayerRelays, 256)
	q.Rate = cmp.Or(q.Rate, 25_000_000)
	q.PlayerRate = cmp.Or(q.PlayerRate, 512_000)
	c.PublicAddress = strings.TrimSpace(c.PublicAddress)
	if err := c.completeDomain(); err != nil {
		return err
	}

	switch {
	case min(q.Relays, q.PlayerRelays, q.Rate, q.PlayerRate) < 0:
		return errors.New("no quota can be negative")
	case c.Signal.TURNUsername != "":
		return errors.New("this server mints its own TURN logins, and can't hand out a fixed one")
	case c.ACME != "" && c.Domain == "":
		return errors.New("a certificate authority is of no use without a domain")
	case c.Domain != "" && c.StateDir == "":
		return errors.New("a domain needs a state folder, or each start would order a new certificate")
	}
	return nil
}

// completeDomain puts the domain as DNS and certificates write it.
func (c *Config) completeDomain() error {
	if c.Domain == "" {
		return nil
	}
	name, err := idna.Lookup.ToASCII(strings.TrimSuffix(strings.TrimSpace(c.Domain), "."))
	if err != nil || !strings.Contains(name, ".") || net.ParseIP(name) != nil {
		return fmt.Errorf("the domain %q is not a name like play.example.com, without a scheme or a port", c.Domain)
	}
	c.Domain = name
	return nil
}
