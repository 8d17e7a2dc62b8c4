package play

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/zonemesh/zonemesh/cmd/internal/cli"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// lead carries out a command that is for the room's leader.
func (p *puppet) lead(command, rest string) error {
	s := p.session
	if leader := s.Lobby().Leader; !s.Leads() && !leader.ID.IsZero() {
		return fmt.Errorf("%w; %q does", mesh.ErrNotLeader, leader.Name)
	}
	switch command {
	case "lock":
		if rest != "on" && rest != "off" {
			return errors.New("write lock on or lock off")
		}
		return s.SetLocked(rest == "on")
	case "tag":
		return p.tag(rest)
	case "level":
		err := s.NextLevel(rest)
		p.isTravelling = err == nil
		return err
	case "unban":
		return p.unban(rest)
	}
	who, err := pick(slices.Collect(s.Roster()), rest, "in the room")
	switch {
	case err != nil:
		return err
	case command == "kick":
		return s.Kick(who, "")
	case command == "ban":
		return s.Ban(who, "")
	}
	return s.SetLeader(who)
}

func (p *puppet) tag(text string) error {
	var added cli.Tags
	if err := added.Set(text); err != nil {
		return err
	}
	all := map[string]string{}
	maps.Copy(all, p.session.Lobby().Tags)
	maps.Copy(all, p.tagged)
	maps.Copy(all, added)
	if err := p.session.SetTags(all); err != nil {
		return err
	}
	p.tagged = all
	return nil
}

func (p *puppet) unban(name string) error {
	var banned []peer.Info
	for _, ban := range p.session.Lobby().Bans {
		banned = append(banned, peer.Info{Player: ban.Player, Name: ban.Name})
	}
	who, err := pick(banned, name, "banned")
	if err != nil {
		return err
	}
	return p.session.Unban(mesh.Ban{Player: who.Player})
}

// pick returns the one player whom a name, a player's ID or a peer's ID stands for. Anyone can take any name.
func pick(people []peer.Info, name, where string) (peer.Info, error) {
	if unquoted, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		name = unquoted
	} else if name == "" {
		return peer.Info{}, errors.New("give the player's name")
	}
	if i := slices.IndexFunc(people, func(p peer.Info) bool { return p.Player == name || p.ID.String() == name }); i >= 0 {
		return people[i], nil
	}
	people = slices.DeleteFunc(people, func(p peer.Info) bool { return norm.NFC.String(p.Name) != norm.NFC.String(name) })
	var players []string
	for _, p := range people {
		if !slices.Contains(players, p.Player) {
			players = append(players, p.Player)
		}
	}
	switch len(players) {
	case 0:
		return peer.Info{}, fmt.Errorf("nobody of that name is %s", where)
	case 1:
		return people[0], nil
	}
	return peer.Info{}, fmt.Errorf("%d players have that name; give one of their IDs: %s", len(players), strings.Join(players, ", "))
}
