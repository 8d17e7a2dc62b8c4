package firebase

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/zonemesh/zonemesh/internal/directory"
	"github.com/zonemesh/zonemesh/internal/signaling"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

const (
	// gather is how long a letter waits for others to the same instance. An
	// offer's candidates follow it within that, and so cost no write of their own.
	gather = 20 * time.Millisecond
	// maxBatch keeps a batch within a document. Letters beyond it are lost.
	maxBatch  = 900 << 10
	sendLimit = 5 * time.Second
	// routeLife is how long a peer's whereabouts are trusted without fresh word.
	routeLife = 30 * time.Second
)

// post carries letters between instances, each of which has an inbox.
type post struct {
	routes   map[peerKey]route
	outboxes map[string]*outbox // those with a sender running
	sent     uint64
}

func newPost() post { return post{routes: map[peerKey]route{}, outboxes: map[string]*outbox{}} }

type peerKey struct {
	directory.Key
	peer peer.ID
}

// route is where a peer is. The instance is "" if it is known to be nowhere.
type route struct {
	instance string
	conn     uint64
	learned  time.Time
}

type outbox struct {
	letters []json.RawMessage
	bytes   int
}

// letter is a relay from a seat, a request to probe that seat, or else word that the seat supersedes another.
// An instance of the first release takes a probe for the last, and ignores it, since no seat supersedes itself.
type letter struct {
	From  directory.Seat   `json:"from"`
	Relay *signaling.Relay `json:"relay,omitempty"`
	Probe bool             `json:"probe,omitempty"`
}

type batchDoc struct {
	From    string    `firestore:"from"`
	Letters []byte    `firestore:"letters"`
	Expires time.Time `firestore:"expires"`
}

func (b *Backend) learn(s directory.Seat, instance string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if k := (peerKey{s.Key, s.Peer}); s.Conn >= b.routes[k].conn {
		b.routes[k] = route{instance, s.Conn, time.Now()}
	}
}

// Forward is for the Handler.
func (b *Backend) Forward(ctx context.Context, from directory.Seat, r *signaling.Relay) {
	b.mu.Lock()
	to, known := b.routes[peerKey{from.Key, r.To}]
	b.mu.Unlock()
	if !known || to.instance == "" && time.Since(to.learned) > time.Second {
		stored, err := b.readPlace(ctx, from.Key, r.To)
		if err != nil {
			return
		}
		place := stored.place
		to.instance = place.Instance
		b.learn(directory.Seat{Key: from.Key, Peer: r.To, Conn: place.Conn}, place.Instance)
	}
	b.mail(to.instance, letter{From: from, Relay: r})
}

// Supersede is for the Handler.
func (b *Backend) Supersede(instance string, by directory.Seat) { b.mail(instance, letter{From: by}) }

func (b lobbies) Probe(instance string, s directory.Seat) {
	b.mail(instance, letter{From: s, Probe: true})
}

func (b *Backend) mail(instance string, l letter) {
	encoded, err := json.Marshal(l)
	if err != nil || instance == "" || instance == b.self() || !b.alive(instance) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	out := b.outboxes[instance]
	if out == nil {
		out = &outbox{}
		b.outboxes[instance] = out
		b.running.Go(func() { b.send(instance, out) })
	}
	if out.bytes+len(encoded) < maxBatch {
		out.letters, out.bytes = append(out.letters, encoded), out.bytes+len(encoded)+1
	}
}

// send writes one batch at a time, so that they arrive in order, until none is left.
func (b *Backend) send(instance string, out *outbox) {
	for pause(b.ctx, gather) {
		b.mu.Lock()
		letters, self := out.letters, b.instance
		*out = (outbox{})
		if len(letters) == 0 {
			delete(b.outboxes, instance)
			b.mu.Unlock()
			return
		}
		b.sent++
		name := fmt.Sprintf("%s-%012d", self, b.sent)
		b.mu.Unlock()

		encoded, _ := json.Marshal(letters) // each is JSON already
		ctx, cancel := context.WithTimeout(b.ctx, sendLimit)
		b.usage.writes.Add(1)
		_, err := b.db.Collection(instances).Doc(instance).Collection(inbox).Doc(name).Set(ctx, batchDoc{self, encoded, time.Now().Add(keep)})
		cancel()
		if err != nil && b.ctx.Err() == nil {
			b.log.Warn("relays to another instance may be lost", "count", len(letters), "error", err)
		}
	}
}

// readInbox may deliver a batch twice, when its listener starts again. Peers
// number their attempts, and ignore the repeat.
func (b *Backend) readInbox() {
	mine := func(db *firestore.Client) firestore.Query {
		return db.Collection(instances).Doc(b.self()).Collection(inbox).Query
	}
	b.listen(b.ctx, b.queryListener(mine, func(s *firestore.QuerySnapshot) {
		for _, change := range s.Changes {
			if change.Kind == firestore.DocumentAdded {
				b.open(change.Doc)
			}
		}
	}))
}

func (b *Backend) open(doc *firestore.DocumentSnapshot) {
	var batch batchDoc
	var letters []letter
	if doc.DataTo(&batch) != nil || json.Unmarshal(batch.Letters, &letters) != nil {
		b.log.Warn("an unreadable document is in the inbox", "id", doc.Ref.ID)
		letters = nil
	}
	for _, l := range letters {
		if l.Probe {
			b.sink.Probe(l.From)
			continue
		}
		b.learn(l.From, batch.From)
		if l.Relay != nil {
			b.sink.Deliver(l.From.Key, l.Relay)
		} else {
			b.sink.Supersede(l.From)
		}
	}
	b.running.Go(func() {
		ctx, cancel := context.WithTimeout(b.ctx, sendLimit)
		defer cancel()
		_ = b.delete(ctx, doc.Ref) // or else it goes with the instance
	})
}
