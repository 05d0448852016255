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
func (k *Keeper) sync(ctx context.Context, connected bool) error {
	k.behind = true
	err := errUnfinished
	for errors.Is(err, errUnfinished) {
		err = k.lockedRound(ctx, connected)
	}
	problems := k.Problems()
	if err == nil && connected {
		k.behind, problems = false, k.declarer.problems(k.plan)
	}
	k.publish(problems)
	return err
}

func (k *Keeper) lockedRound(ctx context.Context, connected bool) error {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	var change model.TopologyChange
	var roundErr error
	err := k.options.Store.Change(ctx, func(rows model.Rows, remembered model.Topology) model.TopologyChange {
		k.read(rows, remembered)
		// What is new is committed before it is declared, so that a crash leaves nothing that no node knows of.
		change, roundErr = k.plan.missingFrom(remembered), nil
		if len(change.AddSources)+len(change.Intend) > 0 {
			roundErr = errUnfinished
		} else if connected {
			roundErr = k.reconcile(ctx, &change)
		}
		return change
	})
	if err != nil {
		return fmt.Errorf("%w: %w", errNoLock, err)
	}
	k.remembered.Sources = slices.DeleteFunc(k.remembered.Sources, func(s model.Source) bool { return slices.Contains(change.ForgetSources, s) })
	k.declarer.recorded(k.remembered.Bindings)
	return roundErr
}

func (k *Keeper) read(rows model.Rows, remembered model.Topology) {
	if !k.means(rows) {
		k.config = k.options.NewConfig(routeRows(rows))
	}
	k.remembered, k.plan = remembered, newPlan(k.config, remembered.Bindings)
}

// reconcile declares what is new or in doubt, then removes what is old, and notes both in change.
func (k *Keeper) reconcile(ctx context.Context, change *model.TopologyChange) error {
	d := &k.declarer
	d.deadline = time.Now().Add(roundBudget)
	for _, b := range k.plan.bindings {
		made := k.remembered.Bindings[b]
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
	if err := d.ensureBase(ctx, k.plan.sources); err != nil {
		return err
	}
	if err := k.retireBindings(ctx, change); err != nil {
		return err
	}
	return k.forgetDeletedQueues(ctx, change)
}

func (k *Keeper) retireBindings(ctx context.Context, change *model.TopologyChange) error {
	d := &k.declarer
	known := maps.Clone(k.remembered.Bindings)
	maps.Copy(known, d.unrecorded)
	for b := range known {
		if !k.plan.retires(b) {
			continue
		}
		if current, moved := k.plan.current(b); moved {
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

func (k *Keeper) forgetDeletedQueues(ctx context.Context, change *model.TopologyChange) error {
	for _, source := range k.remembered.Sources {
		if k.plan.reads(source) {
			continue
		}
		if gone, err := k.declarer.isGone(ctx, source); err != nil {
			return err
		} else if gone {
			change.ForgetSources = append(change.ForgetSources, source)
		}
	}
	return nil
}

// repairAlone declares without the lock, and so removes nothing. If the configuration was out of
// date, the next round under the lock takes back what it should not have bound.
func (k *Keeper) repairAlone(ctx context.Context, config *model.Config, connected bool) error {
	k.plan = newPlan(config, k.remembered.Bindings)
	defer func() { k.publish(k.Problems()) }()
	if !connected {
		return nil
	}
	k.declarer.deadline = time.Now().Add(lockTimeout)
	for _, b := range k.plan.bindings {
		if _, err := k.declarer.ensure(ctx, b); err != nil {
			return err
		}
	}
	return k.declarer.ensureBase(ctx, k.plan.sources)
}
