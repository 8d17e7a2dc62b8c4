package squadronrules

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zonemesh/zonemesh/mesh/peer"
)

// Report is how a round stands. Every viewer gets the same.
type Report struct {
	Round int
	// Teams is in the level's order.
	Teams []Standing
	// Reason is "" until the round is over. Winner is then a team, or Nobody.
	Reason Reason
	Winner int
}

// Nobody wins a draw, or a round whose referee is lost.
const Nobody = -1

// Reason is why a round ended.
type Reason string

// The reasons.
const (
	LastFlagship Reason = "last flagship"
	Forfeit      Reason = "forfeit"
	Draw         Reason = "draw"
	RefereeLost  Reason = "referee lost"
)

// Fate is what has become of a squadron.
type Fate uint8

// The fates.
const (
	Flying Fate = iota
	Forfeited
	Destroyed
)

// Standing is one team's. Its Peer is zero while it is free.
type Standing struct {
	Peer peer.ID
	Name string
	Away bool
	Fate Fate
	// By is the team that destroyed it.
	By int
	// Damage is what it has dealt, and Kills the ships that it has finished.
	Damage, Kills int
}

// Over reports whether the round is.
func (r Report) Over() bool { return r.Reason != "" }

// Verdict says who won and why, in a sentence.
func (r Report) Verdict() string {
	switch {
	case r.Reason == RefereeLost:
		return "The referee is lost, so the match is over."
	case r.Winner == Nobody && r.Reason == Forfeit:
		return "Nobody wins: the last players all left."
	case r.Winner == Nobody:
		return "It is a draw: the last flagships fell together."
	case r.Reason == Forfeit:
		return r.Teams[r.Winner].Name + " wins by forfeit."
	}
	return r.Teams[r.Winner].Name + " wins with the last flagship."
}

// Status says how a team is doing, in a few words.
func (r Report) Status(team int) string {
	switch t := r.Teams[team]; {
	case t.Peer.IsZero():
		return "free"
	case t.Fate == Destroyed:
		return "destroyed by " + r.Teams[t.By].Name
	case t.Fate == Forfeited:
		return "forfeited"
	case t.Away:
		return "away"
	}
	return "flying"
}

// Score returns a team's, in a few words.
func (t Standing) Score() string { return fmt.Sprintf("damage %d, kills %d", t.Damage, t.Kills) }

// Report returns how the round stands.
func (b *Battle) Report() Report {
	r := b.report
	r.Teams = slices.Clone(r.Teams)
	return r
}

// Status implements match.Game.
func (b *Battle) Status(peer.ID) string {
	if b.notice == "" {
		data, _ := json.Marshal(b.report) // it holds nothing that can fail
		b.notice = string(data)
	}
	return b.notice
}

// readReport accepts only one that is safe to index with and to print.
func (l *Level) readReport(notice string) (r Report, ok bool) {
	teams := len(l.Teams)
	ok = json.Unmarshal([]byte(notice), &r) == nil && len(r.Teams) == teams && r.Winner >= Nobody && r.Winner < teams
	return r, ok && !slices.ContainsFunc(r.Teams, func(t Standing) bool {
		return t.By < 0 || t.By >= teams || peer.CheckText(t.Name, peer.MaxName) != nil
	})
}
