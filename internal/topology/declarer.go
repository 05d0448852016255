package topology

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// declarer calls the broker, and remembers each answer until it is doubted. So a pass asks only about what
// is new or in doubt, and a refusal is tried again once per repair. The errors that its methods return end
// the round; a refusal is no such error.
type declarer struct {
	broker Broker
	// deadline is when it stops starting calls.
	deadline time.Time

	// Each of these holds nil for what was seen to exist, or else the broker's refusal.
	queues    map[model.Source]error
	exchanges map[string]error
	// bound is true for the bindings that were seen to exist.
	bound map[model.Binding]bool
	// refused has the bindings that could not be made, and kept those that could not be removed.
	refused, kept map[model.Binding]error
	// lingering has the old queues that were not found to be gone.
	lingering map[model.Source]bool
	// unrecorded has the bindings that it made and that the database may not know of.
	unrecorded map[model.Binding]bool
}

func newDeclarer(broker Broker) declarer {
	return declarer{
		broker: broker, queues: map[model.Source]error{}, exchanges: map[string]error{}, lingering: map[model.Source]bool{},
		bound: map[model.Binding]bool{}, refused: map[model.Binding]error{}, kept: map[model.Binding]error{},
		unrecorded: map[model.Binding]bool{},
	}
}

// doubt forgets every answer but those for the other bindings that were made.
func (d *declarer) doubt(bindings []model.Binding) {
	clear(d.queues)
	clear(d.exchanges)
	clear(d.refused)
	clear(d.kept)
	clear(d.lingering)
	for _, b := range bindings {
		delete(d.bound, b)
	}
}

func (d *declarer) doubtAll() {
	d.doubt(nil)
	clear(d.bound)
}

// recorded is told the bindings that the database holds after a commit.
func (d *declarer) recorded(remembered map[model.Binding]bool) {
	isKnown := func(b model.Binding) bool {
		_, known := remembered[b]
		return known
	}
	maps.DeleteFunc(d.unrecorded, func(b model.Binding, _ bool) bool { return isKnown(b) })
	maps.DeleteFunc(d.bound, func(b model.Binding, _ bool) bool { return !isKnown(b) })
}

// call makes one call, and sorts its error into a refusal or the end of the round.
func (d *declarer) call(ctx context.Context, call func() error) (refusal, err error) {
	if time.Now().After(d.deadline) {
		return nil, errUnfinished
	}
	if err = call(); err == nil || errors.Is(err, model.ErrUnavailable) || ctx.Err() != nil {
		return nil, err
	}
	return err, nil
}

// ensure reports whether the binding exists, with its queue and its exchange.
func (d *declarer) ensure(ctx context.Context, b model.Binding) (bool, error) {
	if err := d.ensureQueues(ctx, []model.Source{b.Source}); err != nil {
		return false, err
	}
	if err := d.ensureExchange(ctx, b.Exchange); err != nil {
		return false, err
	}
	if d.refusal(b) != nil {
		delete(d.bound, b)
		return false, nil
	}
	if d.bound[b] {
		return true, nil
	}
	refusal, err := d.call(ctx, func() error {
		d.unrecorded[b] = true
		return d.broker.Bind(ctx, b)
	})
	if refusal != nil {
		d.refused[b] = refusal
	}
	d.bound[b] = refusal == nil && err == nil
	return d.bound[b], err
}

// ensureBase declares what may have no binding: the queue of a twin, and the entry exchange,
// without which a send would cost its connection where it should come back as unknown.
func (d *declarer) ensureBase(ctx context.Context, sources []model.Source) error {
	if err := d.ensureExchange(ctx, model.EntryExchange); err != nil {
		return err
	}
	return d.ensureQueues(ctx, sources)
}

func (d *declarer) ensureQueues(ctx context.Context, sources []model.Source) error {
	for _, source := range sources {
		if _, asked := d.queues[source]; asked {
			continue
		}
		refusal, err := d.call(ctx, func() error {
			created, err := d.broker.DeclareQueue(ctx, source)
			if created || err != nil {
				maps.DeleteFunc(d.bound, func(b model.Binding, _ bool) bool { return b.Source == source })
			}
			return err
		})
		if err != nil {
			return err
		}
		d.queues[source] = refusal
	}
	return nil
}

func (d *declarer) ensureExchange(ctx context.Context, name string) error {
	if _, asked := d.exchanges[name]; asked {
		return nil
	}
	refusal, err := d.call(ctx, func() error {
		created, err := d.broker.DeclareExchange(ctx, name)
		if created || err != nil {
			maps.DeleteFunc(d.bound, func(b model.Binding, _ bool) bool { return b.Exchange == name })
		}
		return err
	})
	if err == nil {
		d.exchanges[name] = refusal
	}
	return err
}

// unbind reports whether the binding is gone.
func (d *declarer) unbind(ctx context.Context, b model.Binding) (bool, error) {
	if d.kept[b] != nil {
		return false, nil
	}
	delete(d.bound, b)
	refusal, err := d.call(ctx, func() error { return d.broker.Unbind(ctx, b) })
	if refusal != nil {
		d.kept[b] = refusal
	}
	if refusal != nil || err != nil {
		return false, err
	}
	delete(d.unrecorded, b)
	return true, nil
}

// isGone reports whether an old queue was deleted. One that the broker is unsure of stays.
func (d *declarer) isGone(ctx context.Context, source model.Source) (gone bool, err error) {
	if d.lingering[source] {
		return false, nil
	}
	_, err = d.call(ctx, func() error {
		exists, err := d.broker.HasQueue(ctx, source)
		gone = err == nil && !exists
		return err
	})
	if gone {
		delete(d.queues, source)
	} else if err == nil {
		d.lingering[source] = true
	}
	return gone, err
}

func (d *declarer) refusal(b model.Binding) error {
	return cmp.Or(d.queues[b.Source], d.exchanges[b.Exchange], d.refused[b])
}

// problems reports each refusal against the row that it concerns. A binding that outlives its row has none.
func (d *declarer) problems(p plan) []model.Problem {
	var problems []model.Problem
	add := func(b model.Binding, refusal error) {
		if refusal != nil {
			problems = append(problems, model.Problem{Table: model.TableMessages, ID: p.targets[addressOf(b)].row, Detail: refusal.Error()})
		}
	}
	for _, b := range p.bindings {
		add(b, d.refusal(b))
	}
	for b, refusal := range d.kept {
		add(b, refusal)
	}
	slices.SortFunc(problems, func(a, b model.Problem) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Detail, b.Detail)) })
	return slices.Compact(problems)
}
