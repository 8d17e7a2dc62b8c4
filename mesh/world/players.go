package world

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/zone"
)

// Players returns those of the spec, with the default filled in.
func (w *World) Players() Players { return w.players }

// IsPlayerZone reports whether a zone is one of those that hold the players' own entities.
func (w *World) IsPlayerZone(z zone.Index) bool {
	return z >= w.firstPlayerZone && int(z) < len(w.zones)
}

func (w *World) playerEntity(id string) *entity.Def {
	z := w.firstPlayerZone + zone.Index(crc32.ChecksumIEEE([]byte(id))%uint32(w.players.Zones))
	return &entity.Def{ID: id, Class: w.classes[w.players.Class], Zone: w.zones[z].Name}
}

func (b *builder) addPlayers(p Players) {
	w := b.w
	w.firstPlayerZone = zone.Index(len(w.zones))
	if p == (Players{}) {
		return
	}
	p.Zones = cmp.Or(p.Zones, 1)
	if err := b.checkPlayers(p); err != nil {
		b.note("players' class", p.Class, err)
		return
	}
	w.players = p
	for i := range p.Zones {
		name := fmt.Sprintf("%splayers-%d", entity.SpawnPrefix, i)
		if _, isTaken := w.zoneIndex[name]; isTaken {
			b.note("zone", name, errors.New("the name is kept for the players' own entities"))
		}
		w.zoneIndex[name] = zone.Index(len(w.zones))
		w.zones = append(w.zones, Zone{Name: name, Rate: 10, Capacity: 96})
	}
}

func (b *builder) checkPlayers(p Players) error {
	switch class := b.w.classes[p.Class]; {
	case class == nil:
		return errors.New("the world has no such class")
	case !class.Confirmed:
		return errors.New("it must be Confirmed")
	case class.Portable:
		return errors.New("it can't be Portable")
	case p.Zones < 1 || p.Zones > MaxPlayerZones:
		return fmt.Errorf("it is spread over %d zones; that must be from 1 to %d", p.Zones, MaxPlayerZones)
	case p.OwnStore && p.Zones > 1:
		return errors.New("entities that are in their players' own stores aren't spread over Zones")
	}
	return nil
}
