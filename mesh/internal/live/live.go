// Package live runs a session on the real clock, real WebRTC links and a
// WebSocket to the signaler.
package live

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/rtc"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
)

// Network is what a session connects through. The zero value is the real one.
type Network struct {
	rtc.Platform
	// HTTP reaches the signaler.
	HTTP *http.Client
}

// driver is a session.Driver.
type driver struct {
	*rtc.Transport
	uplink
	background background
	session    *session.Session
	network    Network
	stop       context.CancelFunc
	running    sync.WaitGroup

	// The rest is guarded by the session's mutex.
	start, last time.Time
	suspended   time.Duration
	sleeps      sleeps
	timer       *time.Timer
	alarm       time.Duration // when the timer rings, or Never if it has
}

// Start returns a session that has begun to join.
func Start(settings session.Settings, network Network) (*session.Session, error) {
	d, err := newDriver(settings, network)
	if err != nil {
		return nil, err
	}
	d.connect()
	return d.session, nil
}

func (d *driver) Succeed(settings session.Settings) (*session.Session, error) {
	next, err := newDriver(settings, d.network)
	if err != nil {
		return nil, err
	}
	next.guestKey = d.guestKey // its last connection has ended
	next.running.Go(func() { d.session.Retire(next.session) })
	next.connect()
	return next.session, nil
}

func (d *driver) connect() {
	d.timer = time.AfterFunc(state.Never, d.ring)
	var ctx context.Context
	ctx, d.stop = context.WithCancel(context.Background())
	d.background.ctx, d.background.stop = context.WithCancel(ctx)
	d.running.Go(func() { d.stayConnected(ctx) })
}

func newDriver(settings session.Settings, network Network) (*driver, error) {
	cfg := settings.Network
	address, err := connectURL(cfg.Signaler)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", session.ErrConfig, err)
	}
	d := &driver{network: network, start: time.Now(), last: time.Now(), alarm: state.Never}
	d.sleeps.confirm(0)
	var seed [32]byte
	rand.Read(seed[:])
	if d.session, err = session.New(settings, seed, d, nil); err != nil {
		return nil, err
	}
	d.Transport = rtc.New(rtc.Config{
		Turn: d.session.Turn, Loopback: rtc.IsLoopback(address.Hostname()),
		RelayOnly: cfg.RelayOnly, MinPort: cfg.MinPort, MaxPort: cfg.MaxPort, Platform: network.Platform,
	})
	d.SetNetwork(cfg.Conditions)
	d.uplink = uplink{address: address, client: network.HTTP, sawSource: d.SetSource}
	return d, nil
}

// connectURL returns the WebSocket's address under a signaler's base URL.
func connectURL(base string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(base))
	schemes := map[string]string{"ws": "ws", "http": "ws", "wss": "wss", "https": "wss"}
	if err != nil || schemes[u.Scheme] == "" || u.Hostname() == "" {
		return nil, fmt.Errorf("the signaler's URL %q must start with ws://, wss://, http:// or https:// and name a host, as in ws://127.0.0.1:8080", base)
	}
	u.Scheme = schemes[u.Scheme]
	return u.JoinPath(signaling.Path), nil
}

// Now also watches the wall clock, which unlike the monotonic one runs on
// through a suspend.
func (d *driver) Now() time.Duration {
	now := time.Now()
	if jump := now.Round(0).Sub(d.last.Round(0)) - now.Sub(d.last); jump > 2*time.Second {
		d.suspended += d.sleeps.confirm(jump)
	}
	d.last = now
	return time.Hour + now.Sub(d.start)
}

func (d *driver) Suspended() time.Duration {
	slept := d.suspended
	d.suspended = 0
	return slept
}

// WakeAt only ever brings the timer forward. Ringing early is harmless, and
// cheaper than resetting it on every frame.
func (d *driver) WakeAt(at time.Duration) {
	if at < d.alarm {
		d.alarm = at
		d.timer.Reset(at - time.Hour - d.last.Sub(d.start))
	}
}

func (d *driver) ring() { _ = d.session.Turn(func(*node.Node) { d.alarm = state.Never }) }

func (d *driver) Shutdown(left <-chan struct{}, finish func()) {
	<-left
	finish()
	d.timer.Stop()
	d.background.stop()
	defer d.background.running.Wait()
	// A connection ends itself once it has said goodbye.
	grace := time.Duration(0)
	d.session.Peek(func(n *node.Node) {
		if n.State().Signaler.Connected {
			grace = time.Second
		}
	})
	defer time.AfterFunc(grace, d.stop).Stop()
	d.running.Wait()
	d.stop()
	d.Wait()
}
