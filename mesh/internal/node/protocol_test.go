package node_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/lobby"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// These tests hold the vectors in docs/protocol.md and docs/protocol to the code.

// The vectors share one story: A makes a room, and B joins it.
const (
	aJoinsAt time.Duration = 1_800_000_000 * time.Second
	bJoinsAt time.Duration = aJoinsAt + 10*time.Second
	// uptime is the signaler's, which is long enough for it to have forgotten nobody.
	uptime time.Duration = time.Hour
)

var (
	keyA                  = keyFromSeed(1)
	keyB                  = keyFromSeed(2)
	idA    peer.ID        = peer.IDOf(publicOf(keyA))
	idB    peer.ID        = peer.IDOf(publicOf(keyB))
	issuer *ticket.Issuer = ticket.NewIssuer("secret")
	nonce                 = []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
)

func keyFromSeed(fill byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{fill}, ed25519.SeedSize))
}

func publicOf(key ed25519.PrivateKey) ed25519.PublicKey {
	return ed25519.PublicKey(key[ed25519.SeedSize:])
}

func buildWorld(t *testing.T, spec world.Spec) *world.World {
	t.Helper()
	w, err := world.New(spec)
	must(t, err)
	return w
}

// helloWorld is that of cmd/hello, whose own test compares it with the same vector.
func helloWorld(t *testing.T) *world.World {
	t.Helper()
	return buildWorld(t, world.Spec{UnitsPerMetre: 32, Entities: []world.Entity{{ID: "door", Class: "door"}}})
}

func helloFrom(t *testing.T, key ed25519.PrivateKey) *signaling.Hello {
	t.Helper()
	terms := signaling.Terms{Protocol: wire.Version, World: helloWorld(t).Hash()}
	hello := &signaling.Hello{Version: signaling.Version, Room: "hello", Terms: terms}
	hello.Prove(key, nonce)
	return hello
}

func parseSignal(t *testing.T, data []byte) *signaling.Message {
	t.Helper()
	m, err := signaling.Parse(data)
	must(t, err)
	return m
}

// signaler is the signaler's own logic for one room, without its sockets.
type signaler struct {
	t         *testing.T
	room      directory.Room
	directory *directory.Directory
	seats     map[peer.ID]directory.Seat
	inboxes   map[peer.ID][]*signaling.Message
}

func newSignaler(t *testing.T) *signaler {
	t.Helper()
	s := &signaler{t: t, seats: map[peer.ID]directory.Seat{}, inboxes: map[peer.ID][]*signaling.Message{}}
	s.directory = directory.New(aJoinsAt-uptime, issuer, func(to directory.Seat, m *signaling.Message) {
		s.inboxes[to.Peer] = append(s.inboxes[to.Peer], m)
	})
	return s
}

func (s *signaler) admit(hello *signaling.Hello, now time.Duration) *signaling.Welcome {
	s.t.Helper()
	if refusal := directory.Screen(hello, nonce); refusal != nil {
		s.t.Fatal(refusal)
	}
	key := directory.KeyOf(hello)
	applicant := directory.NewApplicant(hello, issuer, now, uptime).As(directory.Account{})
	admission, refusal := s.room.Admit(key, applicant, now)
	if refusal != nil {
		s.t.Fatal(refusal)
	}
	seat := directory.Seat{Key: key, Peer: peer.IDOf(hello.Key), Conn: admission.Place.Conn}
	s.seats[seat.Peer] = seat
	s.directory.Join(seat, admission.Attendee, now)
	s.directory.Brief(seat, admission.Room, now)
	return admission.Welcome(issuer, now)
}

func (s *signaler) handle(from peer.ID, m *signaling.Message, now time.Duration) {
	s.t.Helper()
	if m.Relay != nil {
		must(s.t, m.Relay.CheckBody())
	}
	must(s.t, s.directory.Handle(s.seats[from], m, now))
}

