package match

// memory is how many ticks of its past an avatar keeps. That is a second at the highest rate.
const memory = 128

// Avatar is what a player steers, as the host has it, with enough of its past to backdate a command.
// What must never be undone, such as health, belongs outside its state.
type Avatar[A State, C comparable] struct {
	step        func(A, C) A
	isHeld      bool
	maxBackdate int

	past [memory]frame[A, C]
	// It has been stepped up to tick now, and the next Advance starts from tick redo. Tick
	// current is the one just stepped, which within an Advance may be earlier than now.
	now, redo, current int
	// fixed is the last tick that no command can change any more.
	fixed int

	lag, viewLag int
}

type frame[A State, C comparable] struct {
	// state is as the tick left it.
	state   A
	command C
	// isOrdered says that the command is for this very tick, and isSet that the game has replaced the state.
	isOrdered, isSet bool
}

// NewAvatar returns one that starts now, and so has no past.
func (r Rules[A, C, T]) NewAvatar(state A) *Avatar[A, C] {
	a := &Avatar[A, C]{step: r.Step, isHeld: r.RepeatCommand, maxBackdate: r.timing().maxBackdate, redo: 1}
	a.past[0].state = state
	return a
}

func (a *Avatar[A, C]) frame(tick int) *frame[A, C] { return &a.past[tick%memory] }

// State returns it as of the last tick that was stepped.
func (a *Avatar[A, C]) State() A { return a.frame(a.current).state }

// Past returns it as it was some ticks before that, or as long ago as is known.
func (a *Avatar[A, C]) Past(ago int) A {
	return a.frame(max(a.current-max(ago, 0), a.now-memory+2, 0)).state
}

// Set replaces the state, for a respawn or a knock that Step can't know of. No later command reaches back past it.
func (a *Avatar[A, C]) Set(state A) {
	f := a.frame(a.current)
	f.state, f.isSet = state, true
	a.fixed = max(a.fixed, a.current)
}

// Lag returns how many ticks its player's commands are being backdated.
// A game whose own units must look like the player's backdates their commands as much.
func (a *Avatar[A, C]) Lag() int { return a.lag }

// ViewLag returns how many ticks behind a command its player was shown everything else. To judge
// a shot as it was aimed, look at the targets that much further in the [Avatar.Past], once they have advanced.
// The player reports it, and the host holds it to the round trip that it measures, and to half a second.
func (a *Avatar[A, C]) ViewLag() int { return a.viewLag }

// Command applies one as of some ticks before the next, within the rules' MaxBackdate. The host
// calls it for players. Each command takes a tick of its own, after the last one's, so that none is
// ever undone. Command reports false if no tick is free until after an Advance.
func (a *Avatar[A, C]) Command(command C, ago int) bool {
	next := a.now + 1
	at := max(next-min(max(ago, 0), a.maxBackdate), a.fixed+1)
	if at > next {
		return false
	}
	f := a.frame(at)
	f.command, f.isOrdered = command, true
	a.fixed, a.redo = at, min(a.redo, at)
	return true
}

// Advance steps one more tick, and before that again those which a command has changed.
//
// It calls stepped after each, unless that is nil. There the game can act on the command, and look for collisions
// with things as they were so many ticks ago. A repeated command can so be seen twice for one tick,
// so keep a weapon's reload outside the state.
func (a *Avatar[A, C]) Advance(stepped func(state A, command C, ago int)) {
	a.now++
	*a.frame(a.now + 1) = frame[A, C]{}
	for ; a.redo <= a.now; a.redo++ {
		before, f := a.frame(a.redo-1), a.frame(a.redo)
		if a.isHeld && !f.isOrdered {
			f.command = before.command
		}
		if !f.isSet {
			f.state = a.step(before.state, f.command)
		}
		a.current = a.redo
		if stepped != nil {
			stepped(f.state, f.command, a.now-a.redo)
		}
	}
}

// settled returns the latest state that no command within a reach can still change.
func (a *Avatar[A, C]) settled(reach int) (state A, ago int) {
	at := min(max(a.fixed, a.now-reach), a.now)
	return a.frame(at).state, a.now - at
}
