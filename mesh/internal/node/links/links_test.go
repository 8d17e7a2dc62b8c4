package links

import (
	"bytes"
	"crypto/ed25519"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/internal/ticket"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/parttest"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
)

var issuer = ticket.NewIssuer("secret")

// side is one Links on a rig, and is its Driver.
type side struct {
	*Links
	rig            *parttest.Rig
	id             peer.ID
	claims         ticket.Claims
	made           []state.Link // and not closed
	unacknowledged int
	restartsMade   int
}

func (s *side) Dial(l state.Link, _ peer.ID)                    { s.made = append(s.made, l) }
func (s *side) Accept(l state.Link, _ peer.ID, _ string)        { s.made = append(s.made, l) }
func (s *side) Restart(state.Link, string)                      { s.restartsMade++ }
func (*side) Complete(state.Link, string)                       {}
func (*side) AddCandidate(state.Link, string)                   {}
func (s *side) SendControl(_ state.Link, chunk []byte)          { s.unacknowledged += len(chunk) }
func (s *side) Unacknowledged(state.Link) int                   { return s.unacknowledged }
func (*side) SendMotion(state.Link, []byte, time.Duration) bool { return true }
func (s *side) Close(l state.Link) {
	s.made = slices.DeleteFunc(s.made, func(m state.Link) bool { return m == l })
}

// sides returns three in the order of their IDs, so each offers to those after it.
func sides(t *testing.T) (a, b, c *side) {
	var all []*side
	for n := range byte(3) {
		key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{n}, ed25519.SeedSize))
		s := &side{rig: parttest.New(t)}
		s.claims = ticket.Claims{Game: "g", Room: "r", Key: ed25519.PublicKey(key[ed25519.SeedSize:]), Role: peer.Player}
		s.id = s.claims.Info().ID
		s.Links = New(s.rig.State, Config{Key: key, MaxLinks: 4, Random: rand.New(rand.NewPCG(1, 1))}, s)
		s.rig.Part = s.Links
		s.st.Self = s.claims.Info()
		s.st.Signaler = state.Signaler{Connected: true, Ticket: new(issuer.Issue(s.claims, s.st.Now.Room)), Claims: s.claims, Keys: issuer.Keys()}
		s.rig.Enter(parttest.Hall)
		all = append(all, s)
	}
	slices.SortFunc(all, func(x, y *side) int { return x.id.Compare(y.id) })
	return all[0], all[1], all[2]
}

// list has the directory name another side as a member of this one's zone.
func (s *side) list(other *side) {
	s.st.Listings[parttest.Hall] = &state.Listing{Members: []peer.ID{other.id}}
	s.rig.Review()
}

// wait moves the time on, and reviews only then.
func (s *side) wait(d time.Duration) {
	s.rig.Skip(d)
	s.rig.Review()
}

func (s *side) signaled(r *signaling.Relay) {
	s.rig.Give(state.Signaled{Message: &signaling.Message{Relay: r}})
}

// lastRelay returns the newest that has gone to the signaler.
func (s *side) lastRelay() *signaling.Relay {
	s.rig.Flush()
	signals := parttest.Posted[state.Signal](s.rig)
	return signals[len(signals)-1].Relay
}

// describe has the newest link's description sent, and returns it.
func (s *side) describe() *signaling.Relay {
	s.Described(s.made[len(s.made)-1], "v=0")
	return s.lastRelay()
}

func (s *side) closed() []state.LinkClosed { return parttest.Posted[state.LinkClosed](s.rig) }

// connect opens the link that a has dialed, and returns the offer.
func connect(a, b *side) *signaling.Relay {
	offer := a.describe()
	b.signaled(offer)
	a.signaled(b.describe())
	for _, s := range [...]*side{a, b} {
		s.Opened(s.made[0])
		s.rig.Flush()
	}
	return offer
}

func TestTwoPeersWhoWantEachOtherAtOnceMakeOneLink(t *testing.T) {
	a, b, _ := sides(t)
	a.list(b)
	b.list(a)
	b.wait(askDelay)
	ask := b.lastRelay()
	a.signaled(ask) // it crosses the offer
	offer := connect(a, b)
	a.signaled(ask) // and a carrier repeats both
	b.signaled(offer)
	linked := parttest.Only(b.rig, parttest.Posted[state.LinkOpened](b.rig)).Peer
	if len(a.made) != 1 || len(b.made) != 1 || len(a.closed())+len(b.closed()) > 0 || linked.Info != a.claims.Info() {
		t.Errorf("links %v and %v; b is linked to %+v", a.made, b.made, linked.Info)
	}
}

