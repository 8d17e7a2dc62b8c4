package wire

import (
	"github.com/zonemesh/zonemesh/mesh/peer"
	"github.com/zonemesh/zonemesh/zone"
)

// Dissent names the zones in which the recipient says that it hosts, and the
// sender follows someone else. It replaces the last one.
//
//	count, count x u16 Zone
type Dissent struct{ Zones []zone.Index }

func (*Dissent) kind() kind        { return kindDissent }
func (m *Dissent) write(w *writer) { w.zones(m.Zones) }
func (m *Dissent) read(r *reader)  { m.Zones = r.zones() }

// Silence is a step in agreeing that a host has gone.
//
//	peer Host, u8 Step
type Silence struct {
	Host peer.ID
	Step SilenceStep
}

// SilenceStep is what a Silence says. Receivers ignore any other.
type SilenceStep uint8

// The steps.
const (
	Alert  SilenceStep = iota // to the heir: "I'm waiting for it, and hear nothing"
	Ask                       // from the heir: "do you hear it?"
	Agree                     // "no"
	Object                    // "yes"
)

func (*Silence) kind() kind { return kindSilence }

func (m *Silence) write(w *writer) {
	w.peer(m.Host)
	w.u8(uint8(m.Step))
}

func (m *Silence) read(r *reader) { m.Host, m.Step = r.peer(), SilenceStep(r.u8()) }

// Complaint tells a zone's members that its host can be heard, but answers none
// of the sender's inputs.
//
//	u16 Zone, peer Host
type Complaint struct {
	Zone zone.Index
	Host peer.ID
}

func (*Complaint) kind() kind { return kindComplaint }

func (m *Complaint) write(w *writer) {
	w.zone(m.Zone)
	w.peer(m.Host)
}

func (m *Complaint) read(r *reader) { m.Zone, m.Host = r.zone(), r.peer() }
