// Package topology keeps a broker's exchanges, queues and bindings as MessageConfig means them.
package topology

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	defaultRepairEvery = 4 * time.Second
	// repairBindings is how many bindings one repair makes again. A broker cannot be asked whether one exists,
	// and each costs it a write, so a large topology is gone through in parts.
	repairBindings = 100
	// lockTimeout covers the wait for a frozen node's lock, and then a round.
	lockTimeout = 20 * time.Second
)

// Broker is what the reconciler asks of a broker. An error that matches model.ErrUnavailable
// means that the broker is away, and any other is the trouble of that one queue or exchange.
type Broker interface {
	// Connect makes sure of a connection. The generation changes when the topology may have been lost.
	Connect(ctx context.Context) (generation int64, err error)
	// DeclareQueue and DeclareExchange leave one that exists as it is.
	DeclareQueue(ctx context.Context, source model.Source) (created bool, err error)
	DeclareExchange(ctx context.Context, name string) (created bool, err error)
	// HasQueue is false only if the queue is certainly gone.
	HasQueue(ctx context.Context, source model.Source) (bool, error)
	// Risks says how a queue that exists can lose messages or their order, in whole sentences.
	Risks(ctx context.Context, source model.Source) ([]string, error)
	Bind(ctx context.Context, binding model.Binding) error
	Unbind(ctx context.Context, binding model.Binding) error
}

// Options are a reconciler's parts.
type Options struct {
	Broker    Broker
	Store     *store.Topology
	NewConfig func(model.Rows) *model.Config
	Logger    *slog.Logger
	// Trusted names the queues whose risks the operator has seen to.
	Trusted []string
	// RepairEvery is 4 s unless set.
	RepairEvery time.Duration
}

// Reconciler is one node's part in keeping the topology. It has no goroutine: the node calls Maintain.
type Reconciler struct {
	options Options
	suspect atomic.Bool
	report  atomic.Pointer[report]
	risks   atomic.Pointer[[]model.Problem]

	// turn is the lock of the fields below, in a form that a context can give up on.
	turn chan struct{}
	// config and remembered are as last read under the database's lock, and plan is what is being worked to.
	config     *model.Config
	remembered model.Topology
	plan       plan
	declarer   declarer
	examined   map[model.Source]examination
	// offered is the configuration last given to Maintain, and behind says that a sync is owed.
	offered    *model.Config
	behind     bool
	generation int64
	repairedAt time.Time
	// cursor is the first binding of the next repair.
	cursor int
}

// report is the outcome of the last pass.
type report struct {
	sources  []model.Source
	problems []model.Problem
}

// New returns a reconciler that has declared nothing yet.
func New(options Options) *Reconciler {
	if options.RepairEvery == 0 {
		options.RepairEvery = defaultRepairEvery
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	r := &Reconciler{options: options, turn: make(chan struct{}, 1), declarer: newDeclarer(options.Broker), behind: true}
	r.examined = map[model.Source]examination{}
	r.report.Store(&report{})
	r.risks.Store(new([]model.Problem))
	return r
}

// Sources returns the queues to read, sorted: those of today's names, and those that names have left.
func (r *Reconciler) Sources() []model.Source { return slices.Clone(r.report.Load().sources) }

// Problems lists the rows whose queue, exchange or binding the broker refused, and those whose queue may lose messages.
func (r *Reconciler) Problems() []model.Problem {
	return slices.Concat(r.report.Load().problems, *r.risks.Load())
}

// Suspect has the next Maintain declare everything again, as when a known name came back unroutable.
func (r *Reconciler) Suspect() { r.suspect.Store(true) }

// Maintain syncs if the configuration has changed, the broker has come back or a repair is due. Call it
// every second with the last good configuration, from which it repairs while the database is away.
func (r *Reconciler) Maintain(ctx context.Context, config *model.Config) error {
	return r.inTurn(ctx, func() error {
		brokerErr := r.connect(ctx)
		if config != nil && config != r.offered {
			r.offered, r.behind = config, r.behind || !r.means(config.Rows)
		}
		if time.Since(r.repairedAt) >= r.options.RepairEvery {
			r.startRepair()
		}
		if !r.behind {
			return brokerErr
		}
		err := r.sync(ctx, brokerErr == nil)
		if errors.Is(err, errNoLock) && config != nil {
			err = errors.Join(err, r.repairAlone(ctx, config, brokerErr == nil))
		}
		if brokerErr == nil {
			r.examine(ctx)
		}
		return errors.Join(brokerErr, err)
	})
}

func (r *Reconciler) inTurn(ctx context.Context, work func() error) error {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
		return work()
	case <-ctx.Done():
		return model.Errorf(model.CodeUnavailable, "waiting to declare the queues: %v", context.Cause(ctx))
	}
}

func (r *Reconciler) connect(ctx context.Context) error {
	generation, err := r.options.Broker.Connect(ctx)
	if err == nil && (r.suspect.Swap(false) || generation != r.generation) {
		r.generation, r.behind = generation, true
		r.declarer.doubtAll()
		r.doubtExaminations()
	}
	return err
}

// means reports whether the rows have the routes that were last read under the lock.
func (r *Reconciler) means(rows model.Rows) bool {
	return r.config != nil && reflect.DeepEqual(routeRows(rows), r.config.Rows)
}

// routeRows leaves out the tables that have no say in the topology.
func routeRows(rows model.Rows) model.Rows {
	kept := model.Rows{Messages: rows.Messages}
	for _, problem := range rows.Unreadable {
		if problem.Table == model.TableMessages {
			kept.Unreadable = append(kept.Unreadable, problem)
		}
	}
	return kept
}

// startRepair doubts every queue and exchange, and the next part of the bindings.
func (r *Reconciler) startRepair() {
	if r.cursor >= len(r.plan.bindings) {
		r.cursor = 0
	}
	end := min(r.cursor+repairBindings, len(r.plan.bindings))
	r.declarer.doubt(r.plan.bindings[r.cursor:end])
	r.cursor, r.repairedAt, r.behind = end, time.Now(), true
}

// publish makes the state of a pass known, and logs the problems that are new.
func (r *Reconciler) publish(problems []model.Problem) {
	for _, problem := range problems {
		if !slices.Contains(r.report.Load().problems, problem) {
			r.options.Logger.Warn("the broker refuses a route", "table", problem.Table, "id", problem.ID, "detail", problem.Detail)
		}
	}
	r.report.Store(&report{sources: sortedSources(slices.Concat(r.plan.sources, r.remembered.Sources)), problems: problems})
}
