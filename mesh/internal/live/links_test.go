package live_test

import (
	"bytes"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/zonemesh/zonemesh/internal/bubble"
	"github.com/zonemesh/zonemesh/mesh"
	"github.com/zonemesh/zonemesh/mesh/netem"
)

func longLink(rtt time.Duration) netem.Conditions {
	return netem.Conditions{Latency: rtt / 2, Jitter: 2 * time.Millisecond}
}

func (p *player) messages(topic string) (data [][]byte) {
	for _, ev := range p.events {
		if m, ok := ev.(mesh.Message); ok && m.Topic == topic {
			data = append(data, m.Data)
		}
	}
	return data
}

// With some versions of pion a zero-retransmit channel was silently reliable,
// while its properties read right. Only dropping packets shows that.
func TestLostSamplesStayLostWhileControlArrivesInOrder(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := newLab(t)
		a, b := l.pair(mesh.Config{Network: longLink(120 * time.Millisecond)})
		a.move, b.move = turning, turning
		lossy := longLink(120 * time.Millisecond)
		lossy.Loss = 0.25
		must(t, a.SetNetwork(lossy))

		const messages = 300
		for i := range messages {
			must(t, a.Send(mesh.ToPeer(b.Self().ID), "count", []byte(strconv.Itoa(i))))
			l.run(200 * time.Millisecond)
		}
		// A retransmitted sample would have all the time it needs to arrive.
		must(t, a.SetNetwork(longLink(120*time.Millisecond)))
		a.move = standing
		l.run(10 * time.Second)

		// This counts every sample that the channel delivers, however stale.
		sent, received := a.Stats().Sent.Motion, b.Stats().Received.Motion
		if share := float64(received) / float64(sent); share < 0.6 || share > 0.87 {
			t.Errorf("%d of %d sample bytes arrived (%.2f) through 25%% loss", received, sent, share)
		}
		got := b.messages("count")
		if len(got) != messages {
			t.Fatalf("%d of %d reliable messages arrived", len(got), messages)
		}
		for i, data := range got {
			if string(data) != strconv.Itoa(i) {
				t.Fatalf("message %d is %q", i, data)
			}
		}
	})
}

func TestAcknowledgementsDoNotMultiplyOnALongLink(t *testing.T) {
	most := 17.0
	if testing.Short() {
		// The race detector's runs are short, and its scheduler can put each of
		// the ten guards in a packet of its own.
		most = 30
	}
	for _, rtt := range []time.Duration{30 * time.Millisecond, 120 * time.Millisecond, 250 * time.Millisecond} {
		t.Run(rtt.String(), func(t *testing.T) {
			bubble.Test(t, func(t *testing.T) {
				l := newLab(t)
				a, b := l.pair(mesh.Config{Network: longLink(rtt)})
				a.move, b.move = turning, turning
				check := func(when string) {
					const seconds = 20
					before, motion := [2]packets{l.routed(a), l.routed(b)}, b.Stats().Received.Motion
					l.run(seconds * time.Second)
					for i, p := range []*player{a, b} {
						if rate := float64(l.routed(p).count-before[i].count) / seconds; rate > most {
							t.Errorf("%s: %.1f datagrams a second, want at most %g", when, rate, most)
						}
					}
					if rate := float64(b.Stats().Received.Motion-motion) / 32 / seconds; rate < 9.7 || rate > 10.1 {
						t.Errorf("%s: %.1f samples a second arrive, want 10", when, rate)
					}
				}
				l.run(4 * time.Second)
				check("at first")

				must(t, a.SetNetwork(netem.Conditions{Loss: 1}))
				l.run(6 * time.Second)
				must(t, a.SetNetwork(longLink(rtt)))
				l.run(5 * time.Second)
				check("from 5 s after an outage")
				if opened := a.Stats().Opened; opened != 1 {
					t.Errorf("%d links were opened; the first should have survived", opened)
				}
			})
		})
	}
}

// This is a link behind a router's full buffer.
func TestSkipsDoNotMultiplyWhenSamplesAreLostFasterThanTheyAreSkipped(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := newLab(t)
		a, b := l.pair(mesh.Config{})
		a.move = turning
		must(t, a.SetNetwork(netem.Conditions{Latency: 400 * time.Millisecond}))
		l.run(5 * time.Second)
		count := 0
		l.dropping(func(from, _ string, size int) bool {
			const bare = 57
			if from != a.ip || size <= bare {
				return false
			}
			count++
			return count%4 == 0
		})
		l.run(15 * time.Second)
		const seconds, most = 10, 30
		before := a.Stats().Sent.Datagrams
		l.run(seconds * time.Second)
		rate := (a.Stats().Sent.Datagrams - before) / seconds
		if rate > most || !b.sees(a) {
			t.Errorf("%d datagrams a second, want at most %d; the link is up: %v", rate, most, b.sees(a))
		}
	})
}

