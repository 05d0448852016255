// Package relay reads messages from the broker's queues and POSTs them to their consumers.
//
// A reader hands each message to intake, which makes a job for every consumer and offers it to that
// consumer's lane. Once each job has an outcome or a place in the backlog, the recorder writes the
// message, and only then is it acknowledged. Lanes claim from the backlog what is due.
//
// One mutex, Relay.mu, guards all queues, lanes, targets, hands and jobs. Nothing waits while holding it.
package relay

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"log/slog"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/internal/expression"
	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// Broker is where messages come from.
type Broker interface {
	// Consume hands take the source's messages, in order and from one goroutine, with at most
	// prefetch of them unacknowledged. When ctx ends it hands over no more, waits until every message
	// that it did hand over is acknowledged (it may give up after 30 s) or the broker is closed, gives
	// the rest back, and returns nil. If the subscription is lost it returns the cause at once, and later acks do nothing.
	Consume(ctx context.Context, source model.Source, prefetch int, take func(model.Received)) error
}

// Store keeps the history and the backlog.
type Store interface {
	// Now is the clock of due times and leases, which all nodes share.
	Now() time.Time
	// Write saves a batch, all or nothing, and says when the rows that it left waiting are due.
	// An error that matches model.ErrInvalid will not pass with time.
	Write(ctx context.Context, batch model.Batch) ([]model.Due, error)
	// Backlog gives the first due time of each ref that has waiting deliveries.
	Backlog(ctx context.Context) ([]model.Due, error)
	// Claim leases due deliveries, and says when the next one is due.
	Claim(ctx context.Context, claim model.Claim) ([]model.Claimed, time.Time, error)
	// Renew extends the leases whose tokens still match.
	Renew(ctx context.Context, held []model.Delivery, until time.Time) error
	// Amend offers some waiting deliveries to amend, and saves and counts those that it changed.
	Amend(ctx context.Context, ref model.Ref, amend func(*model.Delivery) bool) (int, error)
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

// Relay is the engine of one node.
type Relay struct {
	options   Options
	store     Store
	log       *slog.Logger
	caller    *caller.Caller
	recorders recorders

	// life ends when Stop is through, and with it every wait for the store or the broker.
	life context.Context
	end  context.CancelFunc
	// open ends when requests are cut off.
	open   context.Context
	cutOff context.CancelCauseFunc
	// reading counts the readers, working the attempts and claims, and background the rest.
	reading, working, background sync.WaitGroup
	pollNow                      chan struct{}
	// claimSlots bounds the claims under way, so that the recorders always find a connection.
	claimSlots chan struct{}
	// badReloads counts the reloads in a row that failed although the database answered.
	badReloads atomic.Int64

	mu       sync.Mutex
	config   *model.Config
	stopping bool
	readers  map[model.Source]*reader
	queues   map[string]*queue
	targets  map[string]*target
	// callbacks is the queue, on no broker, of the lanes for task callbacks.
	callbacks *queue
	leases    map[model.ID]*job
	orphans   orphans
}

// NewConfig interprets the configuration tables, and compiles their expressions.
func NewConfig(rows model.Rows) *model.Config { return model.NewConfig(rows, expression.Compiler{}) }

// New starts a relay, which is idle until Apply.
func New(options Options) *Relay {
	r := &Relay{
		options: options, store: options.Store, log: cmp.Or(options.Logger, slog.Default()),
		caller:  caller.New(options.RootCAs, options.DenyNetworks),
		pollNow: make(chan struct{}, 1), claimSlots: make(chan struct{}, 4),
		readers: map[model.Source]*reader{}, leases: map[model.ID]*job{},
	}
	r.life, r.end = context.WithCancel(context.Background())
	r.open, r.cutOff = context.WithCancelCause(context.Background())
	r.callbacks = newCallbackQueue(r)
	r.recorders = recorders{messages: r.startRecorder(), changes: r.startRecorder()}
	r.background.Go(r.pollBacklog)
	return r
}

// Maintain renews this node's leases, and settles the deliveries of removed consumers. Call it every second.
func (r *Relay) Maintain(ctx context.Context) error {
	r.caller.CloseIdle()
	return errors.Join(r.renewLeases(ctx), r.rehomeOrphans(ctx))
}

// Wake looks for due deliveries and probes open breakers now, as after a replay.
func (r *Relay) Wake() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, t := range r.targets {
		t.breaker.probeAt = time.Time{}
	}
	waits.Wake(r.pollNow)
}

// eachLane visits every lane.
func (r *Relay) eachLane(visit func(*lane)) {
	for _, q := range r.queues {
		q.eachLane(visit)
	}
	r.callbacks.eachLane(visit)
}
