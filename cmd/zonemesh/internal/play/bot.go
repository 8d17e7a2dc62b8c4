package play

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/motion"
)

const botUsage = `--signaler URL (--room ROOM | --quick) --name NAME [flags]

Plays one headless peer on real WebRTC. It takes commands on standard input, one
a line, and leaves at the end of input once its inputs have had their results.
Positions are metres.

  goto X Y                 start walking there at 4 m/s, ignoring walls
  warp X Y                 be there at once
  input ENTITY NAME [ARG]  send an entity an input, from any distance
  grab ENTITY              pick a portable up, from anywhere in its zone; it moves with the bot
  drop ENTITY              put it down
  say TEXT                 chat to the zone
  host on, host off        be willing to host, or not
  sleep SECONDS            wait before the next command
  state                    print what the bot sees
  quit                     leave

These are for the room's leader. A player's or a peer's ID will do for a NAME.

  kick NAME                put a player out
  ban NAME, unban NAME     put a player out for good, or lift that
  lock on, lock off        keep newcomers out, or let them in
  tag KEY=VALUE            set one of the room's tags
  lead NAME                hand the lead over
  level SETUP              take the room to the next level, in a game that generates them`

// maxLine is the longest command. The rest of a longer line is skipped.
const maxLine = 4096

func (g Game) runBot(ctx context.Context, std cli.IO, args []string) error {
	f := cli.NewFlags(g.Program+" bot", botUsage)
	room := g.addRoomFlags(f)
	f.StringVar(&room.cfg.Name, "name", "", "the bot's `NAME`")
	f.BoolVar(&room.cfg.NoHost, "no-host", false, "start unwilling to host")
	f.BoolVar(&room.cfg.Spectator, "spectator", false, "have no avatar")
	f.StringVar(&room.cfg.GuestKeyFile, "identity", "", "be the guest whose key is in this `FILE`, which is made if it is missing")
	f.BoolVar(&room.cfg.QuickMatch, "quick", false, "join the fullest public room that has the tags and a place, or make one")
	f.StringVar(&room.cfg.Party.Key, "party", "", "with --quick: be placed with the others who give this `KEY`")
	f.IntVar(&room.cfg.Party.Size, "party-size", 0, "how many, `N`, the party is")
	watchAll := f.Bool("watch-all", false, "be a member of every zone, as a visitor must to save them all")
	saves := f.String("saves", "", "load the room from, and save it in, this `DIR`")
	at := f.String("at", "", "start at `X,Y` and not at the map's spawn")
	asJSON := f.Bool("json", false, "print one JSON object a line")
	stay := f.Bool("stay", false, "stay at the end of input")
	if err := f.Parse(std, args, 0, "signaler", "name"); err != nil {
		return err
	}
	switch isQuick := room.cfg.QuickMatch; {
	case !isQuick && !f.Changed("room"):
		return f.Misuse("--room is required, or else --quick")
	case isQuick && f.Changed("room"):
		return f.Misuse("--quick chooses the room; give it or --room, and not both")
	}
	cfg, err := room.config(ctx)
	if err != nil {
		return err
	}
	if f.Changed("at") {
		start, err := parsePosition(*at)
		if err != nil {
			return f.Misuse("--at: %w", err)
		}
		cfg.Start = &start
	}
	store, done, err := cli.OpenSaves(*saves)
	if err != nil {
		return err
	}
	defer done()
	cfg.Store = store
	out := printer{std, *asJSON}
	s, err := room.join(ctx, cfg)
	if errors.Is(err, mesh.ErrBanned) {
		out.event(mesh.Removed{Reason: mesh.Banned})
	}
	if err != nil {
		return err
	}
	defer s.Close()

	ctx, leave := context.WithCancel(ctx)
	defer leave()
	p := &puppet{session: s, out: out, lines: readLines(ctx, std.In), stay: *stay, watchesAll: *watchAll}
	p.body = bot.New(*cmp.Or(cfg.Start, new(s.World().Spawn(0))))
	if err := p.watch(); err != nil {
		return err
	}
	bot.Run(ctx, func() {
		if p.frame() {
			leave()
		}
	})
	s.Close()
	if errors.Is(s.Err(), mesh.ErrUnsaved) || !errors.Is(s.Err(), mesh.ErrClosed) {
		return s.Err()
	}
	if errors.Is(s.Err(), mesh.ErrUndelivered) {
		std.Warnf("%v", s.Err())
	}
	return nil
}

