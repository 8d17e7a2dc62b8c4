package wire

import "slices"

// Message is what the control channel carries: a type byte, then its fields.
// A decoder ignores bytes after the fields that it knows, so a later version
// can append more.
type Message interface {
	kind() kind
	write(*writer)
	read(*reader)
}

type kind uint8

const (
	kindPresence kind = iota + 1
	kindProfile
	kindRecheck
	kindBye
	kindPull
	kindRecords
	kindPulled
	kindInput
	kindResult
	kindNotHost
	kindGame
	kindPart     // a chunk of a longer message, with more to come
	kindLastPart // its last chunk
	kindCarried
	kindResume
	kindSeek
	kindIntroduce
	kindDissent
	kindSilence
	kindComplaint
	kindCommits
	kindFetch
	kindNoticeDigest
	kindNotice
	kindPrepare
	kindPropose
	kindVote
	kindCopy
	kindWantCopy
	kindDeposited
	kindOffer
	kindVerdict
	kindPlaces
	kindSigner
	kindSealedRecords
)

// Append appends m to b.
func Append(b []byte, m Message) []byte {
	w := writer(append(b, byte(m.kind())))
	m.write(&w)
	return w
}

// Decode reads a message, which keeps no reference to b.
func Decode(b []byte) (Message, error) {
	if len(b) == 0 {
		return nil, ErrMalformed
	}
	var m Message
	switch kind(b[0]) {
	case kindPresence:
		m = &Presence{}
	case kindProfile:
		m = &Profile{}
	case kindRecheck:
		m = &Recheck{}
	case kindBye:
		m = &Bye{}
	case kindPull:
		m = &Pull{}
	case kindRecords:
		m = &Records{}
	case kindPulled:
		m = &Pulled{}
	case kindInput:
		m = &Input{}
	case kindResult:
		m = &Result{}
	case kindNotHost:
		m = &NotHost{}
	case kindGame:
		m = &Game{}
	case kindCarried:
		m = &Carried{}
	case kindResume:
		m = &Resume{}
	case kindSeek:
		m = &Seek{}
	case kindIntroduce:
		m = &Introduce{}
	case kindDissent:
		m = &Dissent{}
	case kindSilence:
		m = &Silence{}
	case kindComplaint:
		m = &Complaint{}
	case kindCommits:
		m = &Commits{}
	case kindFetch:
		m = &Fetch{}
	case kindNoticeDigest:
		m = &NoticeDigest{}
	case kindNotice:
		m = &Notice{}
	case kindPrepare:
		m = &Prepare{}
	case kindPropose:
		m = &Propose{}
	case kindVote:
		m = &Vote{}
	case kindCopy:
		m = &Copy{}
	case kindWantCopy:
		m = &WantCopy{}
	case kindDeposited:
		m = &Deposited{}
	case kindOffer:
		m = &Offer{}
	case kindVerdict:
		m = &Verdict{}
	case kindPlaces:
		m = &Places{}
	case kindSealedRecords:
		m = &Records{Seals: []*Seal{}}
	case kindSigner:
		m = &Signer{}
	case kindPart, kindLastPart:
		return nil, ErrMalformed // parts don't nest
	default:
		return nil, ErrUnknown
	}
	r := reader{rest: b[1:]}
	m.read(&r)
	if r.err != nil {
		return nil, r.err
	}
	return m, nil
}

// IsGame reports whether an encoded control message is one of the game's own.
func IsGame(b []byte) bool { return len(b) > 0 && kind(b[0]) == kindGame }

// IsRecords reports whether an encoded control message carries records, or changes to them.
func IsRecords(b []byte) bool {
	return len(b) > 0 && slices.Contains([]kind{kindRecords, kindSealedRecords, kindCommits, kindPropose, kindCopy}, kind(b[0]))
}

// IsUnfinished reports whether a chunk has more of its message to follow it.
func IsUnfinished(chunk []byte) bool { return kind(chunk[0]) == kindPart }

// IsCarried reports whether an encoded control message is a Carried.
func IsCarried(b []byte) bool { return len(b) > 0 && kind(b[0]) == kindCarried }

// Split cuts an encoded message into chunks of at most MaxChunk bytes.
func Split(b []byte) [][]byte {
	if len(b) <= MaxChunk {
		return [][]byte{b}
	}
	var chunks [][]byte
	for part := range slices.Chunk(b, MaxChunk-1) {
		chunks = append(chunks, append([]byte{byte(kindPart)}, part...))
	}
	chunks[len(chunks)-1][0] = byte(kindLastPart)
	return chunks
}

// Joiner undoes Split for one link. The zero value is ready.
type Joiner struct {
	parts    []byte
	overlong bool
}

// Add takes the next chunk, and returns a whole message or nil.
func (j *Joiner) Add(chunk []byte) ([]byte, error) {
	switch {
	case len(chunk) == 0:
		return nil, ErrMalformed
	case len(chunk) > MaxChunk:
		return nil, ErrOversized
	case kind(chunk[0]) != kindPart && kind(chunk[0]) != kindLastPart:
		return chunk, nil
	}
	var err error
	switch {
	case j.overlong: // the rest of it is skipped
	case len(j.parts)+len(chunk)-1 > MaxMessage:
		j.parts, j.overlong, err = nil, true, ErrOversized
	default:
		j.parts = append(j.parts, chunk[1:]...)
	}
	if kind(chunk[0]) == kindPart {
		return nil, err
	}
	whole := j.parts
	*j = Joiner{}
	return whole, err
}
