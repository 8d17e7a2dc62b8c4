// Package stage has what both games need in order to run by themselves: a
// signaler in their own process, and a window if there is a display.
package stage

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"os"
	"runtime"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/zonemesh/zonemesh/signal"
)

// Game is an ebiten.Game that knows whether it has had a frame.
type Game interface {
	ebiten.Game
	Opened() bool
}

// Show runs a game in a resizable window. If none can be opened, it says why instead.
func Show(g Game, title string) (noDisplay, err error) {
	if runtime.GOOS == "linux" && cmp.Or(os.Getenv("DISPLAY"), os.Getenv("WAYLAND_DISPLAY")) == "" {
		return errors.New("DISPLAY is not set"), nil
	}
	ebiten.SetWindowTitle(title)
	ebiten.SetWindowSize(960, 540)
	ebiten.SetWindowResizingMode(ebiten.WindowResizingModeEnabled)
	err = ebiten.RunGame(g)
	if !g.Opened() {
		return err, nil
	}
	return nil, err
}

// ErrNotDedicated is for a referee that has no way to the dedicated role.
var ErrNotDedicated = errors.New("a referee needs the dedicated role; give the signaler's ZONEMESH_DEDICATED_TOKEN as --token, or sign in to a dedicated account")

// Signaler returns the URL that it is given, or else that of a signaler which it
// starts on an address. Call stop in either case.
func Signaler(given, listen string, cfg signal.Config) (url string, stop func(), err error) {
	if given != "" {
		return given, func() {}, nil
	}
	if runtime.GOOS == "js" { // which also leaves the signaler out of the download
		return "", nil, errors.New("a page can't run a signaler; give it --signaler")
	}
	server, err := signal.Listen(listen, cfg)
	if err != nil {
		return "", nil, err
	}
	return reachable(server.URL()), server.Close, nil
}

// reachable puts one of this machine's addresses in place of "all addresses".
// A session that reached its signaler over loopback would offer only loopback
// to the other players.
func reachable(base string) string {
	u, err := url.Parse(base)
	if err != nil || !net.ParseIP(u.Hostname()).IsUnspecified() {
		return base
	}
	host := "127.0.0.1"
	addresses, _ := net.InterfaceAddrs() // with none, loopback it is
	for _, a := range addresses {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().Is4() && prefix.Addr().IsGlobalUnicast() {
			host = prefix.Addr().String()
			break
		}
	}
	u.Host = net.JoinHostPort(host, u.Port())
	return u.String()
}
