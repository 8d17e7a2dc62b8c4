// Package cmd_test runs the commands as their users do: as processes, on real WebRTC.
package cmd_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

const threeZones = "../testdata/maps/three-zones.tmx"

// patience only keeps a failing test from hanging. No test depends on being faster.
const patience = 2 * time.Minute

var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "zonemesh"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(bin) //nolint:errcheck // it is temporary
	m.Run()
}

var build = sync.OnceValue(func() error {
	if out, err := exec.CommandContext(context.Background(), "go", "build", "-o", bin, "./...").CombinedOutput(); err != nil {
		return fmt.Errorf("building the commands: %w\n%s", err, out)
	}
	// Listing the sources tells the test cache that the results depend on them.
	return filepath.WalkDir("..", func(_ string, d fs.DirEntry, err error) error {
		if err == nil && d.Name() == ".git" {
			return fs.SkipDir
		}
		return err
	})
})

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// command has no display and none of the signaler's variables, unless it is given them.
func command(t *testing.T, env []string, name string, args ...string) *exec.Cmd {
	t.Helper()
	must(t, build())
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	t.Cleanup(cancel)
	path := filepath.Join(bin, name)
	cmd := exec.CommandContext(ctx, path, args...)
	for _, v := range os.Environ() {
		if !regexp.MustCompile(`^(DISPLAY|WAYLAND_DISPLAY|PORT|K_SERVICE|ZONEMESH_.*|FIRE.*_HOST)=`).MatchString(v) {
			cmd.Env = append(cmd.Env, v)
		}
	}
	cmd.Env = append(cmd.Env, "XDG_CONFIG_HOME="+filepath.Join(bin, "config")) // for guests' keys
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

// run runs a command to its end.
func run(t *testing.T, stdin, name string, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	return finish(t, command(t, nil, name, args...), stdin)
}

func finish(t *testing.T, cmd *exec.Cmd, stdin string) (stdout, stderr string, status int) {
	t.Helper()
	var out, errs strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &errs
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		must(t, err)
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// process is a running command, with both its outputs in one stream of lines.
type process struct {
	t     *testing.T
	cmd   *exec.Cmd
	stdin io.Writer
	lines chan string
	seen  []string
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, lines: make(chan string, 1<<16)}
	var err error
	p.stdin, err = cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = cmd.Stdout
	must(t, cmd.Start())
	go func() {
		defer close(p.lines)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			p.lines <- lines.Text()
		}
	}()
	t.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	_ = p.cmd.Wait()
}

// await returns the groups of the next line that matches a pattern.
func (p *process) await(pattern string) []string {
	p.t.Helper()
	re, giveUp := regexp.MustCompile(pattern), time.After(patience)
	for {
		select {
		case line, running := <-p.lines:
			p.seen = append(p.seen, line)
			if !running {
				p.t.Fatalf("%v ended without printing %s:\n%s", p.cmd.Args, pattern, strings.Join(p.seen, "\n"))
			} else if groups := re.FindStringSubmatch(line); groups != nil {
				return groups
			}
		case <-giveUp:
			p.t.Fatalf("%v didn't print %s:\n%s", p.cmd.Args, pattern, strings.Join(p.seen[max(len(p.seen)-30, 0):], "\n"))
		}
	}
}

// startSignaler returns the process and its URL.
func startSignaler(t *testing.T, env []string, args ...string) (*process, string) {
	t.Helper()
	p := start(t, command(t, env, "signaler", append([]string{"--listen", "127.0.0.1:0"}, args...)...))
	return p, p.await(`ws://127\.0\.0\.1:\d+`)[0]
}

type bot struct{ *process }

type botState struct {
	Peer, Zone, Host, Directory, Standing, Leader string
	X, Y                                          float64
	Links, Unsaved                                int
	Players                                       []struct {
		Name, Peer, Zone, Path string
		X, Y                   float64
	}
	Entities  map[string]map[string]json.RawMessage
	Portables map[string]struct {
		X, Y         float64
		Zone, Holder string
	}
}

func (s botState) has(entity, attribute, value string) bool {
	return string(s.Entities[entity][attribute]) == value
}

// find returns where a player is seen, or NaNs.
func (s botState) find(name string) (x, y float64) {
	for _, p := range s.Players {
		if p.Name == name {
			return p.X, p.Y
		}
	}
	return math.NaN(), math.NaN()
}

func standing(name string, x, y float64) func(botState) bool {
	return func(s botState) bool {
		px, py := s.find(name)
		return math.Hypot(px-x, py-y) < 0.15
	}
}

func botArgs(url, name string, more ...string) []string {
	return append([]string{"bot", "--signaler", url, "--room", "r", "--name", name, "--map", threeZones, "--json"}, more...)
}

// startBot returns once the bot is ready.
func startBot(t *testing.T, url, name string, args ...string) bot {
	t.Helper()
	b := bot{start(t, command(t, nil, "zonemesh", botArgs(url, name, args...)...))}
	b.await(`^{"event":"ready"`)
	return b
}

func (b bot) tell(line string) {
	b.t.Helper()
	_, err := fmt.Fprintln(b.stdin, line)
	must(b.t, err)
}

// does sends an input, and demands that it is applied.
func (b bot) does(input string) {
	b.t.Helper()
	b.tell("input " + input)
	if result := b.await(`^{"event":"result".*"status":"(\w+)".*`); result[1] != "applied" {
		b.t.Fatalf("input %s: %s", input, result[0])
	}
}

func (b bot) state() (s botState) {
	b.t.Helper()
	b.tell("state")
	must(b.t, json.Unmarshal([]byte(b.await(`^{"event":"state".*`)[0]), &s))
	return s
}

// until asks for the state until it is as wanted.
func (b bot) until(what string, so func(botState) bool) {
	b.t.Helper()
	for end := time.Now().Add(patience); ; b.tell("sleep 0.05") {
		if s := b.state(); so(s) {
			return
		} else if time.Now().After(end) {
			b.t.Fatalf("gave up waiting for %s: %+v", what, s)
		}
	}
}
