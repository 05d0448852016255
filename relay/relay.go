package relay

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/internal/budget"
	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/internal/recorder"
	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	defaultMaxBodyBytes = 128 << 20
	// finishTimeout bounds recording the last outcomes, and then acknowledging them.
	finishTimeout = 4 * time.Second
)

var errStopped = errors.New("the node stopped")

// Broker is where messages come from.
type Broker interface {
	// Consume hands take the source's messages, in order and from one goroutine, with at most
	// prefetch of them unacknowledged. When ctx ends it hands over no more, waits until every message
	// that it did hand over is acknowledged (it may give up after 30 s) or the broker is closed, gives
	// the rest back, and returns nil. If the subscription is lost it returns the cause, and later acks do nothing.
	// take blocks while the node is short of memory, and the broker should then read no further ahead.
	Consume(ctx context.Context, source model.Source, prefetch int, take func(model.Received)) error
}

// Store keeps the history and the backlog.
type Store interface {
	// Now is the clock of due times and leases, which all nodes share.
	Now() time.Time
	// Write saves a batch, all or nothing, and says when the rows that it left waiting are due.
	// An error that matches model.ErrInvalid is about something in the batch, and not about the store.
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
	// ClientCertificate, if set, gives the certificate for a consumer that asks for one. It is called at each handshake.
	ClientCertificate func() *tls.Certificate
	// Proxy, if set, is the HTTP proxy for every host but loopback and those in NoProxy, which are written as in NO_PROXY.
	Proxy   *url.URL
	NoProxy []string
	// DenyNetworks are never called, as link-local addresses are not.
	DenyNetworks []netip.Prefix
	// MaxBodyBytes bounds the bodies in memory, from the broker and the backlog together. 0 means 128 MiB.
	MaxBodyBytes int64
	// Writable, if set, reports whether the store takes writes. No queue is subscribed to while its messages could not be recorded.
	Writable func() bool
	// Journal, if set, takes the batches that the store cannot. They must reach the store later, in their order.
	// JournalBehind reports whether some batch, of any node, has not yet.
	Journal       func(context.Context, model.Batch) error
	JournalBehind func() bool
	// Reserve, if set, reserves the records' message IDs under their tokens, and marks as Reserved those that no other
	// copy has had. Without it, a message that may have been seen before is recorded first, and goes through the backlog.
	Reserve func(ctx context.Context, records []*model.Record, until time.Time) error
	// LostLeases, if set, picks from held the deliveries whose rows no longer have their lease. Their requests are cut off.
	LostLeases func(ctx context.Context, held []model.Delivery) ([]model.ID, error)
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

// sender makes the requests. Only tests have another than caller.Caller.
type sender interface {
	Post(context.Context, caller.Call) caller.Answer
	CloseIdle()
	Close()
}

// Relay is the engine of one node.
type Relay struct {
	options Options
	store   Store
	log     *slog.Logger
	sender  sender
	// Three recorders write side by side: the messages, those with an order key, and the changes to their rows.
	// The ordered ones have no journal, since later ones would overtake them from there.
	messages, ordered *recorder.Recorder[*unacked]
	changes           *recorder.Recorder[*delivery]
	// budget is charged for each body in memory. acked holds those that outlast their acknowledgement, and those of batches.
	budget *budget.Budget
	acked  *budget.Account

	// Stop ends these in turn: the taking of new work, the open requests, and every wait for the store or the broker.
	taking, calling, life context.Context
	stopTaking, end       context.CancelFunc
	stopCalling           context.CancelCauseFunc
	// reading counts the readers, working the attempts and claims, and background the rest.
	reading, working, background sync.WaitGroup
	pollNow                      chan struct{}
	// claimSlots bounds the claims under way, so that the recorders always find a connection.
	claimSlots chan struct{}

	mu        sync.Mutex
	config    *model.Config
	stopping  bool
	readers   map[model.Source]*reader
	queues    map[string]*queue
	endpoints map[string]*endpoint
	// callbacks is the queue, on no broker, of the lanes for task callbacks.
	callbacks *queue
	// leased has the deliveries whose rows are, or are about to be, leased to this node.
	leased map[*delivery]struct{}
	// idle workers have the latest last.
	idle    []*worker
	orphans orphans
	reloads reloads
}

// New starts a relay, which is idle until Apply.
func New(options Options) *Relay {
	return newRelay(options, caller.New(caller.Options{
		Roots: options.RootCAs, Certificate: options.ClientCertificate, Denied: options.DenyNetworks, Proxy: options.Proxy, NoProxy: options.NoProxy,
	}))
}

func newRelay(options Options, sender sender) *Relay {
	r := &Relay{
		options: options, store: options.Store, log: cmp.Or(options.Logger, slog.Default()), sender: sender,
		budget:  budget.New(cmp.Or(options.MaxBodyBytes, defaultMaxBodyBytes)),
		pollNow: make(chan struct{}, 1), claimSlots: make(chan struct{}, 4),
		readers: map[model.Source]*reader{}, leased: map[*delivery]struct{}{}, reloads: newReloads(),
	}
	r.acked, r.callbacks = r.budget.NewAccount(), newCallbackQueue(r)
	r.life, r.end = context.WithCancel(context.Background())
	r.taking, r.stopTaking = context.WithCancel(r.life)
	r.calling, r.stopCalling = context.WithCancelCause(context.Background())
	messages := recorder.Options[*unacked]{Subject: "ordered messages", Store: r.store, LeaseTerm: leaseTerm, Done: r.messagesRecorded, Logger: r.log}
	r.ordered = recorder.New(messages)
	messages.Subject, messages.Journal, messages.Writable = "messages", options.Journal, options.Writable
	r.messages = recorder.New(messages)
	r.changes = recorder.New(recorder.Options[*delivery]{
		Subject: "outcomes", Store: r.store, Journal: options.Journal, Writable: options.Writable, Done: r.changesRecorded, Logger: r.log,
	})
	for _, loop := range []func(context.Context){r.messages.Run, r.ordered.Run, r.changes.Run, r.pollBacklog, r.renewLeases, r.watchLeases} {
		r.background.Go(func() { loop(r.life) })
	}
	return r
}

// Maintain closes idle connections, and sees to the deliveries of removed consumers. Call it every second.
func (r *Relay) Maintain(ctx context.Context) error {
	r.sender.CloseIdle()
	return r.rehomeOrphans(ctx)
}

// Wake looks for due deliveries and probes open breakers now, as after a replay.
func (r *Relay) Wake() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.endpoints {
		e.gate.ProbeNow()
	}
	waits.Wake(r.pollNow)
}

