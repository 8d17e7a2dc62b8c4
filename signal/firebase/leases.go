package firebase

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/firestore"
)

// leases is which instances are alive. There is one lease for each instance,
// not for each player, and whatever an instance has written counts for only as
// long as its lease.
type leases struct {
	// instance is this one's name, which begins with the time that it was taken.
	instance string
	expires  time.Time
	// others holds the leases that hadn't ended when they were last read.
	others map[string]bool
	readAt time.Time
	// allKnowBlocks is false while an instance of the first release is alive.
	allKnowBlocks bool
	renewalFailed bool
}

type leaseDoc struct {
	Until   time.Time `firestore:"until"`
	Expires time.Time `firestore:"expires"`
	// Blocks says that the instance counts a room's blocks of places.
	Blocks bool `firestore:"blocks"`
}

func (b *Backend) self() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.instance
}

// alive goes by the last reading of the leases, so an instance that can't reach
// Firestore doesn't take the others for dead.
func (b *Backend) alive(instance string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.others[instance] || instance == b.instance {
		return true
	}
	born, _, _ := strings.Cut(instance, "-")
	ms, _ := strconv.ParseInt(born, 36, 64) // a bad name is an old one
	return time.UnixMilli(ms).Add(b.lease).After(b.readAt)
}

// renew extends the lease. If that has lapsed, others may have deleted any of
// this instance's entries, so it starts afresh under a new name.
func (b *Backend) renew(ctx context.Context) error {
	b.mu.Lock()
	name, expires := b.instance, b.expires
	b.mu.Unlock()
	now := time.Now()
	lapsed := now.After(expires)
	if lapsed {
		name = fmt.Sprintf("%s-%s", strconv.FormatInt(now.UnixMilli(), 36), rand.Text()[:6])
	} else {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, expires)
		defer cancel()
	}
	b.usage.writes.Add(1)
	if _, err := b.db.Collection(instances).Doc(name).Set(ctx, leaseDoc{Until: now.Add(b.lease), Expires: now.Add(keep), Blocks: true}); err != nil {
		return err
	}
	b.mu.Lock()
	b.instance, b.expires = name, now.Add(b.lease)
	b.mu.Unlock()
	if lapsed && b.sink != nil {
		b.log.Warn("the lease had lapsed, so all peers must reconnect", "instance", name)
		b.restartListeners()
		b.sink.Reset()
	}
	return b.readLeases(ctx)
}

func (b *Backend) restartListeners() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.endEpoch()
	b.epoch, b.endEpoch = context.WithCancel(b.ctx)
}

func (b *Backend) readLeases(ctx context.Context) error {
	now := time.Now()
	docs, err := b.query(ctx, b.db.Collection(instances).Query)
	if err != nil {
		return err
	}
	others := map[string]bool{}
	allKnowBlocks := true
	for _, doc := range docs {
		var l leaseDoc
		if doc.DataTo(&l) == nil && l.Until.After(now) {
			others[doc.Ref.ID] = true
			allKnowBlocks = allKnowBlocks && l.Blocks
		} else if b.sink != nil {
			b.running.Go(func() { b.bury(doc) })
		}
	}
	b.mu.Lock()
	b.others, b.readAt, b.allKnowBlocks = others, now, allKnowBlocks
	b.mu.Unlock()
	return nil
}

// keepLease is also the listeners' watchdog: whatever made a renewal fail has
// probably sent them into their long back-off too.
func (b *Backend) keepLease() {
	failed := false
	for wait := b.lease / 3; pause(b.ctx, wait); {
		ctx, cancel := context.WithTimeout(b.ctx, b.lease/3)
		err := b.renew(ctx)
		cancel()
		switch {
		case err != nil:
			if !failed && b.ctx.Err() == nil {
				b.log.Error("can't renew the lease in Firestore", "error", err)
			}
			wait = b.lease / 30
		case failed:
			b.log.Info("Firestore is back")
			b.restartListeners()
			fallthrough
		default:
			wait = b.lease / 3
			b.refilter()
			b.resweepRooms()
			b.dropIdleLists()
		}
		failed = err != nil
		b.mu.Lock()
		b.renewalFailed = failed
		b.mu.Unlock()
	}
}

// bury deletes what a dead instance left, and last its lease. Any instance may,
// and if it doesn't finish in one period of renewal, another goes on.
func (b *Backend) bury(lease *firestore.DocumentSnapshot) {
	ctx, cancel := context.WithTimeout(b.ctx, b.lease/3)
	defer cancel()
	for _, q := range []firestore.Query{b.db.CollectionGroup(entries).Where("instance", "==", lease.Ref.ID), lease.Ref.Collection(inbox).Query} {
		for more := true; more; {
			docs, err := b.query(ctx, q.Limit(100))
			for i := 0; err == nil && i < len(docs); i++ {
				err = b.delete(ctx, docs[i].Ref)
			}
			more = len(docs) == 100
			if err != nil {
				if ctx.Err() == nil {
					b.log.Warn("can't clear up after a dead instance; are the indexes deployed?", "error", err)
				}
				return
			}
		}
	}
	_ = b.delete(ctx, lease.Ref) // or else the next reading finds it again
}
