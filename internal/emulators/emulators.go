//go:build integration

// Package emulators starts Google's Firestore and Auth emulators for the
// integration tests. A missing one fails the test.
package emulators

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// Project is the ID that the emulators serve.
const Project = "demo-zonemesh"

func freePort(t *testing.T) int {
	t.Helper()
	l, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close() //nolint:errcheck // it was never used
	return l.Addr().(*net.TCPAddr).Port
}

// serve runs a program until the test ends, and returns once it answers HTTP on a port.
func serve(t *testing.T, cmd *exec.Cmd, port int, remedy string) string {
	t.Helper()
	output := filepath.Join(t.TempDir(), "output")
	log, err := os.Create(output)
	if err == nil {
		defer log.Close() //nolint:errcheck // the program has its own copy
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
		err = cmd.Start()
	}
	if err != nil {
		t.Fatalf("%v; %s", err, remedy)
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(ended)
	}()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		<-ended
	})
	address := fmt.Sprintf("127.0.0.1:%d", port)
	for giveUp := time.After(3 * time.Minute); ; {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address, nil)
		if response, err := http.DefaultClient.Do(request); err == nil {
			_ = response.Body.Close()
			return address
		}
		select {
		case <-time.After(100 * time.Millisecond):
			continue
		case <-ended:
		case <-giveUp:
		}
		said, _ := os.ReadFile(output)
		t.Fatalf("the emulator didn't start; %s\n%s", remedy, said)
	}
}

// Firestore returns the HOST:PORT of a new emulator that enforces a file of rules.
func Firestore(t *testing.T, rules string) string {
	t.Helper()
	jar := cmp.Or(os.Getenv("FIRESTORE_EMULATOR_JAR"), "/usr/lib/google-cloud-sdk/platform/cloud-firestore-emulator/cloud-firestore-emulator.jar")
	port := freePort(t)
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), "java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", jar,
		"com.google.cloud.datastore.emulator.firestore.CloudFirestore", "--host", "127.0.0.1", "--port", fmt.Sprint(port), "--rules", rules)
	return serve(t, cmd, port, "install Java and google-cloud-cli-firestore-emulator, or set FIRESTORE_EMULATOR_JAR")
}

// Auth returns the HOST:PORT of a new Auth emulator.
func Auth(t *testing.T) string {
	t.Helper()
	dir, port := t.TempDir(), freePort(t)
	config := fmt.Sprintf(`{"emulators": {"auth": {"host": "127.0.0.1", "port": %d}, "hub": {"host": "127.0.0.1", "port": %d},
		"logging": {"host": "127.0.0.1", "port": %d}, "ui": {"enabled": false}}}`, port, freePort(t), freePort(t))
	if err := os.WriteFile(filepath.Join(dir, "firebase.json"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), "firebase", "emulators:start", "--only", "auth", "--project", Project)
	// These keep it from looking for updates, news or credentials.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CI=true", "NO_UPDATE_NOTIFIER=1", "METADATA_SERVER_DETECTION=none", "XDG_CONFIG_HOME="+dir, "TMPDIR="+dir)
	return serve(t, cmd, port, "install firebase-tools from npm, and put its firebase on the PATH")
}

// Wire is a TCP proxy that can be cut.
type Wire struct {
	Address string
	mu      sync.Mutex
	cut     bool
	deaf    atomic.Bool
	conns   []net.Conn
}

// NewWire returns a proxy to an address.
func NewWire(t *testing.T, to string) *Wire {
	t.Helper()
	l, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	w := &Wire{Address: l.Addr().String()}
	t.Cleanup(func() {
		_ = l.Close()
		w.Cut(true)
	})
	go func() {
		for in, err := l.Accept(); err == nil; in, err = l.Accept() {
			go w.carry(t.Context(), in, to)
		}
	}()
	return w
}

func (w *Wire) carry(ctx context.Context, in net.Conn, to string) {
	defer in.Close() //nolint:errcheck // either end may have gone
	out, err := (&net.Dialer{}).DialContext(ctx, "tcp", to)
	if err != nil {
		return
	}
	defer out.Close() //nolint:errcheck // either end may have gone
	w.mu.Lock()
	cut := w.cut
	w.conns = append(w.conns, in, out)
	w.mu.Unlock()
	if cut {
		return
	}
	go func() {
		_, _ = io.Copy(out, in)
		_ = out.Close()
	}()
	_, _ = io.Copy(replies{w, in}, out)
}

type replies struct {
	wire *Wire
	to   io.Writer
}

func (r replies) Write(b []byte) (int, error) {
	if r.wire.deaf.Load() {
		return len(b), nil
	}
	return r.to.Write(b)
}

// Deafen swallows replies until the next Cut, and lets requests through.
func (w *Wire) Deafen() { w.deaf.Store(true) }

// Cut ends every connection, and refuses new ones until it is called with false.
func (w *Wire) Cut(cut bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range w.conns {
		_ = c.Close()
	}
	w.cut, w.conns = cut, nil
	w.deaf.Store(false)
}
