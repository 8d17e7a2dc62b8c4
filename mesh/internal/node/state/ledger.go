package state

import (
	"fmt"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/stats"
	"github.com/zonemesh/zonemesh/mesh/world"
	"github.com/zonemesh/zonemesh/zone"
)

// A replica shows its ledger's tip among its other records, so handlers and the game read both
// alike. Those records are in no digest, and travel only in the ledger's own messages.

// HasLedgers reports whether a world has a Confirmed class or a portable. Then each zone has a ledger, since an
// edit of the map can leave one with spawned entities, or with parcels to judge, and nothing placed.
func HasLedgers(w *world.World) bool {
	for class := range w.Classes() {
		if class.Confirmed {
			return true
		}
	}
	return w.HasPortables()
}

// IsLedgerIdle reports whether the zone's ledger is empty, and nothing in the zone could add to it.
func (p *Replica) IsLedgerIdle() bool {
	return !p.hasConfirmed && p.Ledger.Tip().Version == ledger.Version{}
}

func hasConfirmed(w *world.World, z zone.Index) bool {
	return w.IsPlayerZone(z) || w.HasPortables() || slices.ContainsFunc(w.Placed(z), func(d *entity.Def) bool { return d.Class.Confirmed })
}

// IsInLedger reports whether a record is of a Confirmed entity of the zone.
func (p *Replica) IsInLedger(r *entity.Record) bool {
	if p.Ledger == nil {
		return false
	}
	d := p.Define(r)
	return d != nil && d.Class.Confirmed
}

// FitLedger reports whether a host could have written some records to the zone's ledger.
func (p *Replica) FitLedger(records []*entity.Record) bool {
	isUnfit := func(r *entity.Record) bool {
		d := p.Define(r)
		if p.Ledger == nil || d == nil {
			return true
		}
		isPassage := r.Portable.Hops() > 0
		belongsInLedger := d.Class.Confirmed || isPassage
		return !belongsInLedger || d.Check(r) != nil || r.Stamp.Counter > ledger.MaxCounter
	}
	return !slices.ContainsFunc(records, isUnfit)
}

// LedgerVersion returns that of the confirmed snapshot, which is zero in a zone without a ledger.
func (p *Replica) LedgerVersion() ledger.Version {
	if p.Ledger == nil {
		return ledger.Version{}
	}
	return p.Ledger.Confirmed.Version
}

// HasUnsavedLedger reports whether the zone has confirmed changes that no store has.
func (p *Replica) HasUnsavedLedger() bool { return p.LedgerVersion().Change != 0 }

// OwnEntity returns the ID of the player's own, in a world that has such.
func (s *State) OwnEntity() string { return s.ownEntity }

// NotePlayer takes down which player the node's ticket names.
func (s *State) NotePlayer(player string) {
	s.Self.Player, s.ownEntity = player, entity.OfPlayer(player)
}

// OwnZone returns the zone of the player's own entity, or zone.None.
func (s *State) OwnZone() zone.Index {
	if d := s.World.Entity(s.ownEntity); d != nil {
		return s.World.Index(d.Zone)
	}
	return zone.None
}

// IsPrivate reports whether a zone holds only this node's own entity, which is in its player's own store.
// Every peer has such a zone under the same index, hosts it, and tells nobody.
func (s *State) IsPrivate(z zone.Index) bool {
	return s.World.Players().OwnStore && s.World.IsPlayerZone(z)
}

// HoldersOf returns the peers who may have an entity in a store of their own, for a parcel from a zone.
func (s *State) HoldersOf(id string, from zone.Index) (holders []peer.ID) {
	isOwnSpawn := s.IsPrivate(from) && !entity.IsOfPlayer(id)
	if isOwnSpawn || id == s.ownEntity && s.Store.HasPlayerStore {
		return []peer.ID{s.Self.ID}
	}
	for _, p := range s.Peers.Values() {
		if !p.Suspected && entity.OfPlayer(p.Player) == id {
			holders = append(holders, p.ID)
		}
	}
	return holders
}

// Room returns the name that the room is saved under.
func (s *State) Room() entity.Room {
	claims := &s.Signaler.Claims
	return entity.Room{Game: claims.Game, Name: signaling.NormalRoom(claims.Room), Owner: claims.Owner}
}

// Whereabouts names the room that a zone is in and, unless the zone is on all of them, the level.
func (s *State) Whereabouts(z zone.Index) string {
	if s.World.IsPlayerZone(z) {
		return s.Room().Name
	}
	return s.Room().Name + s.LevelName
}

// MayAddEntry reports whether this node hosts a zone, and its ledger can take another entry now.
func (z *Zone) MayAddEntry() bool {
	return z.Writing() && z.LedgerIsOpen && !z.Replica.Ledger.IsFull()
}

// Draft begins an entry of a zone's ledger.
func (s *State) Draft(z *Zone) *ledger.Draft {
	d := z.Replica.Ledger.Draft(s.Now.Room)
	if z.LedgerNeedsStore {
		d.Stored, d.Voters = true, nil
	}
	return d
}

// AddEntry ends a draft, and shows it. An error names the limit that it would pass.
func (s *State) AddEntry(z *Zone, d *ledger.Draft, applied entity.InputID) error {
	if !z.Replica.Fits(ForCommits, d.Written...) {
		s.Drop(stats.Full)
		return ErrZoneFull
	}
	base := z.Replica.Ledger.Tip()
	if err := z.Replica.Ledger.Add(d, s.Self.ID); err != nil {
		return err
	}
	s.Post(EntryAdded{Zone: z.Index, Base: base, Entry: z.Replica.Ledger.Tip(), Input: applied})
	s.ShowLedger(z)
	s.ReviewNow()
	return nil
}

// ErrZoneFull refuses a commit.
var ErrZoneFull = fmt.Errorf("the zone is at its limit of %d spawned entities or %d bytes", MaxSpawned, MaxBytes)

// ShowLedger brings a zone's replica up to its ledger's tip.
func (s *State) ShowLedger(z *Zone) {
	p := z.Replica
	was, tip := p.shown, p.Ledger.Tip()
	if was == tip {
		return
	}
	p.shown = tip
	for _, r := range was.Records {
		next := tip.Get(r.ID)
		if next == r || !p.IsInLedger(r) {
			continue
		}
		if !r.Expired(s.Now.Room) && !s.isBuiltOn(next, r) {
			s.Post(RolledBack{Entity: r.ID})
		}
		if next == nil {
			p.remove(r.ID)
		}
	}
	for _, r := range tip.Records {
		if was.Get(r.ID) != r && !r.Expired(s.Now.Room) && p.IsInLedger(r) {
			p.Put(r)
		}
	}
}

// isBuiltOn goes by the receipts that are young enough to tell. Next may be nil.
func (s *State) isBuiltOn(next, held *entity.Record) bool {
	isMissing := func(c entity.Receipt) bool {
		memory := next.Recall(c.InputID)
		return s.Now.Room-c.At < entity.ReceiptLife-entity.InputLife && memory != entity.Applied && memory != entity.Forgotten
	}
	return next != nil && next.Stamp.Compare(held.Stamp) >= 0 && !slices.ContainsFunc(held.Receipts, isMissing)
}
