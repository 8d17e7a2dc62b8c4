package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/newest"
	"github.com/zonemesh/zonemesh/mesh/internal/filing"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/migrate"
	"github.com/zonemesh/zonemesh/mesh/internal/node"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/internal/node/wire"
)

// maxReads is how often a ledger is loaded in search of one that isn't being written.
const maxReads = 4

// storedLedger is one zone's, in a store. It is used on the store's goroutines.
type storedLedger struct {
	*migrations
	shelf shelf
	place state.LedgerPlace
	zone  string
	// born is the room's, by the ticket.
	born uint64
}

// storedLedger is called with the mutex held.
func (s *Session) storedLedger(place state.LedgerPlace) storedLedger {
	l := storedLedger{migrations: s.migrations, shelf: s.shelf(), place: place, zone: s.settings.Node.World.Zone(place.Zone).Name}
	l.born = s.node.State().Signaler.Claims.Born
	if l.world.IsPlayerZone(place.Zone) {
		l.shelf.level = ""
	}
	if place.IsPrivate {
		l.shelf = shelf{store: s.settings.PlayerStore, spellings: []string{place.Room.Name}}
	}
	return l
}

func (s *Session) readLedger(e state.ReadLedger) {
	l := s.storedLedger(e.LedgerPlace)
	s.driver.Go(storeTimeout, func(ctx context.Context) func(*node.Node) {
		snapshot, err := l.read(ctx)
		return func(n *node.Node) {
			s.reportUnconverted()
			n.LedgerRead(state.LedgerRead{Zone: e.Zone, Snapshot: snapshot, Err: err})
		}
	})
}

func (s *Session) writeLedger(e state.WriteLedger) {
	l := s.storedLedger(e.LedgerPlace)
	s.driver.Go(storeTimeout, func(ctx context.Context) func(*node.Node) {
		found, err := l.write(ctx, e.Deposit)
		return func(n *node.Node) {
			s.reportUnconverted()
			n.LedgerWritten(state.LedgerWritten{Zone: e.Zone, Found: found, Err: err})
		}
	})
}

// read returns the ledger as the store had it at one moment. A load needn't be atomic, so the records
// must add up to the head's sum. After an edit of the map they don't, and two loads must agree instead.
func (l storedLedger) read(ctx context.Context) (*ledger.Snapshot, error) {
	var last *ledger.Snapshot
	for range maxReads {
		s, addsUp, skipped, err := l.load(ctx)
		if err != nil {
			return nil, err
		}
		agreesWithLast := skipped == nil && last != nil && last.Version == s.Version
		switch {
		case addsUp || agreesWithLast:
			return l.migrate(s)
		case skipped != nil:
			return nil, skipped // to play on without a record would be to lose what it holds
		}
		last = s
	}
	return nil, errors.New("it keeps changing while it is read")
}

func (l storedLedger) load(ctx context.Context) (s *ledger.Snapshot, addsUp bool, skipped, err error) {
	q := entity.Query{Zone: l.zone, Placed: []string{ledger.OriginID}}
	for _, d := range l.world.Placed(l.place.Zone) {
		if d.Class.Confirmed {
			q.Placed = append(q.Placed, d.ID)
		}
	}
	saved, skipped := l.shelf.load(ctx, l.place.Room, q)
	if !isComplete(skipped) {
		return nil, false, nil, skipped
	}
	var head ledger.Head
	var records []*entity.Record
	isOfEarlierRoom := false
	for _, r := range saved {
		switch class := l.classOf(r); {
		case class != nil && (class.Confirmed || filing.IsPassage(r)):
			records = append(records, r)
		case r.ID == ledger.OriginID:
			isOfEarlierRoom = !ledger.IsOrigin(r, l.born)
		case r.ID == ledger.HeadID(l.zone):
			if head, err = ledger.HeadOf(r); err != nil {
				return nil, false, nil, err
			}
		}
	}
	// Records without a head were saved before their classes were Confirmed. And a save that beats what
	// this room has played without it must do so in every zone, also where it has the map's defaults.
	hasHead := head.Stored
	head.Stored = hasHead || len(records) > 0 || isOfEarlierRoom
	s = ledger.New(head, l.unfile(records))
	return s, s.Sum == head.Sum && (hasHead || skipped == nil), skipped, nil
}

// unfile returns one record for each entity. Only an edit of the world leaves a portable with more.
func (l storedLedger) unfile(stored []*entity.Record) (records []*entity.Record) {
	for _, r := range stored {
		if r = filing.Unfile(l.world, r); r != nil {
			records = append(records, r)
		}
	}
	return newest.Records(records)
}

func (l storedLedger) migrate(s *ledger.Snapshot) (*ledger.Snapshot, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	replica := state.NewReplica(l.world, l.place.Zone)
	for i, r := range s.Records {
		class := l.classOf(r)
		if class == nil {
			return nil, fmt.Errorf("entity %q: %w: it is filed as another's", r.ID, entity.ErrDamaged)
		}
		loaded, err := migrate.Load(class, r)
		if err != nil {
			return nil, fmt.Errorf("entity %q: %w", r.ID, err)
		}
		if !replica.FitLedger([]*entity.Record{loaded.Record}) {
			return nil, fmt.Errorf("entity %q: %w: its record doesn't fit its class and zone", r.ID, entity.ErrDamaged)
		}
		s.Records[i] = loaded.Record
		loaded.Record = filing.FileFromLedger(l.world, l.zone, loaded.Record).Record
		l.keep(class, loaded)
	}
	l.readLedgers[l.place.Zone] = true
	return s, nil
}

// write stores a deposit. If the store doesn't have what that replaces, it returns what the store has.
func (l storedLedger) write(ctx context.Context, m *wire.Copy) (found *ledger.Snapshot, err error) {
	if l.mustReadBefore(m) {
		found, err := l.read(ctx)
		if err != nil {
			return nil, err
		}
		if found.Stamp != m.Since.Stamp || m.Since.Stamp.Counter == 0 && found.Version != m.Since {
			return found, nil
		}
	}
	err = l.shelf.replace(ctx, l.place.Room, m.Since.Stamp, l.batch(m))
	if errors.Is(err, entity.ErrConflict) {
		return l.read(ctx)
	}
	return nil, err
}

// mustReadBefore is true while the stored records may hold more than is in play, or have no head to guard them.
func (l storedLedger) mustReadBefore(m *wire.Copy) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.readLedgers[l.place.Zone] || m.Since.Stamp.Counter == 0
}

// batch returns a deposit as it is saved, with its head first.
func (l storedLedger) batch(m *wire.Copy) []entity.Filed {
	l.mu.Lock()
	defer l.mu.Unlock()
	var records []entity.Filed
	for _, r := range m.Records {
		f := filing.FileFromLedger(l.world, l.zone, r)
		f.Record = migrate.ForStore(l.classOf(r), f.Record, l.unconverted[f.ID])
		records = append(records, f)
	}
	if m.Since.Stamp.Counter == 0 {
		records = append(records, entity.Filed{Record: ledger.Origin(l.born)}) // the store keeps the first
	}
	return slices.Insert(records, 0, entity.Filed{Record: m.Head.Record(l.zone), Zone: l.zone})
}
