// Package relay reads messages from the broker's queues and POSTs them to their consumers.
package relay

import (
	"context"
	"crypto/x509"
	"log/slog"
	"net/netip"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// Broker is where messages come from.
type Broker interface {
	// Consume hands take the source's messages, in order and from one goroutine, with at most
	// prefetch of them unacknowledged. When ctx ends it hands over no more, waits until every message
	// that it did hand over is acknowledged or the broker is closed, gives the rest back, and
	// returns nil. If the subscription is lost it returns the cause at once, and later acks do nothing.
	Consume(ctx context.Context, source model.Source, prefetch int, take func(model.Received)) error
}

// Options are a relay's parts and settings.
type Options struct {
	Broker Broker
	Store  Store
	// Node is this node's name.
	Node string
	// Reload reads the configuration tables afresh, and calls Apply if they have changed.
	Reload func(context.Context) error
	// RootCAs are the authorities that HTTPS consumers are checked against; nil means the system's.
	RootCAs *x509.CertPool
	// DenyNetworks are never called, as link-local addresses are not.
	DenyNetworks []netip.Prefix
	// OnAttempt, if set, is told of every attempt as it ends. It must be quick.
	OnAttempt func(Attempted)
	Logger    *slog.Logger
}

// Attempted describes an attempt that has ended.
type Attempted struct {
	Message *model.Message
	// Delivery is as the attempt left it: delivered, dead, or waiting until DueAt. Its last attempt is this one.
	Delivery model.Delivery
	// Failure is empty after a success.
	Failure  model.Reason
	Duration time.Duration
}

// Plan is what a relay works from.
type Plan struct {
	Config *model.Config
	// Sources are all the queues to read: those of today's names, and those that names have left.
	// The relay leaves out the ones that are held or that other nodes serve.
	Sources []model.Source
	// Nodes has the name of each live node, this one included. Rate limits are shared among them.
	Nodes []string
}

// Store keeps the history and the backlog.
type Store interface{}

// Relay is the engine of one node.
type Relay struct{}

// NewConfig interprets the configuration tables, and compiles their expressions.
func NewConfig(rows model.Rows) *model.Config { return model.NewConfig(rows, expressions{}) }

// New starts a relay, which is idle until Apply.
func New(options Options) *Relay { return &Relay{} }

// Apply puts a plan in force. It does no I/O.
func (r *Relay) Apply(plan Plan) {}

// Maintain renews this node's leases, and settles the deliveries of removed consumers. Call it every second.
func (r *Relay) Maintain(ctx context.Context) error { return nil }

// Wake looks for due deliveries and probes open breakers now, as after a replay.
func (r *Relay) Wake() {}

// Health describes the consumers that this node serves.
func (r *Relay) Health() []model.Health { return nil }

// Stop stops intake, lets open requests finish until ctx ends, and records them.
// Close the broker after it, and then the store.
func (r *Relay) Stop(ctx context.Context) error { return nil }
