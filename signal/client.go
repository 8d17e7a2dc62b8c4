package signal

import (
	"context"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/zonemesh/zonemesh/internal/signaling"
)

// client is one WebSocket.
type client struct {
	conn    *websocket.Conn
	ctx     context.Context
	hangUp  context.CancelFunc
	backlog int // the limit

	mu        sync.Mutex
	queue     [][]byte
	queued    int
	isDone    bool // the queue ends with the last message
	isRemoved bool // that is for a kick or a ban
	writing   bool
	slow      bool // it was dropped for not reading
	writer    sync.WaitGroup
	silence   *time.Timer // rings when it is time for a ping
}

// send queues a message. A goroutine runs only while there is something to
// write, since most sockets are idle most of the time.
func (c *client) send(m *signaling.Message) {
	data := m.Encode()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.isDone:
	case c.queued+len(data) > c.backlog:
		c.slow = true
		c.hangUp()
	default:
		c.queue = append(c.queue, data)
		c.queued += len(data)
		c.isRemoved = m.Refusal.IsRemoval()
		c.isDone = m.Refusal != nil || m.Page != nil
		if !c.writing {
			c.writing = true
			c.writer.Go(c.write)
		}
	}
}

func (c *client) write() {
	for {
		c.mu.Lock()
		batch, isDone := c.queue, c.isDone
		c.queue, c.queued, c.writing = nil, 0, len(batch) > 0
		c.mu.Unlock()
		for _, data := range batch {
			if c.conn.Write(c.ctx, websocket.MessageText, data) != nil {
				c.hangUp()
			}
		}
		if isDone {
			c.hangUp()
		}
		if len(batch) == 0 {
			return
		}
	}
}

// read also returns the message's size.
func (c *client) read() (*signaling.Message, int, error) {
	_, data, err := c.conn.Read(c.ctx)
	if err != nil {
		return nil, 0, err
	}
	m, err := signaling.Parse(data)
	if err != nil {
		return nil, 0, signaling.Refuse(signaling.BadRequest, err.Error())
	}
	return m, len(data), nil
}
