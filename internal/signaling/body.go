package signaling

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// The signaler takes only bodies that WebRTC could have written, so that it can't
// serve as a channel for game data. Peers check nothing, since WebRTC parses the
// body anyway.

const (
	// maxUnlisted is how many attributes of a description may be unknown here.
	// Browsers add one now and then.
	maxUnlisted = 16
	// maxListedLine is the length of a line that any signaler takes.
	maxListedLine = 300
)

const candidateFields = `^candidate:\S{1,32} \d \w{3} \d{1,10} [\w.:-]{1,64} \d{1,5} typ \w{4,5}`

var (
	candidateLine = regexp.MustCompile(candidateFields + `( [!-~]+)*$`)
	// listedCandidate matches as much of one as any signaler takes.
	listedCandidate = regexp.MustCompile(candidateFields + `( [\w-]{1,16} [\w.:+/-]{1,64}){0,8}( |$)`)
)

func isPrintable(line string) bool {
	return !strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r > '~' })
}

// isListed reports whether a line is known to belong in a description of data
// channels. A regular expression here would cost the signaler more than all the rest.
func isListed(line string) bool {
	if len(line) < 2 || len(line) > maxListedLine || line[1] != '=' || !isPrintable(line) {
		return false
	}
	switch name, _, _ := strings.Cut(line, ":"); name {
	case "a=group", "a=msid-semantic", "a=extmap-allow-mixed", "a=fingerprint", "a=setup", "a=mid", "a=sendrecv",
		"a=max-message-size", "a=tls-id", "a=candidate", "a=end-of-candidates":
		return true
	}
	return strings.IndexByte("vostcb", line[0]) >= 0 ||
		strings.HasPrefix(line, "m=application ") || strings.HasPrefix(line, "a=ice-") || strings.HasPrefix(line, "a=sctp-")
}

// CheckBody says why the body isn't what WebRTC would have written, or returns nil.
func (r *Relay) CheckBody() error {
	switch r.Kind {
	case Candidate:
		if !candidateLine.MatchString(r.Body) {
			return errors.New("the body is not an ICE candidate")
		}
	case Offer, Answer:
		return checkDescription(r.Body)
	case Knock, Greet:
		return errors.New("a tunnel is not set up through the signaler")
	case Ask:
	}
	return nil
}

func checkDescription(body string) error {
	if !strings.Contains(body, "\nm=application ") || !strings.Contains(body, "\na=fingerprint:") {
		return errors.New("the body describes no data channel")
	}
	unlisted := 0
	for line := range strings.Lines(body) {
		line = strings.TrimRight(line, "\r\n")
		if isListed(line) {
			continue
		}
		if !strings.HasPrefix(line, "a=") || !isPrintable(line) {
			return fmt.Errorf("the line %.30q has no place in the description of a data channel", line)
		}
		unlisted++
	}
	if unlisted > maxUnlisted {
		return fmt.Errorf("the description has %d unknown attributes; the limit is %d", unlisted, maxUnlisted)
	}
	return nil
}

// KeepListed takes out of the body what a signaler without [NewAttributes] would
// hang up on. WebRTC treats an attribute that is left out as a feature that the
// sender lacks.
func (r *Relay) KeepListed() {
	switch r.Kind {
	case Candidate:
		r.Body = strings.TrimSpace(listedCandidate.FindString(r.Body))
	case Offer, Answer:
		var kept strings.Builder
		for line := range strings.Lines(r.Body) {
			if isListed(strings.TrimRight(line, "\r\n")) {
				kept.WriteString(line)
			}
		}
		r.Body = kept.String()
	default:
	}
}
