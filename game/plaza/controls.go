package plaza

import (
	"strings"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/inpututil"

	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/game/internal/plazaview"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/netem"
	"github.com/zonemesh/zonemesh/motion"
)

const maxChat = 200

// readControls acts on a frame's keys and clicks, and returns those that steer.
func (w *window) readControls() plazarules.Controls {
	v, pressed := w.shown, inpututil.IsKeyJustPressed
	if v.view.Typing != nil {
		v.chat()
		return plazarules.Controls{}
	}
	if roster := &v.view.Roster; roster.IsOpen {
		v.view.UpdateRoster()
		roster.IsOpen = !pressed(ebiten.KeyTab) && !pressed(ebiten.KeyEscape)
		return plazarules.Controls{}
	}
	if v.view.PackIsOpen() {
		v.view.UpdatePack()
		if pressed(ebiten.KeyEscape) || pressed(ebiten.KeyI) || pressed(ebiten.KeyE) {
			v.view.ClosePack()
		}
		return plazarules.Controls{}
	}
	switch {
	case pressed(ebiten.KeyI):
		v.view.OpenPack()
	case pressed(ebiten.KeyT):
		v.view.OpenTrade()
	case pressed(ebiten.KeyTab):
		v.view.Roster.IsOpen = true
	case pressed(ebiten.KeyEscape):
		w.inMenu = true
	case pressed(ebiten.KeyEnter):
		v.view.Typing = new("")
	case pressed(ebiten.KeyN):
		v.view.Overlay = !v.view.Overlay
	case pressed(ebiten.KeyE):
		v.Use()
	case pressed(ebiten.KeyQ):
		v.Drop()
	case pressed(ebiten.KeyF):
		v.Throw()
	}
	for i, name := range append(netem.Presets(), "") {
		if v.view.Overlay && pressed(ebiten.KeyDigit1+ebiten.Key(i)) {
			w.options.Network, _ = netem.Preset(name) // no name is no conditions
			w.options.Preset, v.view.Preset = name, name
			_ = v.Session.SetNetwork(w.options.Network) // a preset is valid
		}
	}
	switch at, clicked := v.view.Place(ebiten.CursorPosition()), inpututil.IsMouseButtonJustPressed; {
	case v.Fighting() && (ebiten.IsMouseButtonPressed(ebiten.MouseButtonLeft) || clicked(ebiten.MouseButtonLeft)):
		v.Fire(at)
	case clicked(ebiten.MouseButtonLeft) && !v.WalkTo(at):
		v.Refusal = "no path leads there"
	case clicked(ebiten.MouseButtonRight):
		v.Point(at)
	}
	held := func(a, b ebiten.Key) float64 {
		if ebiten.IsKeyPressed(a) || ebiten.IsKeyPressed(b) {
			return 1
		}
		return 0
	}
	return plazarules.Controls{
		Steer: motion.Vec{
			X: held(ebiten.KeyD, ebiten.KeyArrowRight) - held(ebiten.KeyA, ebiten.KeyArrowLeft),
			Y: held(ebiten.KeyS, ebiten.KeyArrowDown) - held(ebiten.KeyW, ebiten.KeyArrowUp),
		},
		Jump: pressed(ebiten.KeySpace), Crouch: held(ebiten.KeyC, ebiten.KeyShift) > 0,
	}
}

func (v *visit) chat() {
	plazaview.Type(v.view.Typing, maxChat)
	text, sent := strings.TrimSpace(*v.view.Typing), inpututil.IsKeyJustPressed(ebiten.KeyEnter)
	if sent || inpututil.IsKeyJustPressed(ebiten.KeyEscape) {
		v.view.Typing = nil
	}
	if !sent || text == "" {
		return
	}
	if err := bot.Say(v.Session, text); err != nil {
		v.Refusal = err.Error()
	} else {
		v.view.Said(v.Session.Self(), text)
	}
}
