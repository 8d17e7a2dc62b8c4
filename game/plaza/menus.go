package plaza

import (
	"cmp"
	"strings"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/zonemesh/zonemesh/game/internal/plazaview"
	"github.com/zonemesh/zonemesh/mesh"
)

// updateMenu takes a frame of the start screen, which is the lobby or the plain one.
func (w *window) updateMenu() error {
	if !w.options.Lobby {
		return w.choose(w.menu.Update(w.art))
	}
	if found, isNew := w.finder.poll(w.ctx, config(w.level, w.local.url, "", "")); isNew {
		w.lobby.Rooms, w.lobby.ListTrouble = found.rooms, ""
		if found.err != nil {
			w.lobby.ListTrouble = found.err.Error()
		}
	}
	w.lobby.CanResume = w.shown != nil
	return w.choose(w.lobby.Update(w.art))
}

func (w *window) drawMenu() {
	if w.options.Lobby {
		w.lobby.Draw(w.art)
	} else {
		w.menu.Draw(w.art)
	}
}

// playerName is the one that the next session has.
func (w *window) playerName() string { return cmp.Or(strings.TrimSpace(w.menu.Name), w.options.Name) }

func (w *window) choose(choice plazaview.Choice) error {
	cfg := w.config()
	switch choice {
	case plazaview.Nothing:
		return nil
	case plazaview.Quit:
		return ebiten.Termination
	case plazaview.Create:
		cfg.Create = true
	case plazaview.CreatePublic:
		cfg.Create, cfg.Public, cfg.Capacity = true, true, publicCapacity
		cfg.Tags = map[string]string{plazaview.TitleTag: cfg.Name}
	case plazaview.Quick:
		cfg.QuickMatch, cfg.Capacity = true, publicCapacity
		cfg.Password, cfg.Owner, cfg.MustOwn = "", "", false
	case plazaview.Join:
		if strings.TrimSpace(w.menu.Code) == "" {
			w.menu.Trouble = "Type the room's code first."
			return nil
		}
		cfg.Room, cfg.JoinOnly = w.menu.Code, true
	case plazaview.Play:
		cfg.Room = w.options.Room
		if w.shown == nil {
			break
		}
		if strings.TrimSpace(w.menu.Name) == "" || cfg.Name == w.shown.Session.Self().Name {
			w.inMenu = false
			return nil
		}
		// A name is fixed for a session, so this takes another.
		cfg.Room, cfg.Password = w.shown.Session.Room(), w.shown.config.Password
	}
	if err := w.join(cfg, true); err != nil {
		w.menu.Trouble = err.Error()
	}
	return nil
}

// noteRemoval goes back to the menu, and says why, if the leader has put the player out.
func (w *window) noteRemoval(events []mesh.Event) {
	for _, ev := range events {
		if removed, is := ev.(mesh.Removed); is {
			w.menu.Status = ""
			w.menu.Trouble = strings.TrimSpace("The leader has " + string(removed.Reason) + " you. " + removed.Message)
			w.leave(w.shown)
			w.shown, w.inMenu = nil, true
		}
	}
}
