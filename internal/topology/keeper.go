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

// Broker is what the keeper asks of a broker. An error that matches model.ErrUnavailable
// means that the broker is away, and any other is the trouble of that one queue or exchange.
type Broker interface {
	// Connect makes sure of a connection. The generation changes when the topology may have been lost.
	Connect(ctx context.Context) (generation int64, err error)
	// DeclareQueue and DeclareExchange leave one that exists as it is.
	DeclareQueue(ctx context.Context, source model.Source) (created bool, err error)
	DeclareExchange(ctx context.Context, name string) (created bool, err error)
	// HasQueue is false only if the queue is certainly gone.
	HasQueue(ctx context.Context, source model.Source) (bool, error)
	Bind(ctx context.Context, binding model.Binding) error
	Unbind(ctx context.Context, binding model.Binding) error
}

// Options are a keeper's parts.
type Options struct {
	Broker    Broker
	Store     *store.Topology
	NewConfig func(model.Rows) *model.Config
	Logger    *slog.Logger
	// RepairEvery is 4 s unless set.
	RepairEvery time.Duration
}

// Keeper is one node's part in keeping the topology. It has no goroutine: the node calls Maintain.
type Keeper struct {
	options Options
	suspect atomic.Bool
	report  atomic.Pointer[report]

	// turn is the lock of the fields below, in a form that a context can give up on.
	turn chan struct{}
	// config and remembered are as last read under the database's lock, and plan is what is being worked to.
	config     *model.Config
	remembered model.Topology
	plan       plan
	declarer   declarer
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

// New returns a keeper that has declared nothing yet.
func New(options Options) *Keeper {
	if options.RepairEvery == 0 {
		options.RepairEvery = defaultRepairEvery
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	k := &Keeper{options: options, turn: make(chan struct{}, 1), declarer: newDeclarer(options.Broker), behind: true}
	k.report.Store(&report{})
	return k
}

// Sources returns the queues to read, sorted: those of today's names, and those that names have left.
func (k *Keeper) Sources() []model.Source { return slices.Clone(k.report.Load().sources) }

// Problems lists the rows whose queue, exchange or binding the broker refused.
func (k *Keeper) Problems() []model.Problem { return slices.Clone(k.report.Load().problems) }

// Suspect has the next Maintain declare everything again, as when a known name came back unroutable.
func (k *Keeper) Suspect() { k.suspect.Store(true) }

// Maintain syncs if the configuration has changed, the broker has come back or a repair is due. Call it
// every second with the last good configuration, from which it repairs while the database is away.
func (k *Keeper) Maintain(ctx context.Context, config *model.Config) error {
	return k.inTurn(ctx, func() error {
		brokerErr := k.connect(ctx)
		if config != nil && config != k.offered {
			k.offered, k.behind = config, k.behind || !k.means(config.Rows)
		}
		if time.Since(k.repairedAt) >= k.options.RepairEvery {
			k.startRepair()
		}
		if !k.behind {
			return brokerErr
		}
		err := k.sync(ctx, brokerErr == nil)
		if errors.Is(err, errNoLock) && config != nil {
			err = errors.Join(err, k.repairAlone(ctx, config, brokerErr == nil))
		}
		return errors.Join(brokerErr, err)
	})
}

func (k *Keeper) inTurn(ctx context.Context, work func() error) error {
	select {
	case k.turn <- struct{}{}:
		defer func() { <-k.turn }()
		return work()
	case <-ctx.Done():
		return model.Errorf(model.CodeUnavailable, "waiting to declare the queues: %v", context.Cause(ctx))
	}
}

func (k *Keeper) connect(ctx context.Context) error {
	generation, err := k.options.Broker.Connect(ctx)
	if err == nil && (k.suspect.Swap(false) || generation != k.generation) {
		k.generation, k.behind = generation, true
		k.declarer.doubtAll()
	}
	return err
}

// means reports whether the rows have the routes that were last read under the lock.
func (k *Keeper) means(rows model.Rows) bool {
	return k.config != nil && reflect.DeepEqual(routeRows(rows), k.config.Rows)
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
func (k *Keeper) startRepair() {
	if k.cursor >= len(k.plan.bindings) {
		k.cursor = 0
	}
	end := min(k.cursor+repairBindings, len(k.plan.bindings))
	k.declarer.doubt(k.plan.bindings[k.cursor:end])
	k.cursor, k.repairedAt, k.behind = end, time.Now(), true
}

// publish makes the state of a pass known, and logs the problems that are new.
func (k *Keeper) publish(problems []model.Problem) {
	for _, problem := range problems {
		if !slices.Contains(k.report.Load().problems, problem) {
			k.options.Logger.Warn("the broker refuses a route", "table", problem.Table, "id", problem.ID, "detail", problem.Detail)
		}
	}
	k.report.Store(&report{sources: sortedSources(slices.Concat(k.plan.sources, k.remembered.Sources)), problems: problems})
}