// take empties a peer's inbox.
func (s *signaler) take(id peer.ID) []*signaling.Message {
	messages := s.inboxes[id]
	delete(s.inboxes, id)
	return messages
}

func (s *signaler) takeLast(id peer.ID) *signaling.Message {
	s.t.Helper()
	messages := s.take(id)
	if len(messages) == 0 {
		s.t.Fatalf("%v was sent nothing", id)
	}
	return messages[len(messages)-1]
}

func TestTheTicketVectorsAreWhatTheSignalerIssues(t *testing.T) {
	p := readPage(t, "protocol/tickets.md")
	p.expectBytes("a-key", publicOf(keyA))
	p.expectBytes("a-id", idA[:])
	p.expectBytes("b-key", publicOf(keyB))
	p.expectBytes("b-id", idB[:])
	p.expectBytes("signaler-key", issuer.Keys()[0].Public)

	s := newSignaler(t)
	p.expectJSON("ticket-a", s.admit(helloFrom(t, keyA), aJoinsAt).Ticket)
	ticketB := s.admit(helloFrom(t, keyB), bJoinsAt).Ticket
	p.expectJSON("ticket-b", ticketB)
	p.expectText("claims-b", string(ticketB.Claims))

	guest := signaling.NewGuest(keyFromSeed(3), publicOf(keyB), nonce)
	p.expectJSON("guest", guest)
	p.expectText("guest-player", guest.Player())
}

func TestTheSignalingVectorsAreWhatTheSignalerTakesAndSends(t *testing.T) {
	p := readPage(t, "protocol/signaling.md")
	challenge := &signaling.Challenge{Nonce: nonce, Capabilities: signaling.Supported}
	p.expectJSON("challenge", signaling.Message{Challenge: challenge})
	p.expectJSON("hello", signaling.Message{Hello: helloFrom(t, keyB)})
	register := &signaling.Register{Standing: signaling.Member, Ask: 1, Capacity: helloWorld(t).Zone(0).Capacity}
	p.expectJSON("register", signaling.Message{Register: register})
	p.expectJSON("bye", signaling.Message{Bye: true})
	p.expectJSON("refusal", signaling.Message{Refusal: directory.NoSuchRoom()})

	s := newSignaler(t)
	s.admit(helloFrom(t, keyA), aJoinsAt)
	s.handle(idA, parseSignal(t, p.json("register")), aJoinsAt)
	p.expectJSON("welcome", signaling.Message{Welcome: s.admit(helloFrom(t, keyB), bJoinsAt)})
	s.handle(idB, parseSignal(t, p.json("time")), bJoinsAt)
	p.expectJSON("time-answer", s.takeLast(idB))
	s.handle(idB, parseSignal(t, p.json("register")), bJoinsAt)
	p.expectJSON("listing", s.takeLast(idB))
	p.expectJSON("change", s.takeLast(idA))
}

func TestEachRelayVectorIsWellFormedAndSigned(t *testing.T) {
	signalingPage := readPage(t, "protocol/signaling.md")
	tunnelsPage := readPage(t, "protocol/tunnels.md")
	relays := map[signaling.Kind]*signaling.Relay{}
	for _, kind := range []signaling.Kind{signaling.Ask, signaling.Offer, signaling.Answer, signaling.Candidate} {
		m := parseSignal(t, signalingPage.json(string(kind)))
		signalingPage.expectJSON(string(kind), m)
		must(t, m.Relay.CheckBody())
		relays[kind] = m.Relay
	}
	for kind, share := range map[signaling.Kind]string{signaling.Knock: "a-public", signaling.Greet: "b-public"} {
		m := parseSignal(t, fmt.Appendf(nil, `{"relay": %s}`, tunnelsPage.json(string(kind))))
		tunnelsPage.expectJSON(string(kind), m.Relay)
		tunnelsPage.expectText(share, m.Relay.Body)
		relays[kind] = m.Relay
	}

	for kind, r := range relays {
		must(t, r.Check())
		key := publicOf(keyB) // for the candidate, which has no ticket
		if r.Ticket != nil {
			claims, err := r.Ticket.Verify(issuer.Keys(), "", "HELLO", bJoinsAt)
			must(t, err)
			key = claims.Key
		}
		if r.Kind != kind || !r.SignedBy(key) {
			t.Errorf("the %s is of another kind, or is not signed by its sender", kind)
		}
	}
	signed := []byte(signalingPage.text("candidate-signed"))
	if !ed25519.Verify(publicOf(keyB), signed, relays[signaling.Candidate].Signature) {
		t.Error("the candidate's signature is not of the text that the page gives")
	}
}