// Problems says what this node cannot record, and why.
func (r *Relay) Problems() []string {
	problems := []string{r.messages.Problem(), r.ordered.Problem(), r.changes.Problem()}
	return slices.DeleteFunc(problems, func(problem string) bool { return problem == "" })
}

// Stop stops intake, lets open requests finish until ctx ends, and records them.
// Close the broker after it, and then the store.
func (r *Relay) Stop(ctx context.Context) error {
	r.stopIntake()
	worked := waited(&r.working)
	select {
	case <-worked:
	case <-ctx.Done():
	}
	r.stopCalling(errStopped)

	finish, cancel := context.WithTimeout(context.Background(), finishTimeout)
	defer cancel()
	context.AfterFunc(finish, r.end)
	<-worked
	r.sender.Close()
	// A reader ends once all of its messages are recorded and acknowledged. With the
	// database away that never happens, and closing the broker ends it.
	select {
	case <-waited(&r.reading):
	case <-finish.Done():
	}
	// The messages go first, since writing one can lead to a change.
	written := []bool{r.messages.Flush(finish), r.ordered.Flush(finish), r.changes.Flush(finish)}
	r.end()
	r.background.Wait()
	if slices.Contains(written, false) {
		return errors.New("the last outcomes could not be recorded, so those deliveries will be repeated")
	}
	return nil
}

// stopIntake ends the readers and the claims, and defers to the backlog what has not started.
func (r *Relay) stopIntake() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopping = true
	r.stopTaking()
	r.retireWorkersLocked(len(r.idle))
	r.eachLaneLocked(func(l *lane) {
		l.deferAllLocked(model.ReasonBusy)
		l.timer.Stop()
	})
}

func (r *Relay) writable() bool { return r.options.Writable == nil || r.options.Writable() }

func (r *Relay) eachLaneLocked(visit func(*lane)) {
	for _, q := range r.queues {
		q.eachLaneLocked(visit)
	}
	r.callbacks.eachLaneLocked(visit)
}

func waited(group *sync.WaitGroup) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	return done
}
