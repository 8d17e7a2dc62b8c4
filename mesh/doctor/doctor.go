// Package doctor finds out whether and how this machine can connect, and says
// so in words that a player can pass on to whoever runs the game.
//
//	report := doctor.Examine(ctx, mesh.Config{Signaler: url, Game: "my-game"})
//	for _, f := range report.Findings {
//		fmt.Println(f.Status, f.Check, f.Summary, f.Remedy)
//	}
//
// It contacts the signaler, and the STUN and TURN servers that the signaler names.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/internal/live"
	"github.com/zonemesh/zonemesh/mesh/internal/rtc"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
)

const (
	// serverTimeout is how long a STUN or TURN server has to answer.
	serverTimeout = 4 * time.Second
	// maxServers limits how many of them are tried.
	maxServers = 16
	// maxSkew is how wrong a clock may be without remark.
	maxSkew = time.Minute
)

// Report is the outcome of an examination.
type Report struct {
	Findings []Finding `json:"findings"`
	// Verdict says, in a sentence, whom this machine can link with.
	Verdict string `json:"verdict"`
}

// Finding is the outcome of one check.
type Finding struct {
	// Check is "signaler", "clock", "stun", "nat" or "turn".
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Summary string `json:"summary"`
	// Remedy is what to do, unless the status is OK.
	Remedy string `json:"remedy,omitempty"`
}

// Status is how a check came out.
type Status string

// The statuses.
const (
	OK      Status = "ok"
	Warning Status = "warning" // it limits play, or couldn't be checked
	Failed  Status = "failed"  // something that was set up doesn't work from here
)

// Failed reports whether any check has.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Status == Failed })
}

func (r *Report) add(check string, status Status, summary, remedy string) {
	r.Findings = append(r.Findings, Finding{check, status, summary, remedy})
}

func visitSignaler(ctx context.Context, cfg mesh.Config) (live.Visit, error) {
	settings, err := session.SettingsOf(mesh.Config{
		Signaler: cfg.Signaler, Game: cfg.Game, Token: cfg.Token, MinPort: cfg.MinPort, MaxPort: cfg.MaxPort, Create: true,
	})
	if err != nil {
		return live.Visit{}, err
	}
	return live.Call(ctx, settings, live.Network{})
}

// Examine takes a few seconds, or up to 20 if nothing answers. Of the Config it
// uses Signaler, Game, Token and the ports. It makes a room of its own for a
// moment, and so disturbs none.
func Examine(ctx context.Context, cfg mesh.Config) Report {
	var r Report
	visit, err := visitSignaler(ctx, cfg)
	if err != nil {
		r.add("signaler", Failed, err.Error(), signalerRemedy(err))
		r.Verdict = "This machine can't join a room."
		return r
	}
	r.add("signaler", OK, fmt.Sprintf("it admitted this machine in %d ms", visit.RTT.Milliseconds()), "")
	r.clock(visit.At.Sub(time.UnixMicro(visit.Welcome.Now)) - visit.RTT/2)

	trials := tryAll(ctx, visit.Transport, visit.Welcome.ICE[:min(len(visit.Welcome.ICE), maxServers)])
	var answering []signaling.ICEServer
	for _, t := range trials {
		if t.unusable == nil && !errors.Is(t.err, rtc.ErrSilent) {
			answering = append(answering, t.ICEServer)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	nat := classify(visit.Transport.Mappings(ctx, answering))
	r.network(trials, nat)
	return r
}

func signalerRemedy(err error) string {
	switch {
	case errors.Is(err, mesh.ErrUnreachable):
		return "Open the URL's /health in a browser. If that answers, a firewall or proxy is stopping WebSockets."
	case errors.Is(err, mesh.ErrConfig), errors.Is(err, mesh.ErrNotSignaler):
		return "Correct the URL."
	case errors.Is(err, mesh.ErrProtocolMismatch):
		return "Update the game or the signaler."
	case errors.Is(err, mesh.ErrTooFast):
		return "Try again in a minute."
	}
	return "Sign in with an account that this signaler accepts."
}

func (r *Report) clock(skew time.Duration) {
	side := "ahead of"
	if skew < 0 {
		side = "behind"
	}
	if skew.Abs() <= maxSkew {
		r.add("clock", OK, fmt.Sprintf("it is within %v of the signaler's", skew.Abs().Truncate(time.Second)+time.Second), "")
		return
	}
	r.add("clock", Warning, fmt.Sprintf("it is %v %s the signaler's", skew.Abs().Round(time.Second), side),
		"Set the wrong one of the two. Play doesn't use this machine's clock, but certificates do.")
}
