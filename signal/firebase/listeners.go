package firebase

import (
	"context"
	"errors"
	"sync"
	"time"

	"cloud.google.com/go/firestore"
	"google.golang.org/api/iterator"

	"github.com/zonemesh/zonemesh/internal/directory"
)

// Google allows 100 streams on a gRPC connection, and a call beyond that waits. A
// listener holds its stream for good, so listeners have connections of their own.
const (
	streamsPerConnection   = 90
	maxListenerConnections = 200
	maxListeners           = streamsPerConnection * maxListenerConnections
)

// pool hands out streams on connections that it opens as they are needed.
type pool struct {
	connect func() (*firestore.Client, error)
	// taken has an item for each stream in use.
	taken chan struct{}

	mu          sync.Mutex
	connections []*connection
}

type connection struct {
	*firestore.Client
	streams int
}

// take waits until a stream is free. Give it back with release.
func (p *pool) take(ctx context.Context) (*connection, error) {
	select {
	case p.taken <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.connections {
		if c.streams < streamsPerConnection {
			c.streams++
			return c, nil
		}
	}
	client, err := p.connect()
	if err != nil {
		<-p.taken
		return nil, err
	}
	c := &connection{Client: client, streams: 1}
	p.connections = append(p.connections, c)
	return c, nil
}

func (p *pool) release(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.streams--
	<-p.taken
}

func (p *pool) isExhausted() bool { return len(p.taken) == cap(p.taken) }

// close is for when every stream has been released.
func (p *pool) close() {
	for _, c := range p.connections {
		_ = c.Close() // nothing is pending
	}
}

// listener follows something on one stream until it fails.
type listener func(context.Context, *firestore.Client) error

// listen runs a listener until the context ends. One that has lost its
// connection says nothing, and backs off for up to a minute; some errors end it
// for good. So it is started again after an error, and with each new epoch.
func (b *Backend) listen(ctx context.Context, run listener) {
	for ctx.Err() == nil {
		attempt, cancel := context.WithCancel(ctx)
		b.mu.Lock()
		unhook := context.AfterFunc(b.epoch, cancel)
		b.mu.Unlock()
		err := b.withStream(attempt, run)
		if attempt.Err() == nil && !errors.Is(err, iterator.Done) {
			b.log.Warn("a Firestore listener failed", "error", err)
			pause(attempt, time.Second)
		}
		unhook()
		cancel()
	}
}

func (b *Backend) withStream(ctx context.Context, run listener) error {
	c, err := b.listeners.take(ctx)
	if err != nil {
		return err
	}
	defer b.listeners.release(c)
	return run(ctx, c.Client)
}

func (b *Backend) queryListener(query func(*firestore.Client) firestore.Query, each func(*firestore.QuerySnapshot)) listener {
	return func(ctx context.Context, db *firestore.Client) error {
		snapshots := query(db).Snapshots(ctx)
		defer snapshots.Stop()
		for {
			s, err := snapshots.Next()
			if err != nil {
				return err
			}
			b.usage.reads.Add(uint64(max(len(s.Changes), 1)))
			each(s)
		}
	}
}

func (b *Backend) roomListener(k directory.Key, each func(*firestore.DocumentSnapshot)) listener {
	return func(ctx context.Context, db *firestore.Client) error {
		snapshots := roomIn(db, k).Snapshots(ctx)
		defer snapshots.Stop()
		for {
			s, err := snapshots.Next()
			if err != nil {
				return err
			}
			b.usage.reads.Add(1)
			each(s)
		}
	}
}