func TestTheLobbyVectorsAreWhatTheSignalerTakesAndSends(t *testing.T) {
	p := readPage(t, "protocol/lobbies.md")
	query := &signaling.Query{Tags: lobby.Tags{"mode": "duel"}, Limit: 10}
	p.expectJSON("query", signaling.Message{Query: query})
	must(t, query.Check())
	found := signaling.Summary{Room: "CFH346", Terms: helloFrom(t, keyA).Terms, Players: 1, Capacity: 2, Free: 1, Tags: query.Tags}
	p.expectJSON("page", signaling.Message{Page: &signaling.Page{Rooms: []signaling.Summary{found}}})
	p.expectJSON("outcome", signaling.Message{Outcome: &signaling.Outcome{Number: 1}})
	level := signaling.Level{Number: 1, Setup: []byte("cave"), Began: (aJoinsAt + time.Minute).Milliseconds()}
	p.expectJSON("moved", signaling.Message{Refusal: signaling.MovedTo(level)})

	s := newSignaler(t)
	leader := helloFrom(t, keyA)
	leader.Name = "ada"
	leader.Capabilities = signaling.Lobbies
	s.admit(leader, aJoinsAt)
	s.admit(helloFrom(t, keyB), bJoinsAt)
	p.expectJSON("leadership", s.takeLast(idA))

	order := parseSignal(t, p.json("order"))
	p.expectJSON("order", order)
	if refusal := s.room.Obey(s.seats[idA], order.Order, bJoinsAt+10*time.Second); refusal != nil {
		t.Fatal(refusal)
	}
	notices := s.room.Lobby.Notices
	signed := notices.About(idB.String()).Sign(issuer, lobby.Room{Name: "HELLO", Born: s.room.First})
	p.expectJSON("notice", signaling.Message{Notice: signed})
	p.expectText("notice-body", string(signed.Body))
	p.expectText("notice-digest", fmt.Sprint(notices.Digest()))
}

func tinyWorld(t *testing.T) *world.World {
	t.Helper()
	doNothing := func(*entity.Tx) error { return nil }
	lamp := &entity.Class{
		Name:       "lamp",
		Version:    2,
		Inputs:     map[string]entity.Handler{"On": doNothing, "Off": doNothing},
		Outputs:    []string{"OnLit"},
		Attributes: entity.Attributes{"colour": entity.Text("red"), "watts": entity.Float(1.5)},
	}
	gate := world.Entity{
		ID:         "gate",
		Class:      "door",
		Pos:        motion.Vec{X: 24, Y: 2},
		Attributes: entity.Attributes{"locked": entity.Bool(true), "open": entity.Bool(false)},
	}
	bulb := world.Entity{
		ID:          "bulb",
		Class:       "lamp",
		Pos:         motion.Vec{X: 8, Y: 8},
		Portable:    true,
		Attributes:  entity.Attributes{"colour": entity.Text("blue")},
		Connections: []entity.Connection{{Output: "OnLit", Target: "gate", Input: "Unlock", Delay: 250 * time.Millisecond, Times: 1}},
	}
	return buildWorld(t, world.Spec{
		UnitsPerMetre: 16,
		Zones:         []world.Zone{{Name: "yard", Area: zone.Rect(0, 0, 160, 80), Rate: 20}, {Name: "all", Signed: true, Capacity: 8}},
		Classes:       []*entity.Class{lamp},
		Entities:      []world.Entity{gate, bulb},
	})
}

