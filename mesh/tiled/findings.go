package tiled

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxProblems limits the errors, and the warnings too.
const maxProblems = 100

// findings is what has been found wrong so far.
type findings struct {
	problems []error
	warnings []*warning
	// hasMoreWarnings is true if some were over the limit.
	hasMoreWarnings bool
}

// warning is told once, however many maps of a world give cause for it.
type warning struct {
	text        string
	first, last source
	others      int
}

func (l *loader) note(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			l.note(err)
		}
	} else if err != nil && len(l.problems) < maxProblems {
		l.problems = append(l.problems, escapedError{fmt.Errorf("%s: %w", l.shownAs, err)})
	}
}

func (l *loader) warn(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	i := slices.IndexFunc(l.warnings, func(w *warning) bool { return w.text == text })
	switch {
	case i < 0 && len(l.warnings) == maxProblems-1:
		l.hasMoreWarnings = true
	case i < 0:
		l.warnings = append(l.warnings, &warning{text: text, first: l.source, last: l.source})
	case l.warnings[i].last != l.source:
		l.warnings[i].last = l.source
		l.warnings[i].others++
	}
}

func (f *findings) warningLines() []string {
	var lines []string
	for _, w := range f.warnings {
		where := w.first.shownAs
		if w.others > 0 {
			where += fmt.Sprintf(" and %d more", w.others)
		}
		lines = append(lines, escape(where+": "+w.text))
	}
	if f.hasMoreWarnings {
		lines = append(lines, "there are more warnings than these")
	}
	return lines
}

// escapedError is one that may repeat a file's text, as those of the decoders do.
type escapedError struct{ error }

func (e escapedError) Error() string { return escape(e.error.Error()) }
func (e escapedError) Unwrap() error { return e.error }

// escape makes a message safe for a terminal.
func escape(message string) string {
	var out strings.Builder
	for _, r := range message {
		if strconv.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
