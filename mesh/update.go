package mesh

import (
	"errors"
	"log/slog"

	"github.com/fxamacker/cbor/v2"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/portable"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/saves"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
	"github.com/zonemesh/zonemesh/mesh/internal/session"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// view is the session as the game sees it from one Update to the next. Only the
// game's goroutine touches it.
type view struct {
	world *world.World
	level *signaling.Level // nil unless the world is generated
	log   *slog.Logger

	self      peer.Info
	room      string
	ownEntity string
	occupied  zone.Index
	ready     bool
	hasPlayed bool // on this level or an earlier one
	failed    bool
	outage    error

	playersView
	entitiesView
	storeView
	lobbyView

	// events is how the view has changed since Update last returned.
	events []Event
}

func newSession(core *session.Session, cfg Config) *Session {
	return &Session{core: core, cfg: cfg, view: newView(core)}
}

func newView(core *session.Session) view {
	settings := core.Settings()
	v := view{
		world:        settings.Node.World,
		level:        settings.Hello.Level,
		log:          settings.Logger,
		occupied:     zone.None,
		entitiesView: newEntitiesView(),
	}
	core.Peek(func(n *node.Node) { v.self = n.State().Self })
	return v
}

func (v *view) emit(e Event) { v.events = append(v.events, e) }

func (v *view) zoneName(z zone.Index) string { return v.world.Zone(z).Name }

// update moves the view on to a frame.
func (v *view) update(f session.Frame) {
	if f.Err != nil {
		v.updateEnded(f)
		return
	}
	st := f.Node.State()
	if isBetweenLevels := v.room != "" && !st.Signaler.Admitted; isBetweenLevels {
		v.updateOutage(st.Signaler.Outage)
		v.emitNews(f)
		return
	}
	v.self, v.room, v.ownEntity = st.Self, st.Signaler.Claims.Room, st.OwnEntity()

	// State comes before the news that it is complete, and a player's messages
	// come between their joining and their leaving.
	v.updateUnsaved(f.Node.SaveStatus())
	v.emitRollbacks(f.News)
	v.updateZones(f)
	v.updateMovers(st)
	if f.Joined && !v.ready {
		v.ready, v.hasPlayed = true, true
		v.emit(Ready{Zone: v.zoneName(st.Occupied)})
	}
	v.updateSelf(st)
	v.updateLobby(st)
	v.updatePlayers(st)
	v.updateHosts(st)
	v.updateStandings(st)
	v.emitNews(f)
	v.updateStore(f.Node.SaveStatus())
	v.emitDepartures()
}

// updateEnded leaves the view as it last was.
func (v *view) updateEnded(f session.Frame) {
	v.emitNews(f)
	removal, isRemoval := errors.AsType[*session.RemovedError](f.Err)
	switch {
	case v.failed || errors.Is(f.Err, ErrClosed):
	case isRemoval && v.hasPlayed:
		v.emit(removedBy(removal))
	default:
		v.emit(Failed{Err: f.Err})
	}
	v.failed = true
}

func (v *view) updateSelf(st *state.State) {
	if st.Occupied != v.occupied {
		v.emit(ZoneChanged{From: v.zoneName(v.occupied), To: v.zoneName(st.Occupied)})
		v.occupied = st.Occupied
	}
	v.updateOutage(st.Signaler.Outage)
}

func (v *view) updateOutage(outage error) {
	hasGivenUp := errors.Is(outage, ErrGaveUp) && !errors.Is(v.outage, ErrGaveUp)
	if (outage == nil) != (v.outage == nil) || hasGivenUp {
		v.emit(DirectoryChanged{Err: outage})
	}
	v.outage = outage
}

var statuses = [...]Status{wire.Applied: Applied, wire.Refused: Refused, wire.Unknown: Unknown}

func inputName(e state.InputEnded) string {
	if e.Input == portable.Grab {
		return "Grab"
	}
	return e.Input
}

// replyOf ignores a reply that isn't sound data, which only a changed host could send.
func replyOf(e state.InputEnded) entity.Value {
	if reply := entity.Data(cbor.RawMessage(e.Reply)); e.Reply != "" && string(reply.Bytes()) == e.Reply {
		return reply
	}
	return entity.Value{}
}

func (v *view) emitNews(f session.Frame) {
	if f.Overflowed {
		v.emit(Resync{})
	}
	for _, e := range f.News {
		switch e := e.(type) {
		case state.MessageReceived:
			v.emit(Message{From: e.From, Topic: e.Topic, Data: []byte(e.Data), Reliable: e.Reliable})
		case state.InputEnded:
			v.emit(InputResult{ID: InputID(e.Seq), Entity: e.Entity, Input: inputName(e), Status: statuses[e.Status], Reason: e.Reason, Reply: replyOf(e)})
		case state.Unconverted:
			v.emit(Unconverted{Entity: e.Entity, Attribute: e.Name, Value: e.Value})
		case state.OrderFailed:
			v.emit(OrderFailed{Err: orderError(e)})
		case state.ZoneFull:
			v.emit(ZoneFull{Zone: v.zoneName(e.Zone)})
		case state.LinkFailed:
			v.emit(LinkFailed{Peer: e.Peer, Stage: e.Stage, Err: e.Err})
		case state.TURNRefused:
			v.emit(TURNRefused{Err: e.Err})
		}
	}
}

// storeView is the store's part of a view.
type storeView struct {
	unsaved               map[string]bool
	lost                  int
	version, acknowledged uint64
	storeErr              error
}

func (v *storeView) countUnsaved() int { return len(v.unsaved) + v.lost }

// updateUnsaved goes ahead of the events about entities, which show its marks.
func (v *view) updateUnsaved(status saves.Status) {
	v.lost = status.Lost
	if status.Version == v.version {
		return
	}
	v.version = status.Version
	v.unsaved = make(map[string]bool, len(status.IDs))
	for _, id := range status.IDs {
		v.unsaved[id] = true
	}
}

func (v *view) updateStore(status saves.Status) {
	if (status.Err == nil) != (v.storeErr == nil) {
		v.log.Info("the store's state has changed", "error", status.Err)
		v.emit(StoreChanged{Err: status.Err})
	}
	if status.Acknowledged != v.acknowledged {
		v.emit(Saved{Records: int(status.Acknowledged - v.acknowledged), Unsaved: v.countUnsaved()})
	}
	v.storeErr, v.acknowledged = status.Err, status.Acknowledged
}
