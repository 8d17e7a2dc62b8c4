//go:build !js

package host

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zonemesh/zonemesh/internal/bubble"
)

// fakeRouter times its mappings out, and has given UDP port 7460 to another machine.
type fakeRouter struct {
	mu    sync.Mutex
	until map[string]time.Time
}

func (*fakeRouter) external() netip.Addr { return netip.MustParseAddr("203.0.113.7") }

func (r *fakeRouter) forward(_ context.Context, protocol string, _, external uint16) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if protocol == "UDP" && external == gamePort {
		return errors.New("taken")
	}
	r.until[fmt.Sprint(protocol, external)] = time.Now().Add(mappingLife)
	return nil
}

func (r *fakeRouter) release(_ context.Context, protocol string, _, external uint16) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.until, fmt.Sprint(protocol, external))
}

func (r *fakeRouter) live() (mappings int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, until := range r.until {
		if time.Now().Before(until) {
			mappings++
		}
	}
	return mappings
}

func TestAMappingAvoidsATakenPortIsRenewedAndIsGivenBack(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		r := &fakeRouter{until: map[string]time.Time{}}
		m, err := mapPort(t.Context(), netip.MustParseAddrPort("10.0.0.2:7460"), func(context.Context, netip.Addr) router { return r })
		must(t, err)
		if m.external == gamePort || r.live() != 2 {
			t.Errorf("it has port %d, and %d mappings", m.external, r.live())
		}
		ctx, stop := context.WithCancel(t.Context())
		go m.keep(ctx, slog.New(slog.DiscardHandler))
		time.Sleep(time.Hour)
		if r.live() != 2 {
			t.Errorf("an hour later it has %d", r.live())
		}
		stop()
		synctest.Wait()
		if r.live() != 0 {
			t.Errorf("it left %d behind", r.live())
		}
	})
}
