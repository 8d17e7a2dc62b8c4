package cli

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"

	"github.com/zonemesh/zonemesh/mesh/netem"
)

// preset is the value of --net.
type preset struct {
	network *netem.Conditions
	name    string
}

func (p *preset) String() string { return p.name }
func (p *preset) Type() string   { return "PRESET" }

func (p *preset) Set(name string) (err error) {
	p.name = name
	*p.network, err = netem.Preset(name)
	return err
}

// AddNetwork adds --net.
func (f *Flags) AddNetwork(network *netem.Conditions) {
	f.Var(&preset{network: network}, "net", "make the connection worse: `PRESET` is lan, wifi, cellular or awful")
}

// AddOwner adds --owner.
func (f *Flags) AddOwner(owner *string, mustOwn *bool) {
	f.Func("owner", "insist that the room is this `PLAYER`'s, or with \"me\" your own", func(player string) error {
		*owner, *mustOwn = player, player == "me"
		if *mustOwn {
			*owner = ""
		}
		return nil
	})
}

// AddSignaler adds the flags of a game that can run its own, and a check for after Parse.
func (f *Flags) AddSignaler(url, listen *string) (check func() error) {
	f.StringVar(url, "signaler", "", "join through the signaler at this `URL`, and run none")
	f.StringVar(listen, "listen", "localhost:0", "the `HOST:PORT` of its own signaler; 0.0.0.0:8080 lets the local network in")
	return func() error {
		if *url != "" && f.Changed("listen") {
			return f.Misuse("--listen starts a signaler and --signaler uses another; give one of them")
		}
		return nil
	}
}

// Invitation returns the command by which another player joins a game, to be pasted.
func Invitation(game, signaler, room, mapFile string) string {
	program := quote(os.Args[0])
	if strings.Contains(os.Args[0], "go-build") {
		program = "go run ./cmd/" + game
	}
	command := fmt.Sprintf("%s --signaler %s --room %s", program, quote(signaler), quote(room))
	if mapFile != "" {
		command += " --map " + quote(mapFile)
	}
	return command
}

var plain = regexp.MustCompile(`^[\w./:-]+$`)

// quote makes one word of s for a shell.
func quote(s string) string {
	switch windows := runtime.GOOS == "windows"; {
	case plain.MatchString(s), windows && plain.MatchString(strings.ReplaceAll(s, `\`, "/")):
		return s
	case windows:
		return `"` + s + `"`
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
