// Package plazaview draws plaza and its menus. But for the buttons on its sheets, it only reads the session.
package plazaview

import (
	"cmp"
	"fmt"
	"image/color"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/game/internal/paint"
	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/bot"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

const (
	// zoom is pixels to a metre.
	zoom       = 32
	noticeLife = 8 * time.Second
	maxNotices = 6
	swingTime  = 0.2 // seconds for a door to open
)

// View is one player's picture, and what it remembers from frame to frame.
type View struct {
	*Art
	// Overlay shows the network. Typing, unless nil, is a line of chat being written.
	Overlay bool
	Typing  *string
	Roster  Roster
	// Preset names the conditions on the links, and Saving says that there is a store.
	Preset string
	Saving bool

	player  *plazarules.Player
	session *mesh.Session
	level   *plazarules.Level
	// isSaveAway is as of the last LobbyChanged.
	isSaveAway bool

	camera   motion.Vec
	swing    map[string]float64 // how far open each door is drawn
	figures  map[peer.ID]*figure
	notices  []notice
	firmIn   string // the zone that was last firm
	cutOffAt time.Time
	network  network
	pack     pack
}

// figure is what is remembered of a player who is in sight.
type figure struct {
	arrived, spoke, hurt time.Time
	said                 string
	health               int
	// ages is how old the newest sample was in each of the last frames.
	ages []time.Duration
}

type notice struct {
	text   string
	colour color.NRGBA
	at     time.Time
}

// New returns the view of a player's surroundings.
func New(art *Art, p *plazarules.Player) *View {
	return &View{
		Art: art, player: p, session: p.Session, level: p.Level, camera: p.Pos,
		swing: map[string]float64{}, figures: map[peer.ID]*figure{p.Session.Self().ID: {}},
	}
}

// pixel returns where a place is on the screen. Height is drawn upwards.
func (v *View) pixel(p motion.Vec) motion.Vec {
	return paint.XY(
		math.Round(p.X*zoom)-math.Round(v.camera.X*zoom-v.Size.X/2),
		math.Round((p.Y-p.Z)*zoom)-math.Round(v.camera.Y*zoom-v.Size.Y/2))
}

// Place returns the place that a pixel shows.
func (v *View) Place(x, y int) motion.Vec {
	return paint.XY(float64(x), float64(y)).Sub(v.Size.Scale(0.5)).Scale(1.0 / zoom).Add(v.camera)
}

func (v *View) notify(text string, colour color.NRGBA) {
	for _, line := range paint.Wrap(text, 70) {
		v.notices = append(v.notices[max(len(v.notices)+1-maxNotices, 0):], notice{line, colour, time.Now()})
	}
}

// Said shows a player's chat, in the log and over their head.
func (v *View) Said(who peer.Info, text string) {
	v.notify(who.Name+": "+text, paint.Paper)
	if v.figures[who.ID] != nil {
		v.figures[who.ID].said, v.figures[who.ID].spoke = text, time.Now()
	}
}

func (v *View) take(ev mesh.Event) {
	switch ev := ev.(type) {
	case mesh.PlayerJoined:
		v.figures[ev.ID] = &figure{arrived: time.Now()}
	case mesh.PlayerLeft:
		delete(v.figures, ev.ID)
		if ev.Reason != mesh.OutOfInterest {
			v.notify(fmt.Sprintf("%s is gone: %s", ev.Name, ev.Reason), paint.Dim)
		}
	case mesh.Message:
		if text, ok := bot.Heard(ev); ok {
			v.Said(ev.From, text)
		}
	case mesh.LinkFailed:
		v.notify(fmt.Sprintf("A player can't be reached: %v", ev.Err), paint.Alarm)
	case mesh.TURNRefused:
		v.notify(ev.Err.Error(), paint.Alarm)
	case mesh.StoreChanged:
		if ev.Err != nil {
			v.notify(ev.Err.Error(), paint.Alarm)
		}
	case mesh.LobbyChanged:
		isSaveAway := v.session.Lobby().SaveAway
		if isSaveAway && !v.isSaveAway {
			v.notify("The room's save has left with its owner. Packs and chests wait for it.", paint.Alarm)
		}
		v.isSaveAway = isSaveAway
	case mesh.RolledBack:
		v.notify(undone(ev.Entity, v.session.Entity(ev.Entity.ID)), paint.Alarm)
	case mesh.LeaderChanged:
		if v.session.Leads() {
			v.notify("You lead this room. Tab lists its players.", paint.Gold)
		} else {
			v.notify(cmp.Or(ev.Leader.Name, "Another player")+" leads this room.", paint.Dim)
		}
	case mesh.OrderFailed:
		v.notify(ev.Err.Error(), paint.Alarm)
	case mesh.ZoneFull:
		if ev.Zone == v.session.OwnEntity().Zone {
			v.notify("The room is too full for you to have a pack.", paint.Gold)
		} else {
			v.notify("The "+ev.Zone+" is full.", paint.Gold)
		}
	}
}

// undone says what a rollback has made of an entity.
func undone(was, is mesh.Entity) string {
	name := was.ID
	if entity.Spawned(name) {
		name = "the " + was.Class
	}
	var changes []string
	for attribute, value := range is.All() {
		if value != was.Get(attribute) {
			changes = append(changes, fmt.Sprintf("%s is %v, not %v", attribute, value, was.Get(attribute)))
		}
	}
	if !is.Exists {
		changes = []string{"it is gone"}
	}
	return fmt.Sprintf("Undone at %s: %s.", name, cmp.Or(strings.Join(changes, "; "), "the others got there first"))
}

// noteStanding times how long the player's zone has been provisional.
func (v *View) noteStanding() {
	switch zone := v.session.Zone(); {
	case v.session.Standing(zone) == mesh.Firm:
		v.firmIn, v.cutOffAt = zone, time.Time{}
	case v.cutOffAt.IsZero():
		v.cutOffAt = time.Now()
	}
}

// isCutOff leaves out the moment that a change of host takes, and the time that
// a zone may take to turn firm once it is entered.
func (v *View) isCutOff() bool {
	allowance := time.Second
	if v.firmIn != v.session.Zone() {
		allowance = 10 * time.Second
	}
	return !v.cutOffAt.IsZero() && time.Since(v.cutOffAt) > allowance
}

// Update takes a frame's events and advances the animations.
func (v *View) Update(events []mesh.Event) {
	for _, ev := range events {
		v.take(ev)
	}
	v.noteStanding()
	v.watchTrades()
	if p := v.player; p.Refusal != "" {
		v.notify(p.Refusal, paint.Gold)
		p.Refusal = ""
	}
	v.notices = slices.DeleteFunc(v.notices, func(n notice) bool { return time.Since(n.at) > noticeLife })
	if way := v.player.Ground().Sub(v.camera); way.Len() > 30 {
		v.camera = v.player.Ground()
	} else {
		v.camera = v.camera.Add(way.Scale(0.12))
	}
	for e := range v.session.Entities() {
		step := plazarules.Tick / swingTime
		if e.Bool("open") {
			v.swing[e.ID] = min(v.swing[e.ID]+step, 1)
		} else if e.Class == "door" {
			v.swing[e.ID] = max(v.swing[e.ID]-step, 0)
		}
	}
	for id, f := range v.figures {
		if v.player.Fight == nil {
			break
		}
		fighter, _ := v.player.Fight.Fighter(id)
		if fighter.Health < f.health {
			f.hurt = time.Now()
		}
		f.health = fighter.Health
	}
	v.watchNetwork()
}

// DrawWorld draws all that is in the world.
func (v *View) DrawWorld() {
	v.Screen.Fill(paint.Ink)
	v.drawBareZones()
	v.drawLayers(false)
	things := slices.Concat(v.scenery(), v.entities(), v.people())
	slices.SortStableFunc(things, func(a, b thing) int { return int(math.Round(zoom * (a.y - b.y))) })
	for _, t := range things {
		t.draw()
	}
	v.drawLayers(true)
	v.drawShots()
}

// DrawPanels draws what is written over it.
func (v *View) DrawPanels() {
	v.drawSelections()
	v.drawCaptions()
	v.drawLabels()
	v.drawStatus()
	if v.Overlay {
		v.drawOverlay()
	}
	if v.Roster.IsOpen {
		v.drawRoster()
	}
	if v.PackIsOpen() {
		v.drawPack()
	}
	v.drawKeys()
}