func TestEachWorldHashesToItsPreimage(t *testing.T) {
	p := readPage(t, "protocol/world-hash.md")
	for name, w := range map[string]*world.World{"hello": helloWorld(t), "tiny": tinyWorld(t)} {
		p.expectText(name+"-hash", w.Hash())
		preimage := strings.ReplaceAll(p.text(name+"-preimage"), "$", "") + "\n"
		sum := sha256.Sum256([]byte(preimage))
		if hex.EncodeToString(sum[:16]) != w.Hash() {
			t.Errorf("the preimage of the %s world doesn't hash to %s", name, w.Hash())
		}
	}
}

func TestTheDigestVectorsAreThoseOfTheDoor(t *testing.T) {
	m, err := wire.Decode(readPage(t, "protocol.md").bytes("a-records"))
	must(t, err)
	records, isRecords := m.(*wire.Records)
	if !isRecords {
		t.Fatalf("the door came in a %T", m)
	}
	door := records.Records[0]
	st := state.New(helloWorld(t), peer.Info{ID: idA}, time.Second)
	z := state.NewZone(st.World, 0)
	z.Replica.Put(door)
	st.Zones.Set(z.Index, z)

	p := readPage(t, "protocol/records.md")
	bucket := state.Bucket(door.ID)
	p.expectBytes("bucket", []byte{byte(bucket)})
	p.expectBytes("checksum", binary.BigEndian.AppendUint32(nil, z.Replica.ChecksumOf(door)))
	other := state.NewPeer(peer.Info{ID: idB})
	other.Zones = []wire.Membership{{Zone: z.Index}}
	p.expectBytes("pull-with-door", wire.Append(nil, &wire.Pull{Round: 2, Digests: z.Replica.Digests(other)}))
	for name, capabilities := range map[string]wire.Capabilities{"stamp": 0, "content": wire.DigestsContent} {
		other.Capabilities = capabilities
		p.expectBytes(name+"-bucket-digest", binary.BigEndian.AppendUint32(nil, z.Replica.Digests(other)[bucket]))
		p.expectBytes(name+"-link-digest", binary.BigEndian.AppendUint16(nil, st.Digest(other, 7)))
	}
}

func TestTheVoteVectorHoldsNothing(t *testing.T) {
	vote := &wire.Vote{Says: wire.HoldsNothing}
	readPage(t, "protocol/ledgers.md").expectBytes("holds-nothing", wire.Append(nil, vote))
}

// host is peer A: a whole node, and the driver that notes what it sends.
type host struct {
	node.Driver // the methods that the walk-through has no use for

	t        *testing.T
	node     *node.Node
	signaler *signaler
	now      time.Duration // both local time and room time
	signals  []*signaling.Message
	link     state.Link
	control  [][]byte
}

func (h *host) Signal(m *signaling.Message)                     { h.signals = append(h.signals, m) }
func (h *host) Dial(l state.Link, _ peer.ID)                    { h.link = l }
func (*host) Complete(state.Link, string)                       {}
func (*host) AddCandidate(state.Link, string)                   {}
func (*host) Unacknowledged(state.Link) int                     { return 0 }
func (*host) SendMotion(state.Link, []byte, time.Duration) bool { return true }
func (*host) Close(state.Link)                                  {}

func (h *host) SendControl(_ state.Link, chunk []byte) {
	h.control = append(h.control, slices.Clone(chunk))
}

