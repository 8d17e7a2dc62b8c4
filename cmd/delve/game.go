package main

import (
	"errors"
	"log"
	"time"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

// Lengths are in metres, and speeds in metres a second.
const (
	frameTime = time.Second / 60

	playerSpeed, monsterSpeed = 7, 2.5
	monsterSight              = 6
	touchRange, swordRange    = 0.8, 1.6
	stairsRange               = 1.2

	fullHealth           = 5
	swingTime, bitePause = 300 * time.Millisecond, time.Second
)

// controls is what a player does in one frame.
type controls struct {
	// heading is the way to walk, or zero.
	heading motion.Vec
	strike  bool
}

// game is one player's, without a window.
type game struct {
	session *mesh.Session
	log     *log.Logger
	// floor is nil while the party is on its way to one.
	floor *floor

	me                 motion.State
	health             int
	struckAt, bittenAt time.Time
	// leftAt is when the last floor ended, by this machine's clock.
	leftAt time.Time
}

// frame plays one. An error means that the game can't go on.
func (g *game) frame(c controls) error {
	for _, event := range g.session.Update() {
		if err := g.handle(event); err != nil {
			return err
		}
	}
	if g.floor == nil {
		return g.session.Err()
	}
	return errors.Join(g.walk(c.heading), g.touch(c.strike), g.moveMonsters(), g.descend())
}

func (g *game) handle(event mesh.Event) error {
	switch event := event.(type) {
	case mesh.LevelChanged:
		g.floor = nil
		g.leftAt = time.Now()
	case mesh.Ready:
		return g.arrive()
	case mesh.AttributeChanged:
		if event.Entity == g.session.OwnEntity().ID {
			g.log.Printf("the pack has %q", loot.Get(g.session.OwnEntity()))
		}
	case mesh.OrderFailed:
		g.log.Print(event.Err)
	}
	return nil
}

// arrive follows joining, and each change of floor.
func (g *game) arrive() error {
	f, err := newFloor(g.session.Lobby().Setup)
	if err != nil {
		return err
	}
	g.floor = f
	g.log.Printf("on floor %d of room %s, with %q", f.depth, g.session.Room(), loot.Get(g.session.OwnEntity()))
	if !g.leftAt.IsZero() {
		g.log.Printf("the stairs took %v", time.Since(g.leftAt).Round(time.Millisecond))
	}
	return g.respawn()
}

func (g *game) respawn() error {
	g.health = fullHealth
	g.me = motion.State{Pos: g.floor.entrance}
	return g.session.Teleport(g.me)
}

func (g *game) walk(heading motion.Vec) error {
	wasOnStairs := g.isOnStairs(g.me.Pos)
	g.me = g.step(g.me.Pos, heading, playerSpeed)
	if !wasOnStairs && g.isOnStairs(g.me.Pos) {
		g.log.Print("on the stairs")
	}
	return g.session.Move(g.me)
}

// step returns a body's motion after a frame of walking.
func (g *game) step(from, heading motion.Vec, speed float64) motion.State {
	if heading.Len() == 0 {
		return motion.State{Pos: from}
	}
	to := g.floor.walk(from, heading.Scale(speed*frameTime.Seconds()/heading.Len()))
	return motion.State{Pos: to, Vel: to.Sub(from).Scale(1 / frameTime.Seconds())}
}

// touch deals with the chests and monsters that are in reach.
func (g *game) touch(strike bool) error {
	now := g.session.Now()
	isSwinging := strike && now.Sub(g.struckAt) > swingTime
	if isSwinging {
		g.struckAt = now
	}
	for e := range g.session.Entities() {
		var err error
		switch distance := e.Pos.Dist(g.me.Pos); {
		case g.holdsMyShare(e) && distance < touchRange && !g.session.Pending(e.ID):
			_, err = g.session.Input(e.ID, "Open", nil)
		case e.Class == monster.Name && distance < swordRange && isSwinging:
			_, err = g.session.Input(e.ID, "Hit", nil)
		case e.Class == monster.Name && distance < touchRange && now.Sub(g.bittenAt) > bitePause:
			g.bittenAt = now
			g.health--
		}
		if err != nil {
			return err
		}
	}
	if g.health <= 0 {
		return g.respawn()
	}
	return nil
}

func (g *game) holdsMyShare(e mesh.Entity) bool {
	return e.Class == chest.Name && !hasLooted(e, g.session.Self().Player)
}

// party returns where everyone is, this player included.
func (g *game) party() []motion.Vec {
	positions := []motion.Vec{g.me.Pos}
	for p := range g.session.Players() {
		positions = append(positions, p.Pos)
	}
	return positions
}

// moveMonsters does nothing unless this peer hosts the floor. The others see them move as they see players.
func (g *game) moveMonsters() error {
	for e := range g.session.Entities() {
		if e.Class != monster.Name || !g.session.HasAuthority(e.ID) {
			continue
		}
		err := g.session.MoveEntity(e.ID, g.step(e.Pos, g.towardsPrey(e.Pos), monsterSpeed))
		if err != nil && !errors.Is(err, mesh.ErrNotHost) { // another may have taken over since Update
			return err
		}
	}
	return nil
}

// towardsPrey returns the way to the nearest player in sight, or zero.
func (g *game) towardsPrey(from motion.Vec) (heading motion.Vec) {
	nearest := float64(monsterSight)
	for _, player := range g.party() {
		if distance := player.Dist(from); distance < nearest {
			nearest = distance
			heading = player.Sub(from)
		}
	}
	if nearest < 2*bodyRadius {
		return motion.Vec{}
	}
	return heading
}

func (g *game) isOnStairs(p motion.Vec) bool { return p.Dist(g.floor.stairs) < stairsRange }

// descend has the leader take the party down, once all of it is on the stairs.
func (g *game) descend() error {
	if !g.session.Leads() {
		return nil
	}
	for _, player := range g.party() {
		if !g.isOnStairs(player) {
			return nil
		}
	}
	err := g.session.NextLevel(g.floor.below().String())
	if errors.Is(err, mesh.ErrNotLeader) { // another may have taken over since Update
		return nil
	}
	return err
}