// readLines reads in the background, since a read can't be interrupted.
func readLines(ctx context.Context, in io.Reader) <-chan string {
	lines := make(chan string, 256)
	go func() {
		defer close(lines)
		for r := bufio.NewReaderSize(in, maxLine+1); ; {
			start, more, err := r.ReadLine()
			if err != nil {
				return
			}
			line := string(start)
			for more && err == nil {
				_, more, err = r.ReadLine()
			}
			select {
			case lines <- line:
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}

// puppet is a bot that does as it is told.
type puppet struct {
	session    *mesh.Session
	body       *bot.Bot
	out        printer
	lines      <-chan string
	stay       bool
	watchesAll bool
	// isTravelling says that it is between two levels, where commands wait.
	isTravelling bool

	held     string // a command to try again in the next frame
	acted    bool   // since the last Update, so the view is out of date
	wakeAt   time.Time
	awaiting int // results
	leaving  bool
	// tagged is the tags that it last set, which the room may not show yet.
	tagged map[string]string
}

// errLater puts a command off to the next frame.
var errLater = errors.New("later")

// frame reports whether it is time to leave.
func (p *puppet) frame() bool {
	events := p.body.Step(p.session)
	p.acted = false
	p.awaiting -= p.out.events(p.session, events)
	for _, ev := range events {
		p.handleEvent(ev)
	}
	if p.session.Err() != nil {
		return true // it has been removed
	}
	for n := 0; n < cap(p.lines) && !p.leaving && !p.isTravelling && time.Now().After(p.wakeAt); n++ {
		line, ok := p.next()
		if !ok {
			break
		}
		if err := p.obey(line); errors.Is(err, errLater) || errors.Is(err, mesh.ErrBusy) {
			p.held = line
			break
		} else if err != nil {
			p.out.std.Warnf("zonemesh: %.60q: %v", line, err)
		}
	}
	return p.leaving && p.awaiting == 0 && !p.acted
}

func (p *puppet) handleEvent(ev mesh.Event) {
	switch ev := ev.(type) {
	case mesh.HolderChanged:
		if ev.Holder.ID == p.session.Self().ID {
			p.carry(ev.Entity) // the grab may have been granted only now
		}
	case mesh.LevelChanged:
		p.isTravelling = true
		if err := p.watch(); err != nil {
			p.out.std.Warnf("zonemesh: %v", err)
		}
	case mesh.Ready, mesh.OrderFailed:
		p.isTravelling = false
	}
}

func (p *puppet) watch() error {
	for _, z := range p.session.World().Zones() {
		if err := p.session.Watch(z.Name, p.watchesAll); err != nil {
			return fmt.Errorf("--watch-all: %w", err)
		}
	}
	return nil
}

func (p *puppet) next() (line string, ok bool) {
	line, p.held = p.held, ""
	if line != "" {
		return line, true
	}
	select {
	case line, ok = <-p.lines:
		p.leaving = !ok && !p.stay
	default:
	}
	return line, ok
}

func (p *puppet) obey(line string) error {
	if len(line) > maxLine {
		return fmt.Errorf("the line is over the limit of %d bytes", maxLine)
	}
	command, rest := firstWord(strings.TrimPrefix(line, "\ufeff"))
	switch command {
	case "":
	case "goto", "warp":
		to, err := parsePosition(rest)
		if err != nil {
			return err
		}
		p.acted = true
		if command == "goto" {
			p.body.GoTo(to)
		} else {
			p.body.Warp(to)
		}
	case "input":
		return p.input(rest)
	case "grab", "drop":
		if p.acted {
			return errLater // it may be in other zones by then
		}
		return p.handle(command, rest)
	case "say":
		if p.acted {
			return errLater // it may be in another zone by then
		}
		return bot.Say(p.session, rest)
	case "host":
		if rest != "on" && rest != "off" {
			return errors.New("write host on or host off")
		}
		p.session.SetHosting(rest == "on")
		p.acted = true
	case "kick", "ban", "unban", "lock", "tag", "lead", "level":
		return p.lead(command, rest)
	case "sleep":
		seconds, err := strconv.ParseFloat(rest, 64)
		if err != nil || !(seconds >= 0 && seconds <= 1e9) {
			return errors.New("write sleep SECONDS, as in sleep 0.5")
		}
		p.wakeAt = time.Now().Add(time.Duration(seconds * float64(time.Second)))
	case "state":
		if p.acted {
			return errLater
		}
		p.out.state(p.session, p.body.State().Pos)
	case "quit":
		p.leaving = true
	default:
		return errors.New("there is no such command; use goto, warp, input, grab, drop, say, host, sleep, state, quit, kick, ban, unban, lock, tag, lead or level")
	}
	return nil
}

func (p *puppet) input(words string) error {
	id, rest := firstWord(words)
	name, arg := firstWord(rest)
	if name == "" {
		return errors.New("write input ENTITY NAME [ARG], as in input gate Open")
	}
	switch _, err := p.session.Input(id, name, []byte(arg)); {
	case err == nil:
		p.awaiting++
	case errors.Is(err, mesh.ErrBusy):
		return err
	default:
		p.out.result(mesh.InputResult{Entity: id, Input: name, Status: mesh.Refused, Reason: err.Error()})
	}
	return nil
}

// handle grabs or drops a portable.
func (p *puppet) handle(command, words string) error {
	id, _ := firstWord(words)
	if id == "" {
		return fmt.Errorf("write %s ENTITY, as in %s crate", command, command)
	}
	if e := p.session.Entity(id); slices.Contains(slices.Collect(p.session.Zones()), e.Zone) && !p.session.Synced(e.Zone) {
		return errLater
	}
	p.acted = true
	if command == "drop" {
		return p.session.Drop(id)
	}
	switch _, err := p.session.Grab(id); {
	case err == nil:
		p.awaiting++
		p.carry(id)
	case errors.Is(err, mesh.ErrBusy):
		return err
	default:
		p.out.result(mesh.InputResult{Entity: id, Input: "Grab", Status: mesh.Refused, Reason: err.Error()})
	}
	return nil
}

func (p *puppet) carry(id string) {
	_ = p.session.Carry(id, motion.State{}) // it fails if another holds it, which the grab's result will say
}

// firstWord splits off a word, which may be in double quotes.
func firstWord(s string) (word, rest string) {
	s = strings.TrimSpace(s)
	if quoted, err := strconv.QuotedPrefix(s); err == nil && s[0] == '"' {
		word, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
		return word, strings.TrimSpace(s[len(quoted):])
	}
	if i := strings.IndexAny(s, " \t"); i >= 0 {
		return s[:i], strings.TrimSpace(s[i:])
	}
	return s, ""
}

// parsePosition reads two numbers with a comma or spaces between them.
func parsePosition(text string) (motion.Vec, error) {
	if numbers := strings.Fields(strings.ReplaceAll(text, ",", " ")); len(numbers) == 2 {
		x, errX := strconv.ParseFloat(numbers[0], 64)
		y, errY := strconv.ParseFloat(numbers[1], 64)
		p := (motion.Vec{X: x, Y: y})
		if errX == nil && errY == nil {
			return p, motion.State{Pos: p}.Validate()
		}
	}
	return motion.Vec{}, fmt.Errorf("%.40q is not a position; give X and Y in metres", text)
}
