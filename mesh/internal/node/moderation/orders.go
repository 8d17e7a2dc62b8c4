package moderation

import (
	"slices"
	"time"

	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
)

const (
	// MaxOrders limits those that have had no answer.
	MaxOrders = 64
	// orderTimeout is how long an order waits for one, across reconnects.
	orderTimeout = 10 * time.Second
)

// orders are those of the game's that have had no answer, oldest first.
type orders struct {
	pending []*pendingOrder
	count   uint32
}

type pendingOrder struct {
	signaling.Order
	givenAt time.Duration
	// isSent is for the present connection.
	isSent bool
}

// Order takes one that has been checked, and reports false if too many are waiting.
func (m *Moderation) Order(o signaling.Order) bool {
	if len(m.pending) == MaxOrders {
		return false
	}
	m.count++
	o.Number = m.count
	m.pending = append(m.pending, &pendingOrder{Order: o, givenAt: m.st.Now.Local})
	m.st.ReviewNow()
	return true
}

// IsAdvancing reports whether an order to change the level waits for its answer.
func (m *Moderation) IsAdvancing() bool {
	return slices.ContainsFunc(m.pending, func(p *pendingOrder) bool { return p.Verb == signaling.Advance })
}

// Unanswered returns the orders that are to be given again on the next level.
func (m *Moderation) Unanswered() []signaling.Order {
	var all []signaling.Order
	for _, p := range m.pending {
		if p.Verb != signaling.Advance {
			all = append(all, p.Order)
		}
	}
	return all
}

func (m *Moderation) resendOrders() {
	for _, o := range m.pending {
		o.isSent = false
	}
}

func (m *Moderation) reviewOrders() {
	for len(m.pending) > 0 && m.st.Reached(m.pending[0].givenAt+orderTimeout, "moderation: order timeout") {
		m.st.Post(state.OrderFailed{Order: m.pending[0].Order})
		m.pending = m.pending[1:]
	}
	if signaler := &m.st.Signaler; !signaler.Connected || !signaler.Capabilities.Has(signaling.Lobbies) {
		return
	}
	for _, o := range m.pending {
		if !o.isSent {
			o.isSent = true
			m.st.Post(state.Signal{Message: &signaling.Message{Order: &o.Order}})
		}
	}
}

func (m *Moderation) answered(outcome *signaling.Outcome) {
	i := slices.IndexFunc(m.pending, func(o *pendingOrder) bool { return o.Number == outcome.Number })
	if i < 0 {
		return
	}
	if outcome.Refusal != nil {
		m.st.Post(state.OrderFailed{Order: m.pending[i].Order, Refusal: outcome.Refusal})
	}
	m.pending = slices.Delete(m.pending, i, i+1)
}
