package play

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/motion"
)

// printer writes what a bot sees, for people or as JSON. Scripts depend on the
// JSON: add to it, but rename nothing.
type printer struct {
	std    cli.IO
	asJSON bool
}

// eventLine has the fields of every event but the state. Those that are
// pointers are printed even when empty.
type eventLine struct {
	Event     string        `json:"event"`
	Name      *string       `json:"name,omitempty"`
	Peer      *string       `json:"peer,omitempty"`
	Zone      string        `json:"zone,omitempty"`
	Standing  mesh.Standing `json:"standing,omitempty"`
	Player    string        `json:"player,omitempty"`
	Role      string        `json:"role,omitempty"`
	Entity    string        `json:"entity,omitempty"`
	Class     string        `json:"class,omitempty"`
	Attribute string        `json:"attribute,omitempty"`
	Value     *entity.Value `json:"value,omitempty"`
	Input     string        `json:"input,omitempty"`
	Status    string        `json:"status,omitempty"`
	Stage     string        `json:"stage,omitempty"`
	Reason    string        `json:"reason,omitempty"`
	Records   int           `json:"records,omitempty"`
	Unsaved   *int          `json:"unsaved,omitempty"`
	Text      *string       `json:"text,omitempty"`
	Room      string        `json:"room,omitempty"`
}

func about(event string, who peer.Info) eventLine {
	id := who.ID.String()
	if who.ID.IsZero() {
		id = ""
	}
	return eventLine{Event: event, Name: &who.Name, Peer: &id}
}

func printLine[T any](p printer, line T, text string) {
	if !p.asJSON {
		p.std.Printf("%s\n", text)
	} else if err := json.NewEncoder(p.std.Out).Encode(line); err != nil {
		p.std.Warnf("zonemesh: %v", err)
	}
}

// events prints a frame's events, and returns how many were results.
func (p printer) events(s *mesh.Session, events []mesh.Event) (results int) {
	// Ready goes first, so that a script can start on the first line.
	for _, ev := range events {
		if ready, ok := ev.(mesh.Ready); ok {
			line := eventLine{Event: "ready", Peer: new(s.Self().ID.String()), Zone: ready.Zone, Player: s.Self().Player, Role: s.Self().Role.String(), Room: s.Room()}
			printLine(p, line, fmt.Sprintf("ready in %s as peer %s, in room %s", cmp.Or(ready.Zone, "no zone"), *line.Peer, line.Room))
		}
	}
	for _, ev := range events {
		switch ev := ev.(type) {
		case mesh.InputResult:
			p.result(ev)
			results++
		case mesh.OrderFailed:
			p.std.Warnf("zonemesh: %v", ev.Err)
		case mesh.LobbyChanged:
			p.lobby(s.Lobby())
		default:
			p.event(ev)
		}
	}
	return results
}

func (p printer) event(ev mesh.Event) {
	if line, text := describe(ev); text != "" {
		printLine(p, line, text)
	}
}

type lobbyLine struct {
	Event    string            `json:"event"`
	Locked   bool              `json:"locked"`
	Tags     map[string]string `json:"tags"`
	Banned   []string          `json:"banned"`
	SaveAway bool              `json:"save_away,omitempty"`
}

func (p printer) lobby(l mesh.Lobby) {
	line := lobbyLine{Event: "lobby", Locked: l.Locked, Tags: map[string]string{}, Banned: []string{}, SaveAway: l.SaveAway}
	maps.Copy(line.Tags, l.Tags)
	for _, ban := range l.Bans {
		line.Banned = append(line.Banned, ban.Name)
	}
	text := fmt.Sprintf("locked: %t; tags: %q; banned: %q", line.Locked, line.Tags, line.Banned)
	if l.SaveAway {
		text += "; the save is away"
	}
	printLine(p, line, text)
}

