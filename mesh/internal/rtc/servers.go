package rtc

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/pion/stun/v4"
	"github.com/pion/webrtc/v4"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
)

// Each STUN server costs every link a socket. A link uses one TURN server, of so many.
const (
	maxSTUN = 4
	maxTURN = 12
)

// Package mesh exports and documents these.
var (
	ErrTURNLogin = errors.New("the TURN server refused the login")
	ErrNoTURN    = errors.New("the signaler names no TURN server")
)

// refusal puts a TURN server's error into words.
func refusal(server string, code int, reason string) error {
	said := wire.Reason(fmt.Sprintf("%s answered %d %s", server, code, strings.TrimRight(reason, "\x00")))
	// Some servers answer a wrong password with 400.
	if code := stun.ErrorCode(code); code == stun.CodeUnauthorized || code == stun.CodeBadRequest || code == stun.CodeWrongCredentials {
		return fmt.Errorf("%w (%s); it needs the signaler's TURN secret, and the right time", ErrTURNLogin, said)
	}
	return fmt.Errorf("the TURN server refused to relay (%s); see its log and its quotas", said)
}

// IsLoopback reports whether a host's name or address is that of this machine.
func IsLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// IsTURN reports whether a server is one.
func IsTURN(s signaling.ICEServer) bool { return strings.HasPrefix(s.URL, "turn") }

// Usable says why a link can't use a server, or returns nil.
func (t *Transport) Usable(s signaling.ICEServer) error {
	lacksLogin := IsTURN(s) && (s.Username == "" || s.Credential == "")
	switch uri, err := stun.ParseURI(s.URL); {
	case err != nil || lacksLogin:
		return errors.New("it is not a valid URL with a login")
	case t.cfg.Loopback && !IsLoopback(uri.Host):
		return errors.New("with a signaler on loopback, all traffic stays on this machine")
	}
	return nil
}

// SetServers sets the STUN and TURN servers for paths yet to be found. It
// leaves out those that can't be used, since one would fail every link.
func (t *Transport) SetServers(servers []signaling.ICEServer) error {
	var stuns, turns []signaling.ICEServer
	for _, s := range servers {
		switch {
		case t.Usable(s) != nil:
		case IsTURN(s) && len(turns) < maxTURN:
			turns = append(turns, s)
		case !IsTURN(s) && len(stuns) < maxSTUN:
			stuns = append(stuns, s)
		}
	}
	t.servers = t.choose(stuns, inOrderOfTrial(turns))
	if t.cfg.RelayOnly && len(turns) == 0 {
		return fmt.Errorf("%w, so a relay-only peer can't link; give the signaler --turn, or turn relay-only off", ErrNoTURN)
	}
	return nil
}

func (t *Transport) settings(servers []signaling.ICEServer) (c webrtc.Configuration) {
	if t.cfg.RelayOnly {
		c.ICETransportPolicy = webrtc.ICETransportPolicyRelay
	}
	for _, s := range servers {
		c.ICEServers = append(c.ICEServers, webrtc.ICEServer{URLs: []string{s.URL}, Username: s.Username, Credential: s.Credential})
	}
	return c
}
