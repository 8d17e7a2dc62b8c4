package entity

import "time"

// Limits. A handler that would pass one has its input refused, with a reason
// that names it.
const (
	MaxAttributes  = 32       // of a class
	MaxValue       = 1024     // bytes of one text or bytes value
	MaxData        = 8 << 10  // bytes of one list, map or struct, encoded
	MaxArg         = 1024     // bytes of an input's argument
	MaxConnections = 64       // of an entity
	MaxPending     = 128      // outputs and timers waiting in a record
	MaxReceipts    = 512      // senders and outputs that a record remembers
	MaxOutputs     = 384      // of those, outputs or streams of them; the rest is kept for peers
	MaxTied        = 128      // peers tied to an entity
	MaxSpawns      = 32       // entities that one input makes
	MaxGroup       = 8        // entities that one input changes
	MaxTransfers   = 8        // that one input makes
	MaxReply       = 256      // bytes of a handler's reply
	MaxRecord      = 32 << 10 // bytes of a record, as [Record.Size] counts them
	MaxDepth       = 16       // outputs in a chain
)

const (
	// InputLife is how long an input or a due output is retried.
	InputLife = 10 * time.Second
	// ReceiptLife is how long a record remembers an input. It outlasts
	// InputLife by more than any error in room time.
	ReceiptLife = 30 * time.Second
	// MaxDelay limits the delay of an output or a timer.
	MaxDelay = 365 * 24 * time.Hour
)