func describe(ev mesh.Event) (line eventLine, text string) {
	switch ev := ev.(type) {
	case mesh.PlayerJoined:
		return about("joined", ev.Info), fmt.Sprintf("%q is in sight", ev.Name)
	case mesh.PlayerLeft:
		line = about("left", ev.Info)
		line.Reason = string(ev.Reason)
		return line, fmt.Sprintf("%q is gone: %s", ev.Name, ev.Reason)
	case mesh.HostChanged:
		line = about("host", ev.Host)
		line.Zone = ev.Zone
		if ev.Host.ID.IsZero() {
			return line, "nobody hosts " + ev.Zone
		}
		return line, fmt.Sprintf("%q hosts %s", ev.Host.Name, ev.Zone)
	case mesh.LevelChanged:
		return eventLine{Event: "level", Text: &ev.Setup}, fmt.Sprintf("the room goes on to the level %q", ev.Setup)
	case mesh.LeaderChanged:
		return about("leader", ev.Leader), fmt.Sprintf("%q leads the room", ev.Leader.Name)
	case mesh.Removed:
		line = eventLine{Event: "removed", Reason: string(ev.Reason)}
		if ev.Message != "" {
			line.Text = &ev.Message
		}
		return line, fmt.Sprintf("%s by the leader", ev.Reason)
	case mesh.StandingChanged:
		return eventLine{Event: "standing", Zone: ev.Zone, Standing: ev.Standing}, fmt.Sprintf("%s is %s", ev.Zone, ev.Standing)
	case mesh.RolledBack:
		return eventLine{Event: "rolled-back", Entity: ev.Entity.ID}, ev.Entity.ID + " was rolled back"
	case mesh.AttributeChanged:
		return eventLine{Event: "attribute", Entity: ev.Entity, Attribute: ev.Attribute, Value: &ev.Value},
			fmt.Sprintf("%s.%s = %v", ev.Entity, ev.Attribute, ev.Value)
	case mesh.HolderChanged:
		line = about("holder", ev.Holder)
		line.Entity = ev.Entity
		if ev.Holder.ID.IsZero() {
			return line, "nobody holds " + ev.Entity
		}
		return line, fmt.Sprintf("%q holds %s", ev.Holder.Name, ev.Entity)
	case mesh.Spawned:
		return eventLine{Event: "spawned", Entity: ev.Entity.ID, Class: ev.Entity.Class}, ev.Entity.ID + " has appeared"
	case mesh.Despawned:
		return eventLine{Event: "despawned", Entity: ev.Entity.ID, Class: ev.Entity.Class}, ev.Entity.ID + " is gone"
	case mesh.Message:
		if said, ok := bot.Heard(ev); ok {
			line = about("chat", ev.From)
			line.Text = &said
			return line, fmt.Sprintf("%q says %q", ev.From.Name, said)
		}
	case mesh.ZoneChanged:
		if ev.From != "" && ev.To != "" {
			return eventLine{Event: "zone", Zone: ev.To}, "now in " + ev.To
		}
	case mesh.ZoneFull:
		return eventLine{Event: "full", Zone: ev.Zone}, ev.Zone + " is full"
	case mesh.DirectoryChanged:
		if ev.Err == nil {
			return eventLine{Event: "directory", Status: "up"}, "the signaler is back"
		}
		return eventLine{Event: "directory", Status: "down", Reason: ev.Err.Error()}, ev.Err.Error()
	case mesh.Saved:
		return eventLine{Event: "saved", Records: ev.Records, Unsaved: &ev.Unsaved}, fmt.Sprintf("saved: %d; unsaved: %d", ev.Records, ev.Unsaved)
	case mesh.Unconverted:
		return eventLine{Event: "unconverted", Entity: ev.Entity, Attribute: ev.Attribute, Value: &ev.Value},
			fmt.Sprintf("%s.%s was saved as %v, which no longer fits it", ev.Entity, ev.Attribute, ev.Value)
	case mesh.StoreChanged:
		if ev.Err == nil {
			return eventLine{Event: "store", Status: "up"}, "the store is back"
		}
		return eventLine{Event: "store", Status: "down", Reason: ev.Err.Error()}, ev.Err.Error()
	case mesh.LinkFailed:
		return eventLine{Event: "link-failed", Peer: new(ev.Peer.String()), Stage: ev.Stage, Reason: ev.Err.Error()},
			fmt.Sprintf("no link to peer %v (%s): %v", ev.Peer, ev.Stage, ev.Err)
	case mesh.TURNRefused:
		return eventLine{Event: "turn-refused", Reason: ev.Err.Error()}, ev.Err.Error()
	}
	return line, ""
}

