package recorder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// storeTimeout is how long a write may hang before its batch goes to the journal. Both may get it, which does no harm.
	storeTimeout = 3 * time.Second
	// storeRest is how long the journal comes first after a failure. By then Options.Writable knows of a store that hangs.
	storeRest = 3 * time.Second
	// followFor is how long an outcome waits to follow its row into the journal. Then it is tried in the store, where
	// it may come too early and cost a repeat. A broker's alarm can last until the queues are read again.
	followFor = 30 * time.Second
)

// offer gives the entries to the store or to the journal, and to the other if the first fails.
func (r *Recorder[T]) offer(ctx context.Context, entries []Entry[T]) (Result[T], error) {
	batch := assemble(entries, r.options.Store.Now().Add(r.options.LeaseTerm))
	if r.options.Journal == nil {
		return r.toStore(ctx, batch)
	}
	if !r.journalComesFirst(entries) {
		brief, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		result, err := r.toStore(brief, batch)
		if isFinal(ctx, err) {
			return result, err
		}
		r.storeFailedAt = time.Now()
		r.options.Logger.Debug("the database failed a write, which goes to the journal", "error", err)
	}
	journalErr := r.options.Journal(ctx, batch)
	if journalErr == nil {
		return Result[T]{Journaled: true}, nil
	}
	if slices.ContainsFunc(entries, func(e Entry[T]) bool { return e.FollowsJournal && time.Since(e.addedAt) < followFor }) {
		return Result[T]{}, fmt.Errorf("not in the journal: %s", journalErr.Error())
	}
	result, err := r.toStore(ctx, batch)
	if !isFinal(ctx, err) {
		err = fmt.Errorf("%w; and not in the journal: %s", err, journalErr.Error())
	}
	return result, err
}

func (r *Recorder[T]) toStore(ctx context.Context, batch model.Batch) (Result[T], error) {
	due, err := r.options.Store.Write(ctx, batch)
	return Result[T]{Due: due}, err
}

func (r *Recorder[T]) journalComesFirst(entries []Entry[T]) bool {
	return r.options.Writable != nil && !r.options.Writable() || time.Since(r.storeFailedAt) < storeRest ||
		slices.ContainsFunc(entries, func(e Entry[T]) bool { return e.FollowsJournal })
}

// isFinal reports whether another try at the same batch would be of no use.
func isFinal(ctx context.Context, err error) bool {
	return err == nil || errors.Is(err, model.ErrInvalid) || ctx.Err() != nil
}