func TestSocketCountsMatchTheRouters(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := newLab(t)
		a, _ := l.pair(mesh.Config{})
		a.move = walking
		l.run(5 * time.Second)
		synctest.Wait()
		if sent, routed := a.Stats().Sent, l.routed(a); int(sent.Wire) != routed.bytes || int(sent.Datagrams) != routed.count {
			t.Errorf("the session counts %+v, the router %+v", sent, routed)
		}
	})
}

func TestLargeMessagesAreChunkedUpToTheLimit(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := newLab(t)
		a, b := l.pair(mesh.Config{Network: netem.Cellular()})
		data := make([]byte, mesh.MaxMessage+1)
		for i := range data {
			data[i] = byte(i * 7 / 5)
		}
		to := mesh.ToPeer(b.Self().ID)
		if err := a.Send(to, "big", data); !errors.Is(err, mesh.ErrTooLarge) {
			t.Errorf("sending one byte too many: %v", err)
		}
		if err := a.SendUnreliable(to, "big", data[:mesh.MaxUnreliableMessage+1]); !errors.Is(err, mesh.ErrTooLarge) {
			t.Errorf("sending one unreliable byte too many: %v", err)
		}
		must(t, a.Send(to, "big", data[:mesh.MaxMessage]))
		l.until("the message", func() bool { return len(b.messages("big")) == 1 })
		if !bytes.Equal(b.messages("big")[0], data[:mesh.MaxMessage]) {
			t.Error("the message arrived changed")
		}
	})
}

func TestTheLargestUnreliableMessageFitsOnePacket(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := newLab(t)
		a, b := l.pair(mesh.Config{})
		topic := string(bytes.Repeat([]byte("t"), 64))
		l.run(1500 * time.Millisecond)
		synctest.Wait()
		before := l.routed(a)
		must(t, a.SendUnreliable(mesh.ToPeer(b.Self().ID), topic, make([]byte, mesh.MaxUnreliableMessage)))
		synctest.Wait()
		// The guard byte usually shares the packet, but may get out first.
		if after := l.routed(a); after.count-before.count > 2 || after.bytes-before.bytes > 1280+100 {
			t.Errorf("it took %d packets and %d bytes", after.count-before.count, after.bytes-before.bytes)
		}
		l.until("the message", func() bool { return len(b.messages(topic)) == 1 })
	})
}

func TestClosingTellsTheOthersEvenThroughLoss(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		l := newLab(t)
		a, b := l.pair(mesh.Config{Network: longLink(100 * time.Millisecond)})
		// The goodbye is lost at first, and gets through when it is sent again.
		must(t, b.SetNetwork(netem.Conditions{Loss: 1}))
		time.AfterFunc(150*time.Millisecond, func() { _ = b.SetNetwork(netem.Conditions{}) })
		a.Close()
		l.until("the departure", func() bool { return !b.sees(a) })
		for _, ev := range b.events {
			if left, ok := ev.(mesh.PlayerLeft); ok && left.Reason != mesh.Quit {
				t.Errorf("the player left because: %s", left.Reason)
			}
		}
	})
}

func TestARealLinkKeepsToTheSpeedOfItsLine(t *testing.T) {
	for name, line := range map[string][2]netem.Conditions{
		"the sender's uplink":     {{Uplink: 400_000}, {}},
		"the receiver's downlink": {{}, {Downlink: 400_000}},
	} {
		bubble.Test(t, func(t *testing.T) {
			l := newLab(t)
			a, b := l.pair(mesh.Config{})
			must(t, errors.Join(a.SetNetwork(line[0]), b.SetNetwork(line[1])))
			must(t, a.Send(mesh.ToPeer(b.Self().ID), "level", make([]byte, 100_000)))
			l.run(2 * time.Second) // what the payload alone takes
			if len(b.messages("level")) > 0 {
				t.Errorf("%s let 100 kB through in 2 s", name)
			}
			l.until("the message", func() bool { return len(b.messages("level")) == 1 })
		})
	}
}
