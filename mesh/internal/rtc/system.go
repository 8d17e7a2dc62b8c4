//go:build !js

package rtc

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/pion/transport/v5"
	"github.com/pion/transport/v5/stdnet"

	"github.com/zonemesh/zonemesh/internal/addresses"
)

const (
	// dialLimit is how long a TURN server may take to accept a connection.
	dialLimit = 5 * time.Second
	// maxAddresses limits the local ones in use. Each costs every link a socket, and a
	// machine with containers and VPNs has dozens.
	maxAddresses = 4
)

var loopback4 = netip.MustParseAddr("127.0.0.1")

// sockets returns the network for a link whose life is ctx.
func (t *Transport) sockets(ctx context.Context, avoidsLoopback bool) transport.Net {
	if t.cfg.Net != nil {
		return t.cfg.Net
	}
	isOnLoopback := t.cfg.Loopback && !avoidsLoopback
	own := system{Net: &stdnet.Net{}, ctx: ctx, transport: t, isOnLoopback: isOnLoopback}
	if isOnLoopback && !hasLoopback4() {
		return loopback6{own}
	}
	return own
}

// localAddresses returns the few that links use: the one that reaches the signaler,
// then those of the default routes, then others.
func (t *Transport) localAddresses() []netip.Addr {
	own := slices.DeleteFunc(addresses.Own(), netip.Addr.IsLoopback)
	if source := t.source.Load(); source != nil {
		if i := slices.Index(own, *source); i > 0 {
			own = slices.Insert(slices.Delete(own, i, i+1), 0, *source)
		}
	}
	return own[:min(len(own), maxAddresses)]
}

// system is the operating system's network, with two of stdnet's habits corrected.
type system struct {
	*stdnet.Net
	ctx          context.Context
	transport    *Transport
	isOnLoopback bool
}

// Interfaces lists the addresses afresh, or an ICE restart would look for the old ones.
// pion needs only those, so they are all on one made-up interface.
func (s system) Interfaces() ([]*transport.Interface, error) {
	ips := []netip.Addr{loopback4}
	if !s.isOnLoopback {
		ips = s.transport.localAddresses()
	}
	all := transport.NewInterface(net.Interface{Index: 1, Name: "all", Flags: net.FlagUp})
	for _, ip := range ips {
		all.AddAddress(&net.IPNet{IP: ip.AsSlice(), Mask: net.CIDRMask(ip.BitLen(), ip.BitLen())})
	}
	return []*transport.Interface{all}, nil
}

// DialTCP gives up in time. A link can't close while it is dialing, and where
// a firewall drops the packets, the kernel would go on for minutes.
func (s system) DialTCP(network string, _, remote *net.TCPAddr) (transport.TCPConn, error) {
	conn, err := (&net.Dialer{Timeout: dialLimit}).DialTCP(s.ctx, network, (*net.TCPAddr)(nil).AddrPort(), remote.AddrPort())
	if err != nil {
		return nil, err
	}
	return conn, nil
}
