//go:build !js

package host

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zonemesh/zonemesh/internal/addresses"
)

// endpoint is an IP address or a name, and a port.
type endpoint struct {
	host string
	port uint16
}

func (e endpoint) String() string { return net.JoinHostPort(e.host, strconv.Itoa(int(e.port))) }

var hostName = regexp.MustCompile(`^[\w-][\w.-]{0,252}$`)

// parseEndpoint reads HOST or HOST:PORT.
func parseEndpoint(text string, defaultPort uint16) (endpoint, error) {
	host, portText, err := net.SplitHostPort(text)
	if err != nil {
		host, portText = strings.Trim(text, "[]"), strconv.Itoa(int(defaultPort))
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	ip := net.ParseIP(host)
	isAddress := ip != nil && !ip.IsUnspecified()
	isName := ip == nil && hostName.MatchString(host)
	isHost := isAddress || isName
	if err != nil || port == 0 || !isHost {
		return endpoint{}, fmt.Errorf("the public address %q is not one like 203.0.113.7, play.example.com or either with a port", text)
	}
	return endpoint{host, uint16(port)}, nil
}

func isOwnHost(host string) bool {
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return strings.EqualFold(host, "localhost")
	}
	return slices.Contains(addresses.Own(), ip)
}

// ownAddress returns the one by which others are likeliest to reach a listener. On a
// player's machine that is the default route's, since VPNs for games take public-looking ones.
func ownAddress(listener netip.Addr, where setting) netip.Addr {
	if !listener.IsUnspecified() {
		return listener
	}
	own := append(addresses.Own(), netip.IPv6Loopback())
	if first := own[0]; where != onInternet && first.Is4() && !first.IsLoopback() {
		return first
	}
	return preferred(own)
}

// preferred picks IPv4, which every player has, and within a family a public address.
func preferred(ips []netip.Addr) netip.Addr {
	rank := func(ip netip.Addr) int {
		switch {
		case ip.IsLoopback():
			return 4
		case ip.Is4() && addresses.IsPublic(ip):
			return 0
		case ip.Is4():
			return 1
		case addresses.IsPublic(ip):
			return 2
		}
		return 3
	}
	return slices.MinFunc(ips, func(a, b netip.Addr) int { return rank(a) - rank(b) })
}

// resolve returns the address of the machine's public name. A hosts file often gives
// that name a loopback address, and then the machine's own is better.
func resolve(ctx context.Context, host string, own netip.Addr) (netip.Addr, error) {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.Unmap(), nil
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("%s has no address: %w; point it at this machine in DNS", host, err)
	}
	for i, ip := range ips {
		ips[i] = ip.Unmap()
	}
	if ip := preferred(ips); !ip.IsLoopback() {
		return ip, nil
	}
	return own, nil
}
