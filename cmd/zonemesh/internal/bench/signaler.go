package bench

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/zonemesh/zonemesh/mesh/peer"
)

const (
	sockets = 5000
	// Each pair of sockets passes this many offers each way, one after another.
	rounds = 20
	// pairsAtOnce keeps the server busy without a queue in front of it.
	pairsAtOnce = 50
)

// socket is a client of the signaling protocol, written from its specification.
type socket struct {
	conn   *websocket.Conn
	id     peer.ID
	ticket json.RawMessage
}

func (s *socket) connect(ctx context.Context, url, room string) error {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	s.id = peer.IDOf(public)
	if s.conn, _, err = websocket.Dial(ctx, url+"/v1/connect?peer="+s.id.String(), nil); err != nil { //nolint:bodyclose // Dial sees to the body
		return err
	}
	var m struct {
		Challenge *struct{ Nonce []byte }
		Welcome   struct{ Ticket json.RawMessage }
	}
	exchange := func(message []byte) {
		if err == nil && message != nil {
			err = s.conn.Write(ctx, websocket.MessageText, message)
		}
		if err == nil {
			_, message, err = s.conn.Read(ctx)
		}
		err = cmp.Or(err, json.Unmarshal(message, &m))
	}
	exchange(nil)
	if m.Challenge == nil { // the bare relay, which gets as much to carry
		s.ticket = fmt.Appendf(nil, `{"claims":"%s"}`, strings.Repeat("A", 430))
		return err
	}
	encode, proof := base64.StdEncoding.EncodeToString, ed25519.Sign(private, append([]byte("zonemesh hello 1\n"), m.Challenge.Nonce...))
	exchange(fmt.Appendf(nil, `{"hello":{"version":1,%s,"key":%q,"proof":%q}}`, room, encode(public), encode(proof)))
	// A zone to itself, so that no news of others comes between the offers.
	exchange(fmt.Appendf(nil, `{"register":{"zone":%d,"standing":"member","capacity":9}}`, int(s.id[0])<<8|int(s.id[1])))
	s.ticket = m.Welcome.Ticket
	if err == nil && s.ticket == nil {
		err = errors.New("a client was refused")
	}
	return err
}

// offer returns one with a description of a kilobyte.
func (s *socket) offer(to *socket) []byte {
	body := "v=0\r\no=- 1 1 IN IP4 0.0.0.0\r\ns=-\r\nt=0 0\r\nm=application 9 UDP/DTLS/SCTP webrtc-datachannel\r\na=fingerprint:sha-256 " + strings.Repeat("00:", 31) + "00\r\n"
	for len(body) < 1000 {
		body += "a=candidate:1 1 udp 2130706431 127.0.0.1 50000 typ host\r\n"
	}
	return fmt.Appendf(nil, `{"relay":{"kind":"offer","from":"%v","to":"%v","attempt":1,"body":%q,"ticket":%s,"sig":%q}}`,
		s.id, to.id, body, s.ticket, base64.StdEncoding.EncodeToString(make([]byte, ed25519.SignatureSize)))
}

// volley returns how many offers between two sockets arrived.
func volley(ctx context.Context, pair []socket) (arrived int) {
	offers := [2][]byte{pair[0].offer(&pair[1]), pair[1].offer(&pair[0])}
	for i := range 2 * rounds {
		if pair[i%2].conn.Write(ctx, websocket.MessageText, offers[i%2]) != nil {
			return arrived
		}
		for data := []byte(nil); !bytes.HasPrefix(data, []byte(`{"relay"`)); {
			var err error
			if _, data, err = pair[1-i%2].conn.Read(ctx); err != nil {
				return arrived
			}
		}
		arrived++
	}
	return arrived
}

// inParallel calls f with each number below n, so many at a time.
func inParallel(n int, f func(i int)) {
	var workers sync.WaitGroup
	for w := range pairsAtOnce {
		workers.Go(func() {
			for i := w; i < n; i += pairsAtOnce {
				f(i)
			}
		})
	}
	workers.Wait()
}

type serverFigures struct{ bytesPerSocket, offersPerCPUSecond, lost float64 }

// server is a [Child]. It keeps its first error.
type server struct {
	url     string
	child   *exec.Cmd
	in      io.WriteCloser
	replies *json.Decoder
	err     error
}

func startServer(ctx context.Context, kind string) (*server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, self)
	child.Env, child.Stderr = append(os.Environ(), ChildVariable+"="+kind), os.Stderr
	in, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	if err := cmp.Or(inErr, outErr, child.Start()); err != nil {
		return nil, err
	}
	s := &server{child: child, in: in, replies: json.NewDecoder(out)}
	s.err = s.replies.Decode(&s.url)
	return s, nil
}

// stop is for when the figures are in, or an error is.
func (s *server) stop() {
	_ = s.in.Close()
	_ = s.child.Wait()
}

func (s *server) ask(what string) (u usage) {
	_, err := fmt.Fprintln(s.in, what)
	s.err = cmp.Or(s.err, err, s.replies.Decode(&u))
	return u
}

// fill connects some clients, each with the fields of a hello that say which room it is in. Close them in any case.
func (s *server) fill(ctx context.Context, clients []socket, roomOf func(i int) string) error {
	errs := make([]error, len(clients))
	inParallel(len(clients), func(i int) { errs[i] = clients[i].connect(ctx, s.url, roomOf(i)) })
	if err := cmp.Or(s.err, cmp.Or(errs...)); err != nil {
		return fmt.Errorf("opening %d sockets, which the limit on open files must allow: %w", len(clients), err)
	}
	return nil
}

func closeAll(clients []socket) {
	for _, c := range clients {
		if c.conn != nil {
			_ = c.conn.CloseNow() // the measurement is over
		}
	}
}

func loadServer(ctx context.Context, kind string) (f serverFigures, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	s, err := startServer(ctx, kind)
	if err != nil {
		return f, err
	}
	defer s.stop()
	empty, clients := s.ask("memory"), make([]socket, sockets)
	defer closeAll(clients)
	if err := s.fill(ctx, clients, func(i int) string { return fmt.Sprintf(`"room":"%d"`, i/10) }); err != nil {
		return f, err
	}
	before, arrived := s.ask("time"), make([]int, sockets/2)
	inParallel(sockets/2, func(i int) { arrived[i] = volley(ctx, clients[2*i:]) })
	after, total := s.ask("time"), 0.0
	for _, n := range arrived {
		total += float64(n)
	}
	// After the offers, when stacks have grown to what they will be.
	full := s.ask("memory")
	return serverFigures{float64(full.Bytes-empty.Bytes) / sockets, total / (after.CPU - before.CPU).Seconds(), sockets*rounds - total}, s.err
}

func signaler(ctx context.Context) (m Metrics, err error) {
	bare, err := loadServer(ctx, "bare")
	if err != nil {
		return nil, err
	}
	ours, err := loadServer(ctx, "signaler")
	m.add("bytes_per_socket", ours.bytesPerSocket).atMost(40_000).Baseline = fmt.Sprintf("bare relay %.0f", bare.bytesPerSocket)
	m.add("offers_per_cpu_s", ours.offersPerCPUSecond).atLeast(bare.offersPerCPUSecond / 2).Baseline = fmt.Sprintf("bare relay %.0f", bare.offersPerCPUSecond)
	m.add("lost", ours.lost).atMost(0)
	if err != nil {
		return m, err
	}
	cpu, err := loadListing(ctx)
	m.add("listing_cpu_ms", cpu.Seconds()*1000).atMost(50)
	return m, err
}
