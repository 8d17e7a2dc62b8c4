package doctor

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"

	"github.com/pion/stun/v4"

	"github.com/zonemesh/zonemesh/internal/addresses"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/rtc"
)

// trial is what one server made of this machine.
type trial struct {
	signaling.ICEServer
	address       string
	unusable, err error
	// For a TURN server that gave a relay: whether its address is one that players
	// can't reach, and whether a packet sent through it was lost.
	hasPrivateRelay, losesPackets bool
}

func (t trial) works() bool { return t.address != "" && !t.hasPrivateRelay && !t.losesPackets }

func tryAll(ctx context.Context, transport *rtc.Transport, servers []signaling.ICEServer) []trial {
	trials := make([]trial, len(servers))
	var running sync.WaitGroup
	for i, s := range servers {
		running.Go(func() { trials[i] = try(ctx, transport, s) })
	}
	running.Wait()
	return trials
}

func try(ctx context.Context, transport *rtc.Transport, server signaling.ICEServer) trial {
	t := trial{ICEServer: server, unusable: transport.Usable(server)}
	if t.unusable != nil {
		return t
	}
	asking, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	t.address, t.err = transport.Try(asking, server)
	if t.err != nil || !rtc.IsTURN(server) {
		return t
	}

	relaying, cancel := context.WithTimeout(ctx, 2*serverTimeout)
	defer cancel()
	relay, _ := netip.ParseAddr(t.address)
	t.hasPrivateRelay = !addresses.IsPublic(relay) && isOnInternet(relaying, server)
	t.losesPackets = !t.hasPrivateRelay && transport.TryRelaying(relaying, server) != nil
	return t
}

// isOnInternet reports false for a name in a browser, which can't look one up.
func isOnInternet(ctx context.Context, server signaling.ICEServer) bool {
	uri, err := stun.ParseURI(server.URL)
	if err != nil {
		return false
	}
	ips, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", uri.Host) // with an error there are none
	return slices.ContainsFunc(ips, addresses.IsPublic)
}
