// Package client sends messages to jmsg, straight to RabbitMQ or over HTTP to its nodes.
//
// Once Send returns without error, the message is confirmed by the broker or synced to the
// client's spool on disk, from where it is resent, also after a restart.
package client

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/spool"
	"github.com/jmsg-relay/jmsg/model"
)

// Client sends messages. It is safe for concurrent use, and one serves a whole program.
type Client struct {
	transport transport
	sender    *spool.Sender
	maxBytes  int
}

// transport is a pool of connections to the broker, or the nodes' REST API.
type transport interface {
	spool.Transport
	Stats() publish.Stats
	Close(ctx context.Context)
}

// New checks the settings and opens the spool. It connects only when there is something to send,
// and so succeeds while the broker is away.
func New(config Config) (*Client, error) {
	config.tidy()
	if err := config.check(); err != nil {
		return nil, err
	}
	transport, err := config.newTransport()
	if err != nil {
		return nil, err
	}
	sender, err := spool.NewSender(transport, config.senderOptions())
	if err != nil {
		transport.Close(context.Background()) // it has no connection yet
		return nil, err
	}
	return &Client{transport: transport, sender: sender, maxBytes: config.MaxMessageBytes}, nil
}

// Send returns once the message is confirmed or spooled. If ctx has a deadline, Send stops
// waiting for the broker early enough to spool. If ctx ends, the error matches its error too.
func (c *Client) Send(ctx context.Context, message Message) (Receipt, error) {
	m, err := c.prepare(message, time.Now())
	if err != nil {
		return Receipt{}, err
	}
	result := resultOf(m, c.sender.Send(ctx, m))
	return result.Receipt, result.Err
}

// SendJSON sends value, encoded as JSON, under a name.
func (c *Client) SendJSON(ctx context.Context, name string, value any) (Receipt, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return Receipt{}, model.Errorf(model.CodeInvalid, "encoding the body of %.60q: %v", name, err)
	}
	return c.Send(ctx, Message{Name: name, Body: body, ContentType: "application/json"})
}

// SendBatch sends up to 1,000 messages, with 8 MiB of bodies in all, in order. Each succeeds or
// fails alone, and has its result at its own index. The error wraps the first failure, if any.
func (c *Client) SendBatch(ctx context.Context, messages []Message) ([]Result, error) {
	results := make([]Result, len(messages))
	prepared, places := make([]*model.Message, 0, len(messages)), make([]int, 0, len(messages))
	now, tooLarge := time.Now(), checkBatch(messages)
	for i, message := range messages {
		var m *model.Message
		if results[i].Err = tooLarge; tooLarge == nil {
			// A later time for each keeps the history in the batch's order.
			m, results[i].Err = c.prepare(message, now.Add(time.Duration(i)*time.Microsecond))
		}
		if results[i].Err == nil {
			prepared, places = append(prepared, m), append(places, i)
		}
	}
	for i, result := range c.sender.SendBatch(ctx, prepared) {
		results[places[i]] = resultOf(prepared[i], result)
	}
	for i, result := range results {
		if result.Err != nil {
			return results, fmt.Errorf("messages[%d]: %w", i, result.Err)
		}
	}
	return results, nil
}

func checkBatch(messages []Message) error {
	size := 0
	for i := range messages {
		size += len(messages[i].Body)
	}
	if len(messages) > model.MaxBatchMessages || size > model.MaxBatchBytes {
		return model.Errorf(model.CodeTooLarge, "the batch has %d messages and %d bytes, and the limits are %d and %d",
			len(messages), size, model.MaxBatchMessages, model.MaxBatchBytes)
	}
	return nil
}

func (c *Client) prepare(message Message, now time.Time) (*model.Message, error) {
	m := message.toModel()
	if n, overHTTP := c.transport.(*nodes); overHTTP && model.Trim(m.IdempotencyKey) == "" {
		m.IdempotencyKey = n.newKey()
	}
	err := m.Prepare(now, c.maxBytes)
	if err != nil {
		c.sender.NoteRefusal(m, err)
	}
	return m, err
}

func resultOf(m *model.Message, result spool.Result) Result {
	if result.Err != nil {
		return Result{Err: result.Err}
	}
	return Result{Receipt: Receipt{ID: m.ID.String(), Spooled: result.Spooled}}
}

// Flush returns nil once the spool is empty. If ctx ends first, the error says what holds it up.
func (c *Client) Flush(ctx context.Context) error { return c.sender.Flush(ctx) }

// Close lets the sends under way finish, until ctx ends, and frees everything. What the spool
// holds stays there for the next start; call Flush first to send it now. If the disk hangs, Close
// returns an error soon after ctx ends, and the folder stays locked until the disk answers.
func (c *Client) Close(ctx context.Context) error {
	defer c.transport.Close(ctx)
	return c.sender.Close(ctx)
}
