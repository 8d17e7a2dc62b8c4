//go:build integration

package market

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/entity/filestore"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/signal"
)

var (
	kills = flag.Int("kills", 6, "how often to kill one process, or all")

	// These make the test's binary a player.
	signaler = flag.String("signaler", "", "play at this URL")
	guestKey = flag.String("key", "", "the file of the player's key")
	saves    = flag.String("saves", "", "the owner's folder")
	owner    = flag.String("owner", "", "the owner's player, for a visitor")
)

const patience = time.Minute

func TestMain(m *testing.M) {
	flag.Parse()
	if *signaler == "" {
		m.Run()
		return
	}
	fmt.Println("error", play())
}

// play trades as fast as it can until it is killed. It prints who it is, and then a line for each input that is applied.
func play() error {
	w, err := World(world.Players{})
	if err != nil {
		return err
	}
	cfg := mesh.Config{Signaler: *signaler, Room: room, World: w, GuestKeyFile: *guestKey, Owner: *owner, Start: new(Centre(rand.IntN(Zones)))}
	if *saves != "" {
		if cfg.Store, err = filestore.Open(*saves); err != nil {
			return err
		}
	}
	s, err := mesh.Join(context.Background(), cfg)
	if err != nil {
		return err
	}
	fmt.Println("player", s.Self().Player)
	trader, waiting := Trader{Random: rand.New(rand.NewPCG(rand.Uint64(), 0))}, 0
	for range time.Tick(10 * time.Millisecond) {
		for _, ev := range s.Update() {
			result, isResult := ev.(mesh.InputResult)
			if isResult {
				waiting--
			}
			if result.Status == mesh.Applied {
				fmt.Println("applied")
			}
		}
		trader.Others = []string{s.Self().Player}
		for member := range s.Members(s.OwnEntity().Zone) {
			trader.Others = append(trader.Others, member.Player)
		}
		if rand.IntN(100) == 0 {
			_ = s.Teleport(motion.State{Pos: Centre(rand.IntN(Zones))}) // the place is valid
		}
		if waiting < 8 {
			if id, _ := trader.Act(s); id != 0 { // it fails for loot that has just gone
				waiting++
			}
		}
	}
	return nil
}

type process struct {
	t       *testing.T
	args    []string
	cmd     *exec.Cmd
	player  atomic.Pointer[string]
	applied atomic.Int64
	done    chan struct{}
}

func (p *process) start() {
	p.t.Helper()
	p.cmd, p.done = exec.CommandContext(p.t.Context(), os.Args[0], p.args...), make(chan struct{})
	p.cmd.Stderr = os.Stderr
	out, err := p.cmd.StdoutPipe()
	must(p.t, err)
	must(p.t, p.cmd.Start())
	go func() {
		defer close(p.done)
		for lines := bufio.NewScanner(out); lines.Scan(); {
			switch word, rest, _ := strings.Cut(lines.Text(), " "); word {
			case "player":
				p.player.Store(&rest)
			case "applied":
				p.applied.Add(1)
			default:
				p.t.Error(lines.Text())
			}
		}
	}()
}

func (p *process) reap() {
	<-p.done
	_ = p.cmd.Wait() // it was killed
}

// awaitTrade returns once some more of the player's inputs have been applied. It has others under way then.
func (p *process) awaitTrade(inputs int64) {
	p.t.Helper()
	want, giveUp := p.applied.Load()+inputs, time.After(patience)
	for poll := time.Tick(time.Millisecond); p.applied.Load() < want; {
		select {
		case <-poll:
		case <-giveUp:
			p.t.Fatalf("%v has stopped trading", p.args)
		}
	}
}

func kill(processes ...*process) {
	for _, p := range processes {
		must(p.t, p.cmd.Process.Kill())
	}
	for _, p := range processes {
		p.reap()
	}
}

func TestEveryItemIsInOnePlaceHoweverTheProcessesAreKilled(t *testing.T) {
	server, err := signal.Listen("127.0.0.1:0", signal.Config{})
	must(t, err)
	defer server.Close()
	dir := t.TempDir()
	player := func(name string, args ...string) *process {
		p := &process{t: t, args: append(args, "-signaler", server.URL(), "-key", filepath.Join(dir, name))}
		p.start()
		p.awaitTrade(1)
		return p
	}
	folder := filepath.Join(dir, "saves")
	ada := player("ada", "-saves", folder)
	all := []*process{ada, player("bo", "-owner", *ada.player.Load()), player("cy", "-owner", *ada.player.Load())}
	inEscrow := 0
	for round := range *kills {
		victims := [][]*process{all, all[:1], all[1:2], all, all[:1], all[2:]}[round%6]
		all[rand.IntN(len(all))].awaitTrade(1 + rand.Int64N(20))
		kill(victims...)
		if victims[0] == ada {
			inEscrow += checkCopy(t, folder, *ada.player.Load())
		}
		began := time.Now()
		for _, p := range victims {
			p.start()
		}
		for _, p := range victims {
			p.awaitTrade(1)
		}
		t.Logf("kill %d: %d processes traded again after %v", round+1, len(victims), time.Since(began).Round(time.Millisecond))
	}
	kill(all...)
	inEscrow += checkCopy(t, folder, *ada.player.Load())
	t.Logf("%d kills, %d inputs applied, and %d items found in escrow", *kills, all[0].applied.Load()+all[1].applied.Load()+all[2].applied.Load(), inEscrow)
}

// checkCopy leaves the file as the kill has left it.
func checkCopy(t *testing.T, folder, owner string) (inEscrow int) {
	t.Helper()
	copied := t.TempDir()
	must(t, os.CopyFS(copied, os.DirFS(folder)))
	return checkSave(t, openFile(t, copied), owner, time.Now().Add(time.Minute))
}
