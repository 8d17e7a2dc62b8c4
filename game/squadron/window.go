package squadron

import (
	"context"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/inpututil"

	"github.com/zonemesh/zonemesh/game/internal/squadronrules"
	"github.com/zonemesh/zonemesh/game/internal/squadronview"
)

var keys = map[ebiten.Key]squadronrules.Command{
	ebiten.KeyUp: squadronrules.Up, ebiten.KeyRight: squadronrules.Right, ebiten.KeyDown: squadronrules.Down, ebiten.KeyLeft: squadronrules.Left,
	ebiten.KeyS: squadronrules.Stop, ebiten.KeyR: squadronrules.Reverse, ebiten.KeyW: squadronrules.Warp,
	ebiten.KeySpace: squadronrules.Shoot, ebiten.KeyF: squadronrules.Laser, ebiten.KeyZ: squadronrules.LayMine,
	ebiten.KeyX: squadronrules.LayBomb, ebiten.KeyC: squadronrules.LayCharge, ebiten.KeyV: squadronrules.Trigger,
}

// window is the ebiten.Game.
type window struct {
	ctx    context.Context
	game   *game
	player *squadronrules.Player
	view   *squadronview.View
}

func (w *window) Update() (err error) {
	if w.view == nil {
		if w.view, err = squadronview.New(w.game.level, w.player); err != nil {
			return err
		}
	}
	if w.ctx.Err() != nil || ebiten.IsKeyPressed(ebiten.KeyEscape) {
		return ebiten.Termination
	}
	for _, key := range inpututil.AppendJustPressedKeys(nil) {
		w.player.Command(keys[key])
	}
	return w.game.frame(w.ctx, w.player)
}

func (w *window) Draw(screen *ebiten.Image) {
	if w.view != nil {
		w.view.Begin(screen)
		w.view.Draw()
	}
}

func (w *window) Opened() bool { return w.view != nil }

func (w *window) Layout(width, height int) (int, int) { return width, height }