func TestAnOfferIsRefusedUnlessItsTicketAndSignatureHold(t *testing.T) {
	reissue := func(is *ticket.Issuer, at time.Duration, edit func(*ticket.Claims)) func(*signaling.Relay, *side, *side) {
		return func(r *signaling.Relay, a, _ *side) {
			edit(&a.claims)
			r.Ticket = new(is.Issue(a.claims, at))
		}
	}
	same := func(*ticket.Claims) {}
	for name, tamper := range map[string]func(r *signaling.Relay, sender, carrier *side){
		"another description": func(r *signaling.Relay, _, _ *side) { r.Body = "v=0 with the carrier's fingerprint" },
		"another attempt":     func(r *signaling.Relay, _, _ *side) { r.Attempt++ },
		"signed by a carrier": func(r *signaling.Relay, _, c *side) { r.Sign(c.cfg.Key) },
		"with its own ticket": func(r *signaling.Relay, _, c *side) { r.Ticket = c.st.Signaler.Ticket; r.Sign(c.cfg.Key) },
		"a raised role": func(r *signaling.Relay, _, _ *side) {
			r.Ticket = &ticket.Ticket{Claims: bytes.Replace(r.Ticket.Claims, []byte(`"role":"player"`), []byte(`"role":"dedicated"`), 1), Signatures: r.Ticket.Signatures}
		},
		"another signaler":  reissue(ticket.NewIssuer("other"), time.Hour, same),
		"an expired ticket": reissue(issuer, time.Hour-ticket.Life, same),
		"another room":      reissue(issuer, time.Hour, func(c *ticket.Claims) { c.Room = "s" }),
		"another game":      reissue(issuer, time.Hour, func(c *ticket.Claims) { c.Game = "h" }),
	} {
		a, carrier, b := sides(t)
		a.list(b)
		offer := a.describe()
		tamper(offer, a, carrier)
		b.signaled(offer)
		if len(b.made) > 0 || b.st.Drops.Of(stats.Forged) != 1 {
			t.Errorf("%s: made %v, and counts %+v", name, b.made, b.st.Drops)
		}
	}
}

func TestEachStageHasADeadlineAndIsRetried(t *testing.T) {
	a, b, _ := sides(t)
	a.list(b)
	for _, stage := range []Stage{Signaling, ICE, Handshake} {
		b.rig.Skip(time.Minute)
		if stage != Signaling {
			b.signaled(a.describe())
			a.signaled(b.describe())
		}
		if stage == Handshake {
			a.Connected(a.made[0])
		}
		limit, _ := stage.limit()
		a.wait(limit)
		failed := parttest.Only(a.rig, parttest.Posted[state.LinkFailed](a.rig))
		if len(a.made) > 0 || failed.Stage != string(stage) || a.st.Responsive(b.id) {
			t.Fatalf("stuck in %s: made %v, and posted %+v", stage, a.made, failed)
		}
		a.wait(redial.Last)
		if len(a.made) != 1 || len(b.made) > 1 {
			t.Fatalf("after %s there are the links %v and %v", stage, a.made, b.made)
		}
	}
}

func TestALinkWhoseControlChannelStallsIsReplaced(t *testing.T) {
	a, b, _ := sides(t)
	a.list(b)
	connect(a, b)
	for range 5 { // slow, but moving
		a.st.Send(b.id, &wire.Game{Topic: "some bytes"})
		a.rig.Flush()
		a.unacknowledged--
		a.wait(stallTimeout - time.Second)
	}
	first := a.made[0]
	a.wait(stallTimeout)
	if cause := parttest.Only(a.rig, a.closed()).Peer.Closed; cause != state.Broken {
		t.Fatalf("closed for %v", cause)
	}
	a.wait(time.Second)
	if len(a.made) != 1 || a.made[0] == first {
		t.Errorf("the links are %v", a.made)
	}
}

func TestTwoPeersWhoBothLoseThePathRestartOnce(t *testing.T) {
	a, b, _ := sides(t)
	a.list(b)
	b.list(a)
	connect(a, b)
	a.wait(time.Minute)
	a.st.Peers.Get(b.id).HeardAt = a.st.Now.Local
	b.st.Peers.Get(a.id).Suspected = true
	b.wait(time.Minute)
	ask := b.lastRelay()
	a.signaled(ask)
	if a.restartsMade > 0 {
		t.Fatal("it gave up a path on which it hears its peer")
	}
	a.wait(restartSilence)
	for range 2 { // everything comes twice
		a.signaled(ask)
		b.signaled(a.describe())
		a.signaled(b.describe())
	}
	if a.restartsMade != 1 || b.restartsMade != 1 || len(a.made) != 1 || len(a.closed())+len(b.closed()) > 0 {
		t.Errorf("%d and %d restarts of the links %v, or one was closed", a.restartsMade, b.restartsMade, a.made)
	}
}

func TestAnAttributeIsLeftOutOnlyForASignalerThatWouldHangUpOnIt(t *testing.T) {
	const (
		description = "v=0\r\n"
		attribute   = "a=of-next-year\r\n"
		candidate   = "candidate:1 1 udp 2113937151 192.0.2.1 5000 typ host generation 0"
		extension   = " of-next-year a=b"
	)
	for capabilities, want := range map[signaling.Capabilities][2]string{
		0:                       {description, candidate},
		signaling.NewAttributes: {description + attribute, candidate + extension},
	} {
		a, b, _ := sides(t)
		a.st.Signaler.Capabilities = capabilities
		a.list(b)
		a.Described(a.made[0], description+attribute)
		offer := a.lastRelay()
		a.Gathered(a.made[0], candidate+extension)
		if got := [2]string{offer.Body, a.lastRelay().Body}; got != want || !offer.SignedBy(a.claims.Key) {
			t.Errorf("with capabilities %b it sent %q, want %q", capabilities, got, want)
		}
	}
}