// newHost returns A as it is when B joins.
func newHost(t *testing.T) *host {
	t.Helper()
	h := &host{t: t, signaler: newSignaler(t), now: aJoinsAt}
	cfg := node.Config{Name: "ada", World: helloWorld(t), Budget: 100_000, MaxLinks: 4}
	n, err := node.New(cfg, keyA, rand.New(rand.NewPCG(1, 1)), h, func(state.Event) {}, h.now)
	must(t, err)
	h.node = n
	must(t, n.Welcomed(h.signaler.admit(helloFrom(t, keyA), h.now), 0))
	h.frame()
	for h.now < bJoinsAt {
		h.now += 100 * time.Millisecond
		h.frame()
	}
	return h
}

// frame runs the game's frames, and passes on signaling, until there is none left.
func (h *host) frame() {
	h.node.Begin(h.now)
	for {
		h.node.Update()
		h.node.Settle()
		for _, m := range h.signals {
			h.signaler.handle(idA, m, h.now)
		}
		h.signals = nil
		inbox := h.signaler.take(idA)
		if len(inbox) == 0 {
			return
		}
		for _, m := range inbox {
			h.node.Signaled(m)
		}
	}
}

// receive gives the node some of the page's control messages.
func (h *host) receive(p page, names ...string) {
	for _, name := range names {
		h.node.ReceiveControl(h.link, p.bytes(name))
	}
	h.frame()
}

// expectSent checks every control message that the node has sent since the last call.
func (h *host) expectSent(p page, names ...string) {
	h.t.Helper()
	if len(h.control) != len(names) {
		h.t.Fatalf("the page has the host send %v, and it sent %x", names, h.control)
	}
	for i, name := range names {
		p.expectBytes(name, h.control[i])
	}
	h.control = nil
}

// linkToB plays B's side of the signaling vectors.
func (h *host) linkToB() {
	p := readPage(h.t, "protocol/signaling.md")
	h.signaler.admit(parseSignal(h.t, p.json("hello")).Hello, h.now)
	h.signaler.handle(idB, parseSignal(h.t, p.json("register")), h.now)
	h.frame()
	h.node.Described(h.link, parseSignal(h.t, p.json("offer")).Relay.Body)
	h.frame()
	p.expectJSON("offer", h.signaler.takeLast(idB))
	h.signaler.handle(idB, parseSignal(h.t, p.json("answer")), h.now)
	h.signaler.handle(idB, parseSignal(h.t, p.json("candidate")), h.now)
	h.frame()
	h.node.Opened(h.link)
	h.frame()
}

func TestAClientThatFollowsTheWalkThroughIsSeenAndOpensTheDoor(t *testing.T) {
	p := readPage(t, "protocol.md")
	h := newHost(t)
	h.linkToB()
	h.expectSent(p, "a-profile", "a-presence")
	h.receive(p, "b-profile", "b-presence")
	h.expectSent(p, "a-pull")
	p.expectBytes("b-pulled", wire.Append(nil, &wire.Pulled{Round: 1}))
	h.receive(p, "b-pulled")

	h.node.ReceiveMotion(h.link, p.bytes("b-sample"))
	h.frame()
	b := h.node.State().Peers.Get(idB)
	seen, _ := b.Track.Latest()
	want := motion.State{Pos: motion.Vec{X: -2, Y: 1}, Vel: motion.Vec{X: 1.5}}
	if !h.node.State().InSight(b) || seen.State != want || b.Track.LatestTime() != bJoinsAt {
		t.Errorf("B is seen as %+v, or is out of sight, or at another time", seen.State)
	}
	if b.DigestDiffersAt != 0 {
		t.Error("the sample has the wrong digest")
	}

	h.receive(p, "b-pull")
	h.expectSent(p, "a-pulled")
	h.receive(p, "b-input")
	h.expectSent(p, "a-records", "a-result")

	p.expectBytes("b-bye", wire.Append(nil, &wire.Bye{Leaving: true}))
	h.receive(p, "b-bye")
	if b.Closed != state.Left {
		t.Errorf("after B's goodbye, its link is %q", b.Closed)
	}
	if drops := h.node.State().Drops; drops != (stats.Drops{}) {
		t.Errorf("the host dropped some of what B sent: %v", drops)
	}
}
