package budget

import (
	"time"

	"github.com/zonemesh/zonemesh/mesh/internal/node/state"
)

const (
	// The line is full when most links lose more than maxLoss, or their round trips
	// are maxQueueing above their least.
	maxLoss     = 0.05
	maxQueueing = 100 * time.Millisecond
	// cutTo is the share of what was delivered that the estimate then falls to, and
	// growth what it gains in each clean second.
	cutTo, growth = 0.85, 0.05
	// cutInterval is how long a cut takes to show in the rates.
	cutInterval = time.Second
	// draining is the fall in queueing from one verdict to the next that shows a cut to be working.
	draining = 40 * time.Millisecond
	// limitedFor is how long after a cut the line counts as the limit.
	limitedFor = 20 * time.Second
	// maxChanceLoss is more than a burst on a good radio loses of one count.
	maxChanceLoss = 0.2
	// relapseWithin is more than the estimate takes to grow back to what a thin line carries.
	relapseWithin = 10 * time.Second
)

// line estimates what the node's uplink carries.
type line struct {
	// episode is the trouble at hand, or nil.
	episode *episode
	cutAt   time.Duration
	// isProven says that sending less has helped, or that the node can't send less.
	isProven bool
	// radioLoss is the loss that sending less didn't lessen.
	radioLoss float64
	// queueing is that of the last verdict, at judgedAt.
	queueing, judgedAt time.Duration
}

// episode is a run of cuts with no clean verdict between them.
type episode struct {
	lineBefore int
	// delivered and loss are as they were at the first cut.
	delivered int
	loss      float64
	// isOfLoss says that the loss alone would have called for that cut.
	isOfLoss bool
	// mayBeChance says that it began with light loss alone, and not soon after another. A radio's burst
	// of loss ends by itself, so that cut would seem to have helped.
	mayBeChance bool
	cuts        int
	// since is what has been counted after it.
	since count
	// vain counts the verdicts at which the node was sending less than that, to no avail.
	vain int
}

func (e *episode) note(v verdict) {
	e.since.sent += v.sent
	e.since.lost += v.lost
}

func (e *episode) hasLessened(v verdict) bool { return e.isOfLoss && v.share() < e.loss/2 }

// verdict is what the panel has found.
type verdict struct {
	queueing time.Duration
	count
}

func (l *line) lossThreshold() float64 { return 1.5*l.radioLoss + maxLoss }

func (l *line) review(now, elapsed time.Duration, u *state.Upload, p *panel) {
	l.judge(now, elapsed, u, p)
	u.IsLineLimited = u.Line != 0 && now < l.cutAt+limitedFor
}

func (l *line) judge(now, elapsed time.Duration, u *state.Upload, p *panel) {
	queueing, isTimed := p.queueing(now)
	counted := p.loss(maxLoss)
	isLossy := counted.exceeds(l.lossThreshold())
	isCounted := isLossy || counted.sent >= enoughSent
	isQueueing := isTimed && queueing > maxQueueing
	isFull := isQueueing || isLossy
	isLossTolerable := counted.share() <= l.lossThreshold() || (isCounted && !isLossy)
	isClean := isTimed && !isQueueing && isLossTolerable
	v := verdict{queueing: queueing, count: counted}
	switch {
	case isFull && (u.Total() > leastLine || l.episode != nil):
		if now >= l.cutAt+cutInterval {
			l.cut(now, u, p, v)
		}
		return
	case isClean && l.episode != nil && (isCounted || !l.episode.isOfLoss):
		l.endEpisode(u, p, v)
	case l.episode == nil && (isClean || u.Total() <= leastLine):
		l.grow(elapsed, u)
	}
	if isTimed {
		l.queueing, l.judgedAt = queueing, now
	}
	if isCounted {
		l.reviewRadio(counted)
		p.restartCount()
	}
}

// endEpisode takes a clean verdict. The cuts stay if it was they that helped.
func (l *line) endEpisode(u *state.Upload, p *panel, v verdict) {
	if e := l.episode; e.isOfLoss && l.radioLoss > 0 && !e.hasLessened(v) {
		e.note(v)
		l.restore(u, p)
		return
	}
	l.isProven = l.isProven || !l.episode.mayBeChance
	l.episode = nil
}

// reviewRadio forgets a radio's loss as it lessens.
func (l *line) reviewRadio(c count) {
	if c.share() < l.radioLoss/2 {
		l.radioLoss *= 0.75
	}
}

func (l *line) grow(elapsed time.Duration, u *state.Upload) {
	u.Line += int(float64(u.Line) * growth * elapsed.Seconds())
	if u.Line > 2*max(u.Budget, u.Total()) {
		u.Line, l.isProven = 0, false
	}
}

// delivered returns how much of a rate gets through. What makes a queue grow doesn't.
func (l *line) delivered(now time.Duration, rate int, v verdict) int {
	rise := max(v.queueing-l.queueing, 0).Seconds() / max(now-l.judgedAt, cutInterval).Seconds()
	return int(float64(rate) * (1 - v.share()) / (1 + min(rise, 1)))
}

func (l *line) cut(now time.Duration, u *state.Upload, p *panel, v verdict) {
	rate := u.Total()
	delivered := l.delivered(now, rate, v)
	if l.episode == nil {
		l.episode = &episode{lineBefore: u.Line, delivered: delivered, loss: v.share(), isOfLoss: v.exceeds(l.lossThreshold())}
		isRelapse := u.Line != 0 && now < l.cutAt+relapseWithin
		l.episode.mayBeChance = v.queueing <= maxQueueing && v.share() < maxChanceLoss && !isRelapse
	} else {
		l.episode.note(v)
	}
	e := l.episode
	isDraining := v.queueing > maxQueueing && v.queueing < l.queueing-draining
	isBetter := isDraining || e.hasLessened(v)
	isGrowing := v.queueing > l.queueing+draining
	// A radio loses and a longer path delays, but it takes a full buffer to do both.
	isOverflowing := v.queueing > maxQueueing && v.exceeds(l.lossThreshold())
	hasSentLess := rate < e.delivered*9/10
	cannotSendLess := e.cuts >= 2 && !hasSentLess && v.queueing > maxQueueing
	switch {
	case e.cuts == 0:
	case isBetter || isOverflowing || cannotSendLess:
		e.vain, l.isProven = 0, true
	case (hasSentLess || e.cuts >= 4) && !isGrowing:
		e.vain++
	}
	l.queueing, l.judgedAt, l.cutAt = v.queueing, now, now
	p.forget(now)
	switch {
	case e.vain >= 2:
		l.restore(u, p)
	case !isDraining || u.Line == 0:
		e.cuts++
		if u.Line != 0 {
			delivered = min(delivered, u.Line)
		}
		u.Line = max(int(cutTo*float64(delivered)), leastLine)
	}
}

// restore undoes the cuts of trouble that isn't of the node's making: a radio's loss, or a longer path.
func (l *line) restore(u *state.Upload, p *panel) {
	u.Line = l.episode.lineBefore
	l.radioLoss = max(l.radioLoss, l.episode.since.share())
	l.episode, l.queueing = nil, 0
	l.isProven = l.isProven && u.Line != 0
	p.acceptDelay()
}
