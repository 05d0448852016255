// Package journal keeps the recorder's batches in a queue on the broker while the database takes none, and
// writes them to the database when it is back. Writing a batch twice does no harm.
package journal

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/recorder"
	"github.com/jmsg-relay/jmsg/model"
)

// aloneAfter is how long a node goes on without the database while another node has it. Its configuration ages meanwhile.
// It outlasts the subscription of a node that has itself just lost the database.
const aloneAfter = time.Minute

// measuredWithin is how soon a new entry shows in the depth.
const measuredWithin = 2 * time.Second

// source has one reader at a time, as an ordered twin does, since an outcome must not overtake its message.
var source = model.Source{Queue: model.JournalQueue, Ordered: true}

var errAlone = errors.New("another node reaches the database, so this one leaves the messages to it")

// Broker is the part of RabbitMQ that the journal needs, beside publishing.
type Broker interface {
	DeclareQueue(ctx context.Context, source model.Source) (created bool, err error)
	Depths(ctx context.Context, sources []model.Source) ([]model.Depth, error)
	Consume(ctx context.Context, source model.Source, prefetch int, take func(model.Received)) error
}

// Options are a journal's parts.
type Options struct {
	Broker Broker
	// Publish returns after the broker's confirm.
	Publish  func(context.Context, publish.Envelope) error
	Store    recorder.Store
	Writable func() bool
	Logger   *slog.Logger
}

// Journal is one node's end of the queue, which all nodes share.
type Journal struct {
	options Options
	reader  *reader

	mu       sync.Mutex
	declared bool
	// depth is the last that the broker told, and measured says that it told it the last time that it was asked.
	depth    model.Depth
	measured bool
	// appendedAt is when this node last added an entry, and writableAt when it last had the database.
	appendedAt, writableAt time.Time
	// filledAt is when the queue last had entries that no node had taken.
	filledAt time.Time
	alone    bool
}

// New returns a journal, which is written to the store while Run runs and Check is called.
func New(options Options) *Journal {
	return &Journal{options: options, reader: newReader(options), writableAt: time.Now()}
}

// Run writes what is read to the store, until ctx ends. Closing the broker ends the subscription.
func (j *Journal) Run(ctx context.Context) { j.reader.recorder.Run(ctx) }

// Append returns once the broker has the batch.
func (j *Journal) Append(ctx context.Context, batch model.Batch) error {
	j.mu.Lock()
	alone := j.alone
	j.mu.Unlock()
	if alone {
		return errAlone
	}
	entry, err := encode(batch)
	if err != nil {
		return err
	}
	err = j.options.Publish(ctx, publish.Envelope{
		Key: source.Name(), Mandatory: true, Publishing: amqp.Publishing{DeliveryMode: amqp.Persistent, Body: entry},
	})
	j.mu.Lock()
	defer j.mu.Unlock()
	if err != nil {
		j.declared = false // somebody may have deleted the queue
		return err
	}
	if time.Since(j.appendedAt) > time.Minute {
		j.options.Logger.Warn("the database takes no writes, so deliveries are recorded in the journal, and the history is behind")
	}
	j.appendedAt = time.Now()
	return nil
}

// Check measures the queue, and reads it if it has entries and the store takes writes. Call it every
// second, with a ctx that lasts as long as Run's.
func (j *Journal) Check(ctx context.Context) error {
	depth, err := j.measure(ctx)
	writable := j.options.Writable()
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.measured = err == nil; j.measured {
		j.depth, j.declared = depth, true
	}
	if j.depth.Ready > 0 {
		j.filledAt = time.Now()
	}
	if writable {
		j.writableAt = time.Now()
	}
	j.alone = time.Since(j.writableAt) > aloneAfter && (j.alone || depth.Readers > 0)
	j.reader.follow(ctx, writable, depth.Ready > 0)
	return err
}

func (j *Journal) measure(ctx context.Context) (model.Depth, error) {
	j.mu.Lock()
	declared := j.declared
	j.mu.Unlock()
	if !declared {
		if _, err := j.options.Broker.DeclareQueue(ctx, source); err != nil {
			return model.Depth{}, err
		}
	}
	depths, err := j.options.Broker.Depths(ctx, []model.Source{source})
	if err != nil {
		return model.Depth{}, err
	}
	return depths[0], nil
}

// Status counts the entries in the queue, and those that this node is writing.
func (j *Journal) Status() model.JournalStatus {
	j.mu.Lock()
	defer j.mu.Unlock()
	depth := int64(j.depth.Ready) + j.reader.unwritten.Load()
	status := model.JournalStatus{Ready: j.measured && !j.alone, Behind: depth > 0 || time.Since(j.appendedAt) < measuredWithin}
	if j.measured {
		status.Depth = &depth
	}
	return status
}

// MayHoldOutcomes reports whether a lease that looks lapsed may have its outcome in the journal. Entries that a reader
// has taken count for a minute. Past that the database refuses them, which must not hold up every other lease.
func (j *Journal) MayHoldOutcomes() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	age := min(time.Since(j.filledAt), time.Since(j.appendedAt))
	return age < measuredWithin || age < time.Minute && j.depth.Readers > 0
}

// Problems says what keeps entries from the store although it is there.
func (j *Journal) Problems() []string { return j.reader.problems() }
