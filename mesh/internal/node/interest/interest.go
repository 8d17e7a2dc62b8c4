// Package interest decides which zones the node is a member of: those near its
// player, those that the game watches, and those that inputs and outputs need.
package interest

import (
	"fmt"
	"slices"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/motion"
	"github.com/zonemesh/zonemesh/zone"
)

// MaxWatched limits the zones that a game watches by name. With those that are
// nearby or room-wide, it leaves a few of signaling.MaxZones for inputs to
// distant entities.
const MaxWatched = signaling.MaxZones - zone.MaxNearby - world.MaxRoomWide - 8

// Interest keeps the zone table.
type Interest struct {
	st        *state.State
	spectator bool
	area      *zone.Interest
	watched   []zone.Index

	// subscribed is every zone that the node wants to be in, full or not, in
	// rising order.
	subscribed []zone.Index
	scratch    []zone.Index
}

// New returns the interest of a node that is nowhere yet.
func New(st *state.State, spectator bool) *Interest {
	return &Interest{st: st, spectator: spectator, area: st.World.NewInterest()}
}

// Move says where the player is, in the game's units.
func (in *Interest) Move(pos motion.Vec, teleport bool) {
	if teleport {
		in.area.Jump(pos)
		in.st.ReviewNow()
	} else if in.area.Move(pos) {
		in.st.ReviewNow()
	}
}

// Watch adds a zone to those that the node is in wherever it stands, or takes it away.
func (in *Interest) Watch(z zone.Index, on bool) error {
	in.watched = slices.DeleteFunc(in.watched, func(w zone.Index) bool { return w == z })
	if on && len(in.watched) == MaxWatched {
		return fmt.Errorf("a peer can watch at most %d zones", MaxWatched)
	}
	if on {
		in.watched = append(in.watched, z)
	}
	in.st.ReviewNow()
	return nil
}

// Handle takes an event. None concerns this part.
func (*Interest) Handle(state.Event) {}

// Review enters and leaves zones.
func (in *Interest) Review() {
	in.subscribe(in.wanted())
	in.enterAndLeave()
	in.st.Location = in.location()
	in.st.Occupied = zone.None
	if in.st.Zones.Get(in.st.Location) != nil {
		in.st.Occupied = in.st.Location
	}
}

// wanted returns the zones to be in, in rising order. The next call overwrites them.
func (in *Interest) wanted() []zone.Index {
	zones := in.scratch[:0]
	zones = append(zones, in.area.Nearby()...)
	zones = append(zones, in.watched...)
	zones = slices.AppendSeq(zones, in.st.World.RoomWide())
	if own := in.st.OwnZone(); own != zone.None && in.hasOwnEntity() {
		zones = append(zones, own)
	}
	addIfRoom := func(z zone.Index) {
		if len(zones) < signaling.MaxZones && !slices.Contains(zones, z) {
			zones = append(zones, z)
		}
	}
	for _, z := range in.st.InputZones {
		addIfRoom(z)
	}
	for _, z := range in.st.EscrowZones {
		addIfRoom(z)
	}
	for _, z := range in.st.HoldingZones {
		addIfRoom(z)
	}
	for _, z := range in.st.Zones.Values() {
		if z.HasOutputsToDeliver(in.st.Now) {
			addIfRoom(z.Index)
			in.st.WakeBy(z.StayUntil, "interest: stop staying for outputs")
		}
	}
	if !in.hasOwnEntity() {
		zones = slices.DeleteFunc(zones, in.st.IsPrivate)
	}
	slices.Sort(zones)
	in.scratch = zones
	return slices.Compact(zones)
}

func (in *Interest) hasOwnEntity() bool {
	if in.st.World.Players().OwnStore {
		return in.st.Store.HasPlayerStore
	}
	return !in.spectator
}

func (in *Interest) subscribe(wanted []zone.Index) {
	for _, z := range in.subscribed {
		if !slices.Contains(wanted, z) {
			in.st.Post(state.Unsubscribe{Zone: z})
		}
	}
	for _, z := range wanted {
		if !slices.Contains(in.subscribed, z) {
			in.st.Post(state.Subscribe{Zone: z})
		}
	}
	in.subscribed = append(in.subscribed[:0], wanted...)
}

func (in *Interest) enterAndLeave() {
	st := in.st
	for _, index := range in.subscribed {
		if st.Zones.Get(index) == nil && in.belongsIn(index) {
			z := state.NewZone(st.World, index)
			if st.IsPrivate(index) {
				z.Replica.OnlyPlayer = st.OwnEntity()
			}
			st.Zones.Set(index, z)
			st.Post(state.ZoneEntered{Zone: z})
		}
	}
	for _, z := range st.Zones.Values() {
		if !in.belongsIn(z.Index) {
			st.Zones.Delete(z.Index)
			st.Post(state.ZoneLeft{Zone: z})
		}
	}
}

// belongsIn doesn't wait for the directory's answer, since there may be no
// directory. A node is a member until it is told that the zone is full.
func (in *Interest) belongsIn(z zone.Index) bool {
	return slices.Contains(in.subscribed, z) && !in.st.Listing(z).Full
}

func (in *Interest) location() zone.Index {
	if in.spectator {
		return zone.None
	}
	if z := in.area.Occupied(); z != zone.None {
		return z
	}
	return 0 // no zone has an area
}
