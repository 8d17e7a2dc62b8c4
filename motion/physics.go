package motion

// MaxWalls limits those of a [Physics].
const MaxWalls = 1 << 16

// Physics is what a game knows of how things move. Receivers predict with it and senders allow for
// that, so a jump or a stop at a wall needs no sample of its own. It never overrules a sample.
//
// Lengths are in the game's units. It must not change once a session uses it.
type Physics struct {
	// Gravity is an acceleration, per second squared.
	Gravity Vec
	// Falling is the bits of a [State.Pose] that say that gravity applies. Zero means that it
	// applies to whatever moves along it, which is wrong on a ladder, on a slope or for a bullet.
	Falling uint8
	// Walls are where no position can be, floors included. Make each larger than it looks by
	// half a body. What runs into one slides along it.
	Walls []Box
}

// Box is the space between two corners. One that has no height stands for every Z, as a flat game's does.
type Box struct{ Min, Max Vec }
