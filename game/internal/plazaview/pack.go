package plazaview

import (
	"cmp"
	"fmt"
	"image"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/game/internal/paint"
	"github.com/zonemesh/zonemesh/game/internal/plazarules"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// pack is the sheet that shows a player's goods: alone, beside a chest's, or in a trade.
type pack struct {
	isOpen bool
	// partner is zero unless it is a trade. HasOffered says that the offer has shown since that began.
	partner    peer.Info
	hasOffered bool
	// askedBy holds those who have an offer open to the player.
	askedBy map[peer.ID]bool
}

var packSize = image.Pt(560, 270)

const columnWidth, goodsTop, goodsRowHeight = 180, 54, 40

// column is one heap of goods on the sheet.
type column struct {
	title, note string
	goods       plazarules.Goods
	// unconfirmed says that what is shown may yet be undone.
	unconfirmed bool
	// move is what a kind's button does, if there is one.
	label string
	move  func(kind string)
}

// PackIsOpen reports whether the sheet is shown.
func (v *View) PackIsOpen() bool { return v.pack.isOpen || v.player.Chest != "" }

// OpenPack shows the sheet.
func (v *View) OpenPack() { v.pack.isOpen = v.level.HasPack() }

// OpenTrade asks the nearest player to trade, or answers one who has asked.
func (v *View) OpenTrade() {
	partner, ok := v.player.Partner()
	if !ok || !v.level.HasPack() {
		v.notify("There is nobody near enough to trade with.", paint.Gold)
		return
	}
	v.pack.isOpen, v.pack.partner, v.pack.hasOffered = true, partner.Info, false
	v.player.MakeOffer(plazarules.Offer{To: entity.OfPlayer(partner.Player)})
}

// ClosePack also withdraws from a trade.
func (v *View) ClosePack() {
	if v.isTrading() {
		v.player.MakeOffer(plazarules.Offer{})
	}
	v.pack.isOpen, v.pack.partner, v.player.Chest = false, peer.Info{}, ""
}

func (v *View) isTrading() bool { return !v.pack.partner.ID.IsZero() }

// UpdatePack takes a frame's clicks while the sheet is open.
func (v *View) UpdatePack() {
	if do := clicked(newSheet(v.Art, packSize), v.packButtons()); do != nil {
		do()
	}
}

// watchTrades tells the player who is asking, and when their own trade has been made.
func (v *View) watchTrades() {
	askedBy := map[peer.ID]bool{}
	for other := range v.session.Players() {
		askedBy[other.ID] = v.player.IsAskedBy(other)
		if askedBy[other.ID] && !v.pack.askedBy[other.ID] && !v.isTrading() {
			v.notify(other.Name+" wants to trade. Stand near, and press T.", paint.Gold)
		}
	}
	v.pack.askedBy = askedBy
	if !v.isTrading() {
		return
	}
	switch own := v.session.OwnEntity(); {
	case own.Unconfirmed:
	case plazarules.Offers.Get(own).To != "":
		v.pack.hasOffered = true
	case v.pack.hasOffered:
		v.notify("You have traded with "+v.pack.partner.Name+".", paint.Good)
		v.pack.partner = peer.Info{}
	}
}

func (v *View) columns() []column {
	own := v.session.OwnEntity()
	goods := plazarules.Holds.Get(own)
	mine := column{title: "Your pack", note: fmt.Sprintf("%d of %d", goods.Count(), plazarules.PackSize), goods: goods, unconfirmed: own.Unconfirmed}
	switch {
	case v.isTrading():
		return v.tradeColumns(own, mine)
	case v.player.Chest != "":
		chest := v.session.Entity(v.player.Chest)
		mine.label, mine.move = "Store", v.player.Stow
		return []column{mine, {title: "The chest", goods: plazarules.Holds.Get(chest), unconfirmed: chest.Unconfirmed, label: "Take", move: v.player.Loot}}
	}
	return []column{mine}
}

// offers returns both sides of the trade. The other is zero until that player has joined it.
func (v *View) offers() (mine, theirs plazarules.Offer) {
	mine = plazarules.Offers.Get(v.session.OwnEntity())
	theirs = plazarules.Offers.Get(v.session.Entity(entity.OfPlayer(v.pack.partner.Player)))
	if theirs.To != v.session.OwnEntity().ID {
		theirs = plazarules.Offer{}
	}
	return mine, theirs
}

func (v *View) tradeColumns(own mesh.Entity, kept column) []column {
	mine, theirs := v.offers()
	offerMore := func(sign int) func(string) {
		return func(kind string) {
			if gives, err := mine.Gives.Plus(sign, plazarules.Goods{kind: 1}); err == nil {
				v.player.MakeOffer(plazarules.Offer{To: entity.OfPlayer(v.pack.partner.Player), Gives: gives})
			}
		}
	}
	kept.goods, _ = kept.goods.Plus(-1, mine.Gives) // it is empty if they have gone meanwhile
	kept.label, kept.move = "Offer", offerMore(1)
	given := column{title: "You give", goods: mine.Gives, unconfirmed: own.Unconfirmed, label: "Keep", move: offerMore(-1)}
	taken := column{title: cmp.Or(v.pack.partner.Name, "The other") + " gives", goods: theirs.Gives}
	if mine.Agrees(theirs) {
		given.note = "accepted"
	}
	switch {
	case theirs.To == "":
		taken.note = "has been asked"
	case theirs.Agrees(mine):
		taken.note = "accepted"
	}
	return []column{kept, given, taken}
}

// cell returns where a kind's row is, in one of some columns.
func cell(column, columns, row int) image.Rectangle {
	left := (packSize.X-columns*columnWidth)/2 + column*columnWidth
	return image.Rect(4, 0, columnWidth-4, goodsRowHeight-4).Add(image.Pt(left, goodsTop+row*goodsRowHeight))
}

func (v *View) packButtons() (buttons []button[func()]) {
	columns := v.columns()
	for i, c := range columns {
		for row, kind := range plazarules.Kinds {
			r := cell(i, len(columns), row)
			if c.move != nil && c.goods[kind] > 0 {
				r.Min.X = r.Max.X - 62
				buttons = append(buttons, button[func()]{Rectangle: r.Inset(4), label: c.label, action: func() { c.move(kind) }})
			}
		}
	}
	if !v.isTrading() {
		return buttons
	}
	if mine, theirs := v.offers(); mine.To != "" && theirs.To != "" && !mine.Agrees(theirs) {
		accept := func() { v.player.Accept(theirs.Gives) }
		buttons = append(buttons, button[func()]{Rectangle: image.Rect(220, 202, 340, 232), label: "Accept", isDefault: true, action: accept})
	}
	return buttons
}

func (v *View) drawPack() {
	s, columns := newSheet(v.Art, packSize), v.columns()
	s.drawBack()
	for i, c := range columns {
		s.write(c.title, s.Large, cell(i, len(columns), -1).Inset(2), paint.Gold)
		for row, kind := range plazarules.Kinds {
			r, opacity := cell(i, len(columns), row), 1.0
			if c.goods[kind] == 0 {
				opacity = 0.25
			}
			s.fill(r, wellColour)
			v.icon(itemIcons[kind], s.at(r.Min.X+20, r.Min.Y+r.Dy()/2), zoom, opacity)
			r.Min.X += 44
			s.write(fmt.Sprint(c.goods[kind]), s.Large, r, paint.Faded(paint.Paper, opacity))
		}
		if c.unconfirmed {
			c.note = "confirming…"
		}
		below := cell(i, len(columns), len(plazarules.Kinds))
		below.Max.Y -= 16
		s.write(c.note, s.Small, below, paint.Dim)
	}
	drawButtons(s, v.packButtons(), s.Small)
	s.drawStatus(244, "Esc closes this.", "")
}

func (v *View) drawChest(e mesh.Entity) {
	size := paint.XY(1, 0.75)
	v.box(e.Pos, size, 0x2b2230)
	v.box(e.Pos, size.Sub(paint.XY(0.125, 0.125)), 0xa5622d)
	v.box(e.Pos.Sub(paint.XY(0, 0.0625)), paint.XY(1, 0.0625), 0x2b2230)
	v.box(e.Pos, paint.XY(0.1875, 0.25), 0xf2c14e)
}
