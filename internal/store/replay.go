package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// replay is a checked model.ReplayRequest.
type replay struct {
	selection
	config *model.Config
	// to is nil unless the messages go to another row.
	to *model.Consumer
}

// Replay makes the selected deliveries due now with a fresh set of retries, the oldest message first.
// It returns their number, also with an error. Wake the relay afterwards.
func (s *Revisions) Replay(ctx context.Context, request model.ReplayRequest, config *model.Config) (int, error) {
	p, err := newReplay(request, config)
	if err != nil {
		return 0, err
	}
	if !p.id.IsZero() {
		e, err := s.entryOf(ctx, p.id)
		if err != nil {
			return 0, err
		}
		if e.isCut() {
			return 0, model.Errorf(model.CodeConflict, "message %s has %d bytes, of which only %d are kept, so it cannot be replayed", e.id, e.size, model.MaxMessageBytes)
		}
	}
	if p.sent, err = s.recordedPart(ctx, p.sent); err != nil {
		return 0, fmt.Errorf("replaying: %w", err)
	}
	p.sent.oldestFirst = true
	count, err := s.revise(ctx, p.selection, request.DryRun, p.apply)
	if err != nil {
		return count, fmt.Errorf("replaying, after %d deliveries: %w", count, err)
	}
	return count, nil
}

func newReplay(request model.ReplayRequest, config *model.Config) (p replay, err error) {
	request.State = cmp.Or(model.State(model.Trim(string(request.State))), model.StateDead)
	if p.selection, err = newBulkSelection(request.Selection, config); err != nil {
		return p, err
	}
	if p.config = config; p.state == model.StateRunning {
		return p, invalid("state", "a running delivery cannot be replayed")
	}
	to, err := parseConsumer("toConsumer", request.ToConsumer, config)
	if err != nil || to.picksAll() {
		return p, err
	}
	if len(to.today) != 1 {
		return p, invalid("toConsumer", "toConsumer matches %d rows of %s; give the ID of one", len(to.today), model.TableConsumers)
	}
	p.to = to.today[0]
	return p, nil
}

// recordedPart ends a span at its newest message, so that a replay does not chase those that keep arriving.
func (s *Revisions) recordedPart(ctx context.Context, sent span) (span, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var err error
	sent.high, err = s.messagePath("", clause{}).reach(s.reader.WithContext(ctx), sent, 0)
	return sent, err
}

func (e *entry) isCut() bool { return e.size > model.MaxMessageBytes }

func (p replay) apply(r *revision, e *entry, now time.Time) {
	picked := slices.DeleteFunc(slices.Clone(e.deliveries), func(d *model.Delivery) bool {
		return !p.picks(d, now) || stateOf(d, now) == model.StateRunning
	})
	if len(picked) == 0 || e.isCut() {
		return
	}
	switch {
	case isForNobody(picked[0]):
		picked = p.replaceNobody(r, e, picked[0])
	case p.to != nil:
		picked = p.redirect(e, picked, now)
	default:
		picked = slices.DeleteFunc(picked, func(d *model.Delivery) bool { return d.DueAt.Equal(model.Never) })
	}
	if slices.ContainsFunc(picked, func(d *model.Delivery) bool { return d.ID.IsZero() && d.State == model.StateDelivered }) {
		r.shrunk = append(r.shrunk, e)
	}
	for _, d := range picked {
		revive(d, now)
	}
	r.saved = append(r.saved, picked...)
}

// replaceNobody gives a message that had no consumer a delivery for each of today's, if there are any.
func (p replay) replaceNobody(r *revision, e *entry, nobody *model.Delivery) []*model.Delivery {
	var consumers []*model.Consumer
	if p.to != nil {
		consumers = []*model.Consumer{p.to}
	} else if route := p.config.Route(e.message.Name); route != nil {
		consumers = route.Consumers
	}
	added := make([]*model.Delivery, len(consumers))
	for i, consumer := range consumers {
		added[i] = address(e.newDelivery(), consumer)
	}
	if len(added) > 0 {
		r.deleted = append(r.deleted, nobody.ID)
	}
	return added
}

// redirect returns the one delivery that takes the message to the other row: the one that the row has
// already, else a picked one that did not succeed, else a new one. So no success leaves the record.
func (p replay) redirect(e *entry, picked []*model.Delivery, now time.Time) []*model.Delivery {
	if i := slices.IndexFunc(e.deliveries, func(d *model.Delivery) bool { return d.Ref == p.to.Ref }); i >= 0 {
		if d := e.deliveries[i]; stateOf(d, now) != model.StateRunning && !d.DueAt.Equal(model.Never) {
			return []*model.Delivery{d}
		}
		return nil
	}
	d := e.newDelivery()
	if i := slices.IndexFunc(picked, func(d *model.Delivery) bool { return d.State != model.StateDelivered }); i >= 0 {
		d = picked[i]
	}
	return []*model.Delivery{address(d, p.to)}
}

func address(d *model.Delivery, to *model.Consumer) *model.Delivery {
	d.ConsumerID, d.Ref, d.URL = to.ID, to.Ref, to.ShownURL
	return d
}

// revive makes a delivery due. One that was waiting keeps its place in its order group.
func revive(d *model.Delivery, now time.Time) {
	if d.ID.IsZero() {
		d.ID = model.NewID()
	}
	d.Lease, d.Tries, d.Spent = 0, 0, 0
	switch {
	case d.State != model.StateWaiting:
		d.State, d.Reason, d.DueAt, d.Order = model.StateWaiting, model.ReasonReplay, now, model.ID{}
		d.Replays++
	case d.DueAt.After(now) && !d.DueAt.Equal(model.Never):
		d.Reason, d.DueAt = model.ReasonReplay, now
	}
}
