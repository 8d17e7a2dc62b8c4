package plaza

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/game/internal/plazaview"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/signal"
)

// window is the ebiten.Game. Nothing in a frame of it waits: a new session
// joins beside the one that is shown, and an old one closes in the background.
type window struct {
	ctx     context.Context
	options Options
	level   *plazarules.Level

	opened bool
	art    *plazaview.Art
	local  *local
	menu   plazaview.Menu
	lobby  plazaview.Lobby
	finder roomFinder
	inMenu bool
	// isStranger says that the guest's key can't be kept.
	isStranger bool

	shown, joining *visit // either may be nil
	closing        sync.WaitGroup
}

// visit is one session, and its picture.
type visit struct {
	*plazarules.Player
	view   *plazaview.View
	config mesh.Config
	// enters says that the menu closes once it is ready.
	enters bool
}

// open goes online, once it is certain that there is a window.
func (w *window) open() (err error) {
	o := w.options
	w.opened, w.inMenu = true, o.Menu || o.Lobby
	w.menu = plazaview.Menu{Name: o.Name, Look: rand.IntN(plazarules.Looks)}
	w.lobby = plazaview.Lobby{Menu: &w.menu, Password: o.Password}
	if w.art, err = plazaview.NewArt(w.level); err != nil {
		return err
	}
	if w.local, err = openLocal(o.Signaler, o.Listen, signal.Config{}); err != nil {
		return err
	}
	if o.Lobby {
		// The bots, if there are any, give the list a room.
		bots := config(w.level, w.local.url, strings.ToUpper(o.Room), "")
		bots.Public, bots.Capacity = true, max(publicCapacity, 2*o.Bots)
		bots.Tags = map[string]string{plazaview.TitleTag: "the bots"}
		bots.Password, bots.Token = o.Password, o.Token
		return w.local.moveBots(w.level, bots, o.Bots)
	}
	cfg := w.config()
	cfg.Room = o.Room
	return w.join(cfg, false)
}

// config is that of the player's next session, but for its room.
func (w *window) config() mesh.Config {
	cfg := playerConfig(w.options, w.level, w.local.url, w.playerName())
	cfg.Password, cfg.RememberGuest = w.lobby.Password, !w.isStranger
	return cfg
}

// join starts a session in place of any that is still joining.
func (w *window) join(cfg mesh.Config, enters bool) error {
	s, err := mesh.Start(cfg)
	if err != nil {
		return err
	}
	w.leave(w.joining)
	p := w.level.NewPlayer(s, w.level.World.Spawn(0), w.menu.Look)
	w.joining = &visit{Player: p, view: plazaview.New(w.art, p), config: cfg, enters: enters}
	w.joining.view.Saving, w.joining.view.Preset = cfg.Store != nil, w.options.Preset
	w.menu.Status, w.menu.Trouble = "Joining…", ""
	return nil
}

func (w *window) leave(v *visit) {
	if v != nil {
		w.closing.Go(v.Session.Close)
	}
}

// close returns an error if some changes could not be saved.
func (w *window) close() error {
	w.leave(w.joining)
	w.leave(w.shown)
	w.closing.Wait()
	if w.local != nil {
		w.local.close()
	}
	if w.shown != nil && errors.Is(w.shown.Session.Err(), mesh.ErrUnsaved) {
		return w.shown.Session.Err()
	}
	return nil
}

func (w *window) Update() (err error) {
	var controls plazarules.Controls
	switch {
	case w.ctx.Err() != nil:
		return ebiten.Termination
	case !w.opened:
		err = w.open()
	case w.inMenu:
		err = w.updateMenu()
	case w.shown != nil:
		controls = w.readControls()
	}
	if v := w.shown; v != nil {
		v.Look = w.menu.Look
		events := v.Frame(controls)
		v.view.Update(events)
		w.noteRemoval(events)
	}
	if err != nil || w.joining == nil {
		return err
	}
	return w.awaitJoin()
}

func (w *window) awaitJoin() error {
	v := w.joining
	events := v.Frame(plazarules.Controls{})
	v.view.Update(events)
	for _, ev := range events {
		switch ev := ev.(type) {
		case mesh.Failed:
			return w.failed(v, ev.Err)
		case mesh.Ready:
			return w.enter(v)
		}
	}
	return nil
}

func (w *window) failed(v *visit, why error) error {
	if errors.Is(why, mesh.ErrGuestKey) {
		forgotten(w.options, why)
		w.isStranger, v.config.RememberGuest = true, false
		return w.join(v.config, v.enters)
	}
	w.leave(v)
	w.joining, w.menu.Trouble = nil, why.Error()
	if !w.inMenu && w.shown == nil {
		return fmt.Errorf("joining room %q: %w", w.options.Room, why)
	}
	return nil
}

// enter shows a session that has become ready.
func (w *window) enter(v *visit) error {
	room := v.Session.Room()
	hasMoved := w.shown == nil || w.shown.Session.Room() != room
	w.leave(w.shown)
	w.shown, w.joining = v, nil
	w.inMenu = w.inMenu && !v.enters
	w.menu.Status = "Others can join this room by the code " + room
	ebiten.SetWindowTitle("plaza: " + v.Session.Self().Name)
	if !hasMoved {
		return nil
	}
	w.options.Invite(w.local.url, room)
	bots := config(w.level, w.local.url, room, "")
	bots.Password, bots.Token = v.config.Password, w.options.Token
	return w.local.moveBots(w.level, bots, w.options.Bots)
}

func (w *window) Draw(screen *ebiten.Image) {
	if w.art == nil {
		return
	}
	w.art.Begin(screen)
	v := cmp.Or(w.shown, w.joining)
	if v != nil {
		v.view.DrawWorld()
	}
	if w.inMenu {
		w.drawMenu()
	} else if v != nil {
		v.view.DrawPanels()
	}
}

func (w *window) Opened() bool { return w.opened }

func (w *window) Layout(width, height int) (int, int) { return width, height }