func (p printer) result(r mesh.InputResult) {
	text := fmt.Sprintf("%q on %q: %s", r.Input, r.Entity, r.Status)
	if r.Reason != "" {
		text += ": " + r.Reason
	}
	printLine(p, eventLine{Event: "result", Entity: r.Entity, Input: r.Input, Status: string(r.Status), Reason: r.Reason}, text)
}

type stateLine struct {
	Event     string                       `json:"event"`
	Peer      peer.ID                      `json:"peer"`
	X         float64                      `json:"x"`
	Y         float64                      `json:"y"`
	Zone      string                       `json:"zone"`
	Host      string                       `json:"host"`
	Standing  mesh.Standing                `json:"standing"`
	Directory string                       `json:"directory"`
	Links     int                          `json:"links"`
	Unsaved   int                          `json:"unsaved"`
	Players   []statePlayer                `json:"players"`
	Entities  map[string]entity.Attributes `json:"entities"`
	Leader    string                       `json:"leader"`
	Portables map[string]statePortable     `json:"portables"`
}

type statePortable struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Zone   string  `json:"zone"`
	Holder string  `json:"holder"`
}

type statePlayer struct {
	Name string     `json:"name"`
	Peer peer.ID    `json:"peer"`
	X    float64    `json:"x"`
	Y    float64    `json:"y"`
	Zone string     `json:"zone"`
	Path stats.Path `json:"path"`
}

func (p printer) state(s *mesh.Session, at motion.Vec) {
	links, paths := s.Stats().Links, map[peer.ID]stats.Path{}
	for _, l := range links {
		paths[l.Peer.ID] = l.Path
	}
	line := stateLine{
		Event: "state", Peer: s.Self().ID, X: millimetres(at.X), Y: millimetres(at.Y), Zone: s.Zone(), Host: s.Host(s.Zone()).Name,
		Standing: s.Standing(s.Zone()), Directory: "up", Links: len(links), Unsaved: s.Unsaved(), Players: []statePlayer{}, Entities: map[string]entity.Attributes{},
		Leader: s.Lobby().Leader.Name, Portables: map[string]statePortable{},
	}
	if s.Directory() != nil {
		line.Directory = "down"
	}
	text := []string{fmt.Sprintf("at %g, %g in %s; host %q; %s; directory %s; links %d; unsaved %d",
		line.X, line.Y, line.Zone, line.Host, line.Standing, line.Directory, line.Links, line.Unsaved)}
	for o := range s.Players() {
		seen := statePlayer{o.Name, o.ID, millimetres(o.Pos.X), millimetres(o.Pos.Y), o.Zone, cmp.Or(paths[o.ID], stats.Direct)}
		line.Players = append(line.Players, seen)
		text = append(text, fmt.Sprintf("  %q at %g, %g in %s (%s)", seen.Name, seen.X, seen.Y, seen.Zone, seen.Path))
	}
	for e := range s.Entities() {
		attributes := entity.Attributes(maps.Collect(e.All()))
		line.Entities[e.ID] = attributes
		row := "  " + e.ID
		for _, name := range slices.Sorted(maps.Keys(attributes)) {
			row += fmt.Sprintf(" %s=%v", name, attributes[name])
		}
		if e.Portable {
			seen := statePortable{X: millimetres(e.Pos.X), Y: millimetres(e.Pos.Y), Zone: e.Zone, Holder: e.Holder.Name}
			line.Portables[e.ID] = seen
			row += fmt.Sprintf(" at %g, %g in %s; holder %q", seen.X, seen.Y, seen.Zone, seen.Holder)
		}
		text = append(text, row)
	}
	printLine(p, line, strings.Join(text, "\n"))
}
