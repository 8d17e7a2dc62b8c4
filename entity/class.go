package entity

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/motion"
)

// Attributes holds values by name.
type Attributes map[string]Value

// Handler carries out one input, inside the host's Session.Update.
//
// It must read and write nothing but tx, and must not call the Session: it
// may run again, on this host or the next, if its commit is lost. Returning an
// error, or panicking, refuses the input and changes nothing; the error's text
// reaches the sender as the reason.
type Handler func(tx *Tx) error

// Class is a kind of entity. It must not change once a world uses it.
type Class struct {
	Name string
	// Attributes names every attribute, with its default and so its kind.
	Attributes Attributes
	// Inputs holds a handler for each input. Any member can send any of them;
	// a handler that cares checks [Tx.Sender] or [Tx.Source].
	Inputs map[string]Handler
	// Outputs names what the handlers may [Tx.Fire].
	Outputs []string
	// Left, if set, runs when a peer that [Tx.Tie] tied to the entity is no
	// longer a member of its zone. That peer is the sender. Only its ID is known.
	Left Handler
	// Saved has the class's entities kept by any peer that has a [Store].
	Saved bool
	// Confirmed is for things of value. A change shows at once, marked as unconfirmed, and its input's result
	// waits until it will last: until the room's store has it, or with no store, a majority of the zone.
	// Such a class is saved too. Its handlers can call [Tx.With] and [Tx.Transfer], and spawn only its like.
	Confirmed bool
	// Receive, if set, takes the parcel of a [Tx.Transfer] as its argument. No peer can send it an input.
	Receive Handler
	// Portable lets each of its entities be held, and cross from zone to zone. Such an entity is saved, with
	// its place. A world or a map can also make a single entity portable, of any class.
	Portable bool
	// Grab, if set, runs when a peer grabs a portable that nobody holds. An error refuses the grab.
	Grab Handler
	// Version is saved with each record. Raise it when a change to the class needs Migrate.
	// A save of a later version than this is left as it is.
	Version int
	// Migrate, if set, edits what an entity had saved under an earlier Version: the attributes that
	// were ever written. It must depend on nothing else, since each peer that loads the save runs it.
	// That is on the store's goroutine, and not in Update. If it fails, the save is left as it is.
	Migrate func(from int, saved Attributes) error
}

// Validate reports everything that is wrong with c.
func (c *Class) Validate() error {
	var errs []error
	name := func(what, s string) {
		if err := peer.CheckName(s); err != nil {
			errs = append(errs, fmt.Errorf("%s name %.70q %w", what, s, err))
		}
	}
	name("class", c.Name)
	if c.Version < 0 || c.Version == 0 && c.Migrate != nil {
		errs = append(errs, fmt.Errorf("has the version %d; it can't be negative, and a class with Migrate needs one above 0", c.Version))
	}
	if c.Receive != nil && !c.Confirmed {
		errs = append(errs, errors.New("has a Receive handler, which takes a class that is Confirmed"))
	}
	if len(c.Attributes) > MaxAttributes {
		errs = append(errs, fmt.Errorf("has %d attributes; the limit is %d", len(c.Attributes), MaxAttributes))
	}
	for _, a := range slices.Sorted(maps.Keys(c.Attributes)) {
		name("attribute", a)
		errs = append(errs, c.CheckAttribute(a, c.Attributes[a]))
	}
	for _, in := range slices.Sorted(maps.Keys(c.Inputs)) {
		name("input", in)
		if c.Inputs[in] == nil {
			errs = append(errs, fmt.Errorf("input %q has no handler", in))
		}
	}
	for _, out := range c.Outputs {
		name("output", out)
	}
	return errors.Join(errs...)
}

// CheckAttribute says why the named attribute can't hold v, or returns nil.
func (c *Class) CheckAttribute(name string, v Value) error {
	def, ok := c.Attributes[name]
	if !ok {
		return c.lacks("attribute", name, slices.Collect(maps.Keys(c.Attributes)))
	}
	if v.kind != def.kind {
		return fmt.Errorf("attribute %q takes %v, not %v", name, def.kind, v.kind)
	}
	if err := v.check(); err != nil {
		return fmt.Errorf("attribute %q %w", name, err)
	}
	return nil
}

// CheckInput says why the class has no such input, or returns nil.
func (c *Class) CheckInput(name string) error {
	if c.Inputs[name] == nil {
		return c.lacks("input", name, slices.Collect(maps.Keys(c.Inputs)))
	}
	return nil
}

// CheckOutput says why the class has no such output, or returns nil.
func (c *Class) CheckOutput(name string) error {
	if !slices.Contains(c.Outputs, name) {
		return c.lacks("output", name, slices.Clone(c.Outputs))
	}
	return nil
}

func (c *Class) lacks(what, name string, has []string) error {
	if len(has) == 0 {
		has = []string{"none"}
	}
	slices.Sort(has)
	return fmt.Errorf("class %s has no %s %.70q (it has %s)", c.Name, what, name, strings.Join(has, ", "))
}

// Connection wires an output of one entity to an input of another, which may
// be in any zone.
type Connection struct {
	Output string
	Target string
	Input  string
	// Arg is the input's argument. Empty passes on what the output was fired with.
	Arg   string
	Delay time.Duration
	// Times is how often the connection may fire. Zero means without end.
	Times int
}

// Def is what never changes about an entity. Treat it as read-only.
type Def struct {
	ID    string
	Class *Class
	Zone  string
	// Pos is the centre, and Size the extent, in the game's units.
	Pos, Size motion.Vec
	// Attributes overrides the class's defaults.
	Attributes  Attributes
	Connections []Connection
	// Portable says that it or its class is. Zone and Pos are then only where it began.
	Portable bool
}
