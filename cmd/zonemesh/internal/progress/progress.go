// Package progress draws a bar on standard error, if that is a terminal.
package progress

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
)

// Bar is safe for concurrent use. Failing to draw it is no reason to stop, so it reports no errors.
type Bar struct{ bar *progressbar.ProgressBar }

// New returns one for so many steps.
func New(std cli.IO, label string, steps int) Bar {
	out := io.Discard
	if f, ok := std.Err.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		out = f
	}
	return Bar{progressbar.NewOptions(steps,
		progressbar.OptionSetWriter(out), progressbar.OptionSetDescription(label), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())}
}

// NewSpinner is for work of unknown length.
func NewSpinner(std cli.IO, label string) Bar {
	b := New(std, label, -1)
	_ = b.bar.RenderBlank()
	return b
}

// Step counts one.
func (b Bar) Step() { _ = b.bar.Add(1) }

// Finish clears the bar.
func (b Bar) Finish() { _ = b.bar.Finish() }
