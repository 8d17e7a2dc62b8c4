package bench

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/zonemesh/zonemesh/signal"
)

// ChildVariable asks this program, if it is set, to call [Child] with its value.
// A server is measured in a process of its own, so that its clients don't count.
const ChildVariable = "ZONEMESH_BENCH_SERVER"

// usage is a server's memory in use and processor time so far.
type usage struct {
	Bytes uint64
	CPU   time.Duration
}

// Child serves as the signaler or as the bare relay. It prints its URL, and then
// its usage for each line of input, until that ends.
func Child(ctx context.Context, kind string, in io.Reader, out io.Writer) error {
	// All clients have one address, and send far faster than peers do.
	const unlimited = 1e6
	handler, err := signal.NewHandler(signal.Config{Limits: signal.Limits{Sockets: unlimited, Joins: unlimited, Messages: unlimited, PairMessages: unlimited}})
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	if kind == "bare" {
		server.Handler = &bareRelay{}
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go func() { _ = server.Serve(listener) }() // it ends with the process
	_, err = fmt.Fprintf(out, "%q\n", "ws://"+listener.Addr().String())
	for lines := bufio.NewScanner(in); err == nil && lines.Scan(); {
		var memory runtime.MemStats
		if lines.Text() == "memory" {
			runtime.GC()
			runtime.ReadMemStats(&memory)
		}
		err = json.NewEncoder(out).Encode(usage{memory.HeapInuse + memory.StackInuse, processorTime()})
	}
	return err
}

// bareRelay is the baseline. It reads whom a message is for and writes it on as
// it is, with no admission, rooms, checks, limits or queues.
type bareRelay struct{ sockets sync.Map }

func (b *bareRelay) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	b.sockets.Store(r.URL.Query().Get("peer"), conn)
	for err = conn.Write(r.Context(), websocket.MessageText, []byte("{}")); err == nil; {
		var data []byte
		var m struct{ Relay struct{ To string } }
		if _, data, err = conn.Read(r.Context()); err == nil && json.Unmarshal(data, &m) == nil {
			if to, ok := b.sockets.Load(m.Relay.To); ok {
				err = to.(*websocket.Conn).Write(r.Context(), websocket.MessageText, data)
			}
		}
	}
}
