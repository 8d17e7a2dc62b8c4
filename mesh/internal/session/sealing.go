package session

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/internal/ledger"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/mesh/world"
)

// Players can write to a shared store. So there the referee of a signed zone seals
// each record with a secret, which outlasts its key and its room.

var errUnsealed = fmt.Errorf("%w: its zone is signed, and it wasn't saved with this SaveSecret in this room", entity.ErrDamaged)

// sealer leaves the records of unsigned zones alone, and all records if it has no secret.
type sealer struct {
	world  *world.World
	secret string
}

func (s *Session) sealer() sealer {
	if !s.settings.Node.Store.Shared {
		return sealer{}
	}
	return sealer{world: s.settings.Node.World, secret: s.settings.SaveSecret}
}

// lacksSaveSecret reports whether the session would take a player's word from its store.
func (s *Session) lacksSaveSecret() bool {
	st := s.node.State()
	return st.Self.Role == peer.Dedicated && st.Store.Shared && s.settings.SaveSecret == "" && state.HasSignedZone(st.World)
}

func (s sealer) covers(zone string, r *entity.Record) bool {
	isOrigin := r.ID == ledger.OriginID && r.Portable == nil // it is every zone's, and says nothing of an entity
	return s.secret != "" && s.world.Zone(s.world.Index(zone)).Signed && !isOrigin
}

// sealOf takes a record that has none. It returns "" for one that no store could take.
func (s sealer) sealOf(room entity.Room, zone string, r *entity.Record) string {
	saved, err := r.MarshalBinary()
	if err != nil {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(s.secret))
	mac.Write(fmt.Appendf(nil, "zonemesh save 1\n%x %x %x\n%s", room.Game, room.Name, zone, saved))
	return hex.EncodeToString(mac.Sum(nil))
}

func (s sealer) seal(room entity.Room, batch []entity.Filed) []entity.Filed {
	if s.secret == "" {
		return batch
	}
	batch = slices.Clone(batch)
	for i, f := range batch {
		zone := f.Zone
		if d := s.world.Entity(f.ID); zone == "" && d != nil {
			zone = d.Zone
		}
		if s.covers(zone, f.Record) {
			batch[i].Record = new(*f.Record)
			batch[i].Seal = s.sealOf(room, zone, f.Record)
		}
	}
	return batch
}

// load returns a zone's records without their seals. It skips those that should have one and don't.
func (s sealer) load(ctx context.Context, store entity.Store, room entity.Room, q entity.Query) (records []*entity.Record, err error) {
	found, err := store.Load(ctx, room, q)
	if !isComplete(err) {
		return nil, err
	}
	for _, stored := range found {
		r := stored
		if stored.Seal != "" {
			r = new(*stored)
			r.Seal = ""
		}
		isGenuine := !s.covers(q.Zone, r) || stored.Seal != "" && hmac.Equal([]byte(stored.Seal), []byte(s.sealOf(room, q.Zone, r)))
		if isGenuine {
			records = append(records, r)
		} else {
			err = skip(err, r.ID, errUnsealed)
		}
	}
	return records, err
}
