// Package effects is what a handler tells the library beyond its own record, and what
// the library tells it of a transfer. Package entity needn't export any of it.
package effects

// The names of the inputs that run a class's Receive handler. They hold a control
// character, so no peer and no handler can send them.
const (
	Arrival = "\x00arrival"
	Refund  = "\x00refund"
)

// Transfer is a parcel that a handler has sent.
type Transfer struct {
	ID                     uint64
	Source, Target, Parcel string
}

// Of is the effects of one run of a handler. Record is *entity.Record.
type Of[Record any] struct {
	// Group holds the records of the other entities that it changed.
	Group     []Record
	Transfers []Transfer
	Reply     string
}
