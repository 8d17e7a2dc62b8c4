package plazarules

import (
	"math"
	"math/rand/v2"

	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/motion"
)

// Bot is a player with a mind of its own. It strolls about its home and opens
// the doors in its way. It leaves them open, so that a person's doings stand
// out. Where players fight, it does.
type Bot struct {
	*Player
	home   motion.Vec
	random *rand.Rand
	// The ticks until it picks a goal, changes its mind in a fight, and fires.
	rest, swerve, reload int
	circling             float64
}

// BotHome returns where the nth bot lives. Every third does so in the arena.
func (l *Level) BotHome(n int) motion.Vec {
	if l.Combat != nil && n%3 == 2 {
		return l.respawn(l.World.Entity(l.Combat.Arena).Zone, n)
	}
	return l.World.Spawn(n)
}

// NewBot returns one whose choices follow from the seed.
func (l *Level) NewBot(s *mesh.Session, home motion.Vec, seed uint64) *Bot {
	random := rand.New(rand.NewPCG(seed, 0))
	return &Bot{Player: l.NewPlayer(s, home, random.IntN(Looks)), home: home, random: random}
}

func (b *Bot) spot(radius float64) motion.Vec {
	sin, cos := math.Sincos(2 * math.Pi * b.random.Float64())
	return motion.Vec{X: cos, Y: sin}.Scale(radius * math.Sqrt(b.random.Float64()))
}

// Frame is the bot's game loop.
func (b *Bot) Frame() {
	var c Controls
	if enemy, ok := b.enemy(); ok {
		c.Steer = b.fight(enemy)
	} else {
		b.stroll()
	}
	b.Player.Frame(c)
	if b.Refusal != "" {
		b.route, b.Refusal = nil, ""
	}
}

func (b *Bot) stroll() {
	const radius = 12
	if _, walking := b.Goal(); !walking {
		goal := b.home.Add(b.spot(radius))
		b.rest--
		if b.rest <= 0 && !within(b.Level.solids, goal) {
			b.rest = 30 + b.random.IntN(120)
			if b.Fighting() && b.Level.World.Locate(goal) != b.Level.World.Locate(b.home) || !b.WalkTo(goal) {
				b.rest = 10
			}
		}
	}
	if b.InTheWay != "" && len(b.onApplied) == 0 {
		b.input(b.InTheWay, "Open", "", nil)
	}
}

func (b *Bot) enemy() (nearest mesh.Player, ok bool) {
	for p := range b.Session.Players() {
		if b.Fight != nil && b.Fight.Enemy(p.ID) && (!ok || p.Pos.Dist(b.Pos) < nearest.Pos.Dist(b.Pos)) {
			nearest, ok = p, true
		}
	}
	return nearest, ok
}

// fight circles an enemy at a distance, and fires with a shaky hand.
func (b *Bot) fight(enemy mesh.Player) (steer motion.Vec) {
	const distance = 6
	way := enemy.Pos.Sub(b.Pos)
	b.reload--
	if b.reload <= 0 && way.Len() < 2*distance {
		b.reload = 30 + b.random.IntN(30)
		b.Fire(enemy.Pos.Add(enemy.Vel.Scale(way.Len() / b.Level.Combat.Weapon.Speed)).Add(b.spot(1)))
	}
	b.swerve--
	if b.swerve <= 0 {
		b.swerve, b.circling = 30+b.random.IntN(60), float64(b.random.IntN(3)-1)
	}
	steer = motion.Vec{X: -way.Y, Y: way.X}.Scale(b.circling)
	if off := way.Len() - distance; math.Abs(off) > 2 {
		steer = steer.Add(motion.Vec{X: way.X, Y: way.Y}.Scale(math.Copysign(1, off)))
	}
	return steer
}
