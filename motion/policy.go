package motion

import "time"

// Policy trades bytes against accuracy. The zero value is the default, and
// all peers of a game should use the same one.
//
// While Refresh, Horizon and NoExtrapolation are all zero, a link to a peer of
// this release or a later one is relaxed: its refresh is 250 ms, and its horizon 550.
type Policy struct {
	// Refresh is the mean gap between samples of something that moves as
	// predicted. Zero means 200 ms. Shorter costs bytes; it can't be longer
	// than Horizon, or players would freeze between samples.
	Refresh time.Duration
	// Tolerance is the prediction error, in metres, that calls for a sample
	// before the refresh. Zero means 0.12.
	Tolerance float64
	// Horizon is how far past its newest sample a subject is extrapolated
	// before it is held. Zero means 250 ms, and the most is 1 s. Longer hides
	// more loss, and carries players further through walls.
	Horizon time.Duration
	// NoExtrapolation shows only positions between two samples. That takes
	// about one Refresh more of delay.
	NoExtrapolation bool
	// Physics, if set, is used on links whose other end has some too.
	Physics *Physics
}
