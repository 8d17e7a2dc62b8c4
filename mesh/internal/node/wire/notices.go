package wire

import (
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
)

// NoticeDigest sums up the notices that its sender holds. A peer whose own differ sends them.
//
//	u32 Digest
type NoticeDigest struct{ Digest uint32 }

func (*NoticeDigest) kind() kind        { return kindNoticeDigest }
func (m *NoticeDigest) write(w *writer) { w.u32(m.Digest) }
func (m *NoticeDigest) read(r *reader)  { m.Digest = r.u32() }

// Notice passes on one that the signaler has signed.
//
//	bytes Body, count, count x (name KeyID, bytes Signature)
type Notice struct{ lobby.Signed }

const signatureSize = 64

func (*Notice) kind() kind { return kindNotice }

func (m *Notice) write(w *writer) {
	w.bytes(string(m.Body))
	w.count(len(m.Signatures))
	for _, s := range m.Signatures {
		w.bytes(s.KeyID)
		w.bytes(string(s.Bytes))
	}
}

func (m *Notice) read(r *reader) {
	m.Body = []byte(r.bytes(signaling.MaxMessage))
	r.each(ticket.MaxKeys, func() {
		m.Signatures = append(m.Signatures, ticket.Signature{KeyID: r.name(), Bytes: []byte(r.bytes(signatureSize))})
	})
}
