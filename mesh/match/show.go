package match

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/zonemesh/zonemesh/mesh"
)

// This file sends a host's snapshots.

// bytesPerSecond keeps snapshots within what a link lets through. Large ones go less often.
const bytesPerSecond = 90_000

func (h *Host[A, C, T]) showIfDue() error {
	if h.now/h.snapshotEvery <= h.shownAt/h.snapshotEvery {
		return nil
	}
	h.shownAt = h.now
	var first error
	for _, v := range h.viewers {
		first = cmp.Or(first, h.notify(v))
		if h.now >= v.showFrom {
			first = cmp.Or(first, h.show(v))
		}
	}
	if first != nil {
		return fmt.Errorf("match: %w", first)
	}
	return nil
}

// notify sends the notice behind a zero byte. An empty message is a viewer's request for it.
func (h *Host[A, C, T]) notify(v *viewer[A, C]) error {
	notice := h.game.Status(v.id)
	if len(notice) >= mesh.MaxMessage {
		return fmt.Errorf("the notice has %d bytes, and the limit is %d", len(notice), mesh.MaxMessage-1)
	}
	if !v.hasNotice || notice != v.notice {
		err := h.session.Send(mesh.ToPeer(v.id), h.noticeTopic, []byte("\x00"+notice))
		v.notice, v.hasNotice = notice, err == nil
	}
	return nil
}

func (h *Host[A, C, T]) show(v *viewer[A, C]) error {
	own, ownErr := h.ownItems(v)
	things, viewErr := h.view(v)
	items := slices.Concat(own, things)
	base := v.sent.find(v.acked)
	if base == nil || h.now-base.at > math.MaxUint8 {
		base = &snapshot{at: h.now}
	}
	delta := appendDelta(nil, base.items, items)
	if len(delta) > maxSnapshot {
		base = &snapshot{at: h.now}
		delta = appendDelta(nil, nil, items)
	}
	for len(delta) > maxSnapshot {
		viewErr = fmt.Errorf("a view is over the limit of %d bytes", maxSnapshot)
		items = items[:len(items)*7/8]
		delta = appendDelta(nil, nil, items)
	}
	for part := range split(h.now, byte(h.now-base.at), delta) {
		_ = h.session.SendUnreliable(mesh.ToPeer(v.id), h.snapshotTopic, part) // as good as lost, which is provided for
	}
	v.sent.add(snapshot{h.now, items}, h.ringSize())
	v.showFrom = h.now + 1 + tick(len(delta))*h.second/bytesPerSecond
	return cmp.Or(ownErr, viewErr)
}

// ownItems returns a viewer's receipt, and its avatar if it has one.
func (h *Host[A, C, T]) ownItems(v *viewer[A, C]) ([]item, error) {
	r := receipt{obeyed: v.heard, settled: h.now, echo: cmp.Or(v.echo, h.now-h.maxLead()), due: cmp.Or(v.due, h.now)}
	if len(v.waiting) > 0 {
		r.obeyed = v.waiting[0].number - 1
	}
	a := h.game.Avatar(v.id)
	if a == nil {
		return []item{{receiptID, r.encode(h.now)}}, nil
	}
	state, ago := a.settled(v.reach)
	r.settled -= tick(ago)
	items := []item{{receiptID, r.encode(h.now)}}
	data, err := encode(state, maxState)
	if err != nil {
		return items, err
	}
	return append(items, item{avatarID, data}), nil
}

// view returns what it can of the game's things, and why any are left out.
func (h *Host[A, C, T]) view(v *viewer[A, C]) (things []item, problem error) {
	for id, thing := range h.game.View(v.id) {
		if data, err := encode(thing, maxState); err != nil {
			problem = err
		} else {
			things = append(things, item{firstID + uint64(id), data})
		}
	}
	slices.SortStableFunc(things, func(a, b item) int { return cmp.Compare(a.id, b.id) })
	yielded := len(things)
	things = slices.CompactFunc(things, func(a, b item) bool { return a.id == b.id })
	switch {
	case len(things) > maxThings:
		return things[:maxThings], fmt.Errorf("a view has %d things, and the limit is %d", len(things), maxThings)
	case len(things) < yielded:
		return things, fmt.Errorf("%d things of a view have the ID of another", yielded-len(things))
	}
	return things, problem
}
