package signaling_test

import (
	"bytes"
	"crypto/ed25519"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// What Chromium writes.
const (
	browserOffer = "v=0\r\no=- 4611731400430051336 2 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\na=group:BUNDLE 0\r\na=extmap-allow-mixed\r\n" +
		"a=msid-semantic: WMS\r\nm=application 9 UDP/DTLS/SCTP webrtc-datachannel\r\nc=IN IP4 0.0.0.0\r\na=ice-ufrag:abcd\r\n" +
		"a=ice-pwd:0123456789abcdef01234567\r\na=ice-options:trickle\r\na=fingerprint:sha-256 00:11\r\na=setup:actpass\r\na=mid:0\r\n" +
		"a=sctp-port:5000\r\na=max-message-size:262144\r\n"
	browserCandidate = "candidate:842163049 1 udp 1677729535 2001:db8::1 54321 typ srflx raddr :: rport 0 generation 0 ufrag a+/d network-cost 999"
)

func TestABrowsersDescriptionAndCandidateAreTaken(t *testing.T) {
	for _, r := range []signaling.Relay{{Kind: signaling.Offer, Body: browserOffer}, {Kind: signaling.Candidate, Body: browserCandidate}} {
		if err := r.CheckBody(); err != nil {
			t.Error(err)
		}
	}
}

// FuzzParse takes lines through the parser, and on through all that the
// signaler and a peer then do with a message.
func FuzzParse(f *testing.F) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	hello := &signaling.Hello{Version: signaling.Version, Room: "r", Mode: signaling.Create, Capacity: 2, Password: "p"}
	hello.Prove(key, nil)
	id, issuer := peer.IDOf(hello.Key), ticket.NewIssuer("secret")
	hello.Ticket = new(issuer.Issue(ticket.Claims{Room: "R", Key: hello.Key}, time.Hour))
	for _, m := range []signaling.Message{
		{Hello: hello},
		{Register: &signaling.Register{Zone: 1, Standing: signaling.Member, Capacity: 2}},
		{Relay: &signaling.Relay{Kind: signaling.Offer, From: id, To: peer.ID{1}, Body: browserOffer, Ticket: hello.Ticket, Signature: hello.Proof}},
		{Relay: &signaling.Relay{Kind: signaling.Candidate, From: id, Body: browserCandidate, Signature: hello.Proof}},
		{Register: &signaling.Register{Zone: signaling.KeepersZone, Standing: signaling.Absent, Observe: true}},
		{Query: &signaling.Query{Tags: lobby.Tags{"mode": "co-op"}, Joinable: &signaling.Terms{}}},
		{Order: &signaling.Order{Verb: signaling.Ban, Player: "eve", Reason: "spam"}},
		{Notice: lobby.Notice{At: 1, Player: "eve", Verdict: lobby.Kicked}.Sign(issuer, lobby.Room{})},
		{Listing: &signaling.Listing{Members: []peer.ID{id}, Holders: []signaling.Cache{{Peer: id}}}},
	} {
		f.Add(append(m.Encode(), "\n{\"register\":{\"zone\":1,\"standing\":\"holder\"}}\n{\"time\":{}}"...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var room directory.Room
		d, seat := directory.New(0, issuer, func(_ directory.Seat, m *signaling.Message) { m.Encode() }), directory.Seat{Peer: id, Conn: 1}
		d.Join(seat, directory.Attendee{}, 0)
		applicantOf := func(h *signaling.Hello) directory.Applicant {
			return directory.NewApplicant(h, issuer, time.Hour, 0).As(directory.Account{})
		}
		_, _ = room.Admit(seat.Key, applicantOf(hello), time.Hour)
		for line := range bytes.Lines(data) {
			m, err := signaling.Parse(line)
			if err != nil {
				continue
			}
			if again, err := signaling.Parse(m.Encode()); err != nil || !bytes.Equal(again.Encode(), m.Encode()) {
				t.Fatalf("%s doesn't survive being passed on: %v", line, err)
			}
			if m.Hello != nil && m.Hello.Check() == nil {
				m.Hello.Proves(nil)
				_, _ = room.Admit(seat.Key, applicantOf(m.Hello), time.Hour)
			}
			if m.Query != nil && m.Query.Check() == nil {
				directory.Paginate(m.Query, slices.Values([]signaling.Summary{room.Summary(seat.Key)}))
			}
			if m.Order != nil {
				_ = room.Obey(seat, m.Order, time.Hour)
			}
			if m.Notice != nil {
				_, _ = m.Notice.Verify(issuer.Keys(), lobby.Room{})
			}
			if m.Relay != nil && m.Relay.CheckBody() == nil && m.Relay.Ticket != nil {
				claims, _ := m.Relay.Ticket.Verify(issuer.Keys(), "", "R", time.Hour)
				m.Relay.SignedBy(claims.Key)
			}
			_ = d.Handle(seat, m, time.Hour)
		}
		d.Leave(seat)
		if d.Rooms() != 0 {
			t.Error("a room outlived its last seat")
		}
	})
}
