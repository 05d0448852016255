package topology

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// roundBudget is how long a round goes on starting calls to the broker. With one call's timeout
// added, it stays below the 10 s after which the database takes the lock away.
const roundBudget = 2 * time.Second

var (
	errNoLock = errors.New("the bindings cannot be changed now")
	// errUnfinished ends a round that must be followed by another.
	errUnfinished = errors.New("more to do")
)

// sync runs rounds, each under the lock, until nothing is left to do.
func (r *Reconciler) sync(ctx context.Context, connected bool) error {
	r.behind = true
	err := errUnfinished
	for errors.Is(err, errUnfinished) {
		err = r.lockedRound(ctx, connected)
	}
	problems := r.report.Load().problems
	if err == nil && connected {
		r.behind, problems = false, r.declarer.problems(r.plan)
	}
	r.publish(problems)
	return err
}

func (r *Reconciler) lockedRound(ctx context.Context, connected bool) error {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	var change model.TopologyChange
	var roundErr error
	err := r.options.Store.Change(ctx, func(rows model.Rows, remembered model.Topology) model.TopologyChange {
		r.read(rows, remembered)
		// What is new is committed before it is declared, so that a crash leaves nothing that no node knows of.
		change, roundErr = r.plan.missingFrom(remembered), nil
		if len(change.AddSources)+len(change.Intend) > 0 {
			roundErr = errUnfinished
		} else if connected {
			roundErr = r.reconcile(ctx, &change)
		}
		return change
	})
	if err != nil {
		return fmt.Errorf("%w: %w", errNoLock, err)
	}
	r.remembered.Sources = slices.DeleteFunc(r.remembered.Sources, func(s model.Source) bool { return slices.Contains(change.ForgetSources, s) })
	r.declarer.recorded(r.remembered.Bindings)
	return roundErr
}

func (r *Reconciler) read(rows model.Rows, remembered model.Topology) {
	if !r.means(rows) {
		r.config = r.options.NewConfig(routeRows(rows))
	}
	r.remembered, r.plan = remembered, newPlan(r.config, remembered.Bindings)
}

// reconcile declares what is new or in doubt, then removes what is old, and notes both in change.
func (r *Reconciler) reconcile(ctx context.Context, change *model.TopologyChange) error {
	d := &r.declarer
	d.deadline = time.Now().Add(roundBudget)
	for _, b := range r.plan.bindings {
		made := r.remembered.Bindings[b]
		if !made {
			// Another node may have removed it since this one saw it.
			delete(d.bound, b)
		}
		if ok, err := d.ensure(ctx, b); err != nil {
			return err
		} else if ok && !made {
			change.Made = append(change.Made, b)
		}
	}
	if err := d.ensureBase(ctx, r.plan.sources); err != nil {
		return err
	}
	if err := r.retireBindings(ctx, change); err != nil {
		return err
	}
	return r.forgetDeletedQueues(ctx, change)
}

func (r *Reconciler) retireBindings(ctx context.Context, change *model.TopologyChange) error {
	d := &r.declarer
	known := maps.Clone(r.remembered.Bindings)
	maps.Copy(known, d.unrecorded)
	for b := range known {
		if !r.plan.retires(b) {
			continue
		}
		if current, moved := r.plan.current(b); moved {
			// The old way goes only when the new one has just been seen to exist.
			delete(d.bound, current)
			if ok, err := d.ensure(ctx, current); err != nil {
				return err
			} else if !ok {
				continue
			}
		}
		if ok, err := d.unbind(ctx, b); err != nil {
			return err
		} else if ok {
			change.Forget = append(change.Forget, b)
		}
	}
	return nil
}

func (r *Reconciler) forgetDeletedQueues(ctx context.Context, change *model.TopologyChange) error {
	for _, source := range r.remembered.Sources {
		if r.plan.reads(source) {
			continue
		}
		if gone, err := r.declarer.isGone(ctx, source); err != nil {
			return err
		} else if gone {
			change.ForgetSources = append(change.ForgetSources, source)
		}
	}
	return nil
}

// repairAlone declares without the lock, and so removes nothing. If the configuration was out of
// date, the next round under the lock takes back what it should not have bound.
func (r *Reconciler) repairAlone(ctx context.Context, config *model.Config, connected bool) error {
	r.plan = newPlan(config, r.remembered.Bindings)
	defer func() { r.publish(r.report.Load().problems) }()
	if !connected {
		return nil
	}
	r.declarer.deadline = time.Now().Add(lockTimeout)
	for _, b := range r.plan.bindings {
		if _, err := r.declarer.ensure(ctx, b); err != nil {
			return err
		}
	}
	return r.declarer.ensureBase(ctx, r.plan.sources)
}
