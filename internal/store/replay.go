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
	// toNames has that row's consumer for each of its names.
	toNames               []*model.Consumer
	copies, skipDelivered bool
}

// Replay makes the selected deliveries due with a fresh set of retries, the oldest message first.
// It counts what it did, also with an error. Wake the relay afterwards.
func (s *Revisions) Replay(ctx context.Context, request model.ReplayRequest, config *model.Config) (model.ReplayResult, error) {
	p, err := newReplay(request, config)
	if err != nil {
		return model.ReplayResult{}, err
	}
	if !p.id.IsZero() {
		e, err := s.entryOf(ctx, p.id)
		if err != nil {
			return model.ReplayResult{}, err
		}
		if !p.owners.knows(e) {
			return model.ReplayResult{}, notInHistory(p.id)
		}
		if e.isErased() {
			return model.ReplayResult{}, erasedAlready(model.CodeConflict, e.id, e.erasedAt, "it cannot be replayed")
		}
		if e.isCut() {
			return model.ReplayResult{}, model.Errorf(model.CodeConflict,
				"message %s has %d bytes, of which only %d are kept, so it cannot be replayed", e.id, e.size, model.MaxMessageBytes)
		}
	}
	if p.sent, err = s.recordedPart(ctx, p.sent); err != nil {
		return model.ReplayResult{}, fmt.Errorf("replaying: %w", err)
	}
	p.sent.oldestFirst = true
	done, err := s.revise(ctx, p.selection, request.DryRun, p)
	s.recount(done, request.DryRun)
	result := model.ReplayResult{
		Replayed: done.changed, Moved: done.moved, Repeated: done.repeated, Scheduled: done.scheduled, LeftScheduled: done.leftScheduled,
		Erased: done.erased,
	}
	if err != nil {
		return result, fmt.Errorf("replaying, after %d deliveries: %w", done.changed, err)
	}
	return result, nil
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
	if p.copies, p.skipDelivered = request.Copy, request.SkipDelivered; err == nil && to.picksAll() && (p.copies || p.skipDelivered) {
		err = invalid("toConsumer", "copy and skipDelivered need a toConsumer")
	}
	if err != nil || to.picksAll() {
		return p, err
	}
	to.today = slices.DeleteFunc(to.today, func(c *model.Consumer) bool { return p.owners != nil && (!p.owners.has(c) || isTurnedAway(c)) })
	if len(to.today) == 0 && p.owners != nil {
		return p, &model.Error{Code: model.CodeForbidden, Field: "toConsumer", Detail: "toConsumer must be a consumer of the team's own that gets messages"}
	}
	p.owners = p.owners.forRedirect(p.selection, p.copies)
	if rows := len(slices.Collect(model.ByRow(to.today))); rows != 1 {
		return p, invalid("toConsumer", "toConsumer matches %d rows of %s; give the ID of one", rows, model.TableConsumers)
	}
	p.to, p.toNames = to.today[0], to.today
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
	if !e.isErased() {
		p.applyToWhole(r, e, now)
		return
	}
	var unsaved revision
	p.applyToWhole(&unsaved, e, now)
	r.erased, r.erasedRepeats = r.erased+unsaved.changed, r.erasedRepeats+unsaved.repeated
}

func (p replay) applyToWhole(r *revision, e *entry, now time.Time) {
	picked := slices.DeleteFunc(slices.Clone(e.deliveries), func(d *model.Delivery) bool {
		return !p.picks(d, now) || stateOf(d, now) == model.StateRunning
	})
	if len(picked) == 0 || e.isCut() {
		return
	}
	if len(p.toNames) > 1 {
		p.to = cmp.Or(consumerOf(p.toNames, model.NameKey(e.message.Name)), p.to)
	}
	switch {
	case isForNobody(picked[0]):
		for _, d := range p.replaceNobody(r, e, picked[0]) {
			revive(r, e, d, p.dueTime(e, d, now), now)
		}
	case p.to != nil:
		p.redirect(r, e, picked, now)
	default:
		for _, d := range picked {
			if !d.DueAt.Equal(model.Never) {
				reviveUnlessScheduled(r, e, d, p.dueTime(e, d, now), now)
			}
		}
	}
}

// overridesSchedule reports whether the selection names scheduled deliveries, and does not just happen to hold some.
func (p replay) overridesSchedule() bool {
	return p.reason == model.ReasonScheduled || !p.id.IsZero() && p.state == model.StateWaiting
}

// dueTime is now, or the time that the sender scheduled if the delivery has yet to be sent for the first time.
func (p replay) dueTime(e *entry, d *model.Delivery, now time.Time) time.Time {
	switch {
	case p.overridesSchedule() || wasSent(d):
	case d.State == model.StateWaiting:
		if d.Reason == model.ReasonScheduled && d.DueAt.After(now) {
			return d.DueAt
		}
	case e.message.DeliverAt.After(now):
		return e.message.DeliverAt
	}
	return now
}

func wasSent(d *model.Delivery) bool { return d.Tries > 0 || d.State == model.StateDelivered }

// replaceNobody gives a message that had no consumer a delivery for each of today's, if there are any.
func (p replay) replaceNobody(r *revision, e *entry, nobody *model.Delivery) []*model.Delivery {
	var consumers []*model.Consumer
	if p.to != nil {
		consumers = []*model.Consumer{p.to}
	} else if route := p.config.Route(e.message.Name); route != nil && !route.Event { // a real event never lacks consumers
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

// redirect sends the message to the other row, once.
func (p replay) redirect(r *revision, e *entry, picked []*model.Delivery, now time.Time) {
	d, due := p.carrier(e, picked), now
	if !slices.ContainsFunc(picked, wasSent) {
		due = p.dueTime(e, d, now)
	}
	switch {
	case d.Ref != p.to.Ref:
		if !d.ID.IsZero() {
			r.moved++
		}
		revive(r, e, address(d, p.to), due, now)
	case stateOf(d, now) == model.StateRunning || d.DueAt.Equal(model.Never):
	case d.State != model.StateDelivered || !p.skipDelivered:
		reviveUnlessScheduled(r, e, d, due, now)
	}
}

// carrier returns the delivery that takes the message to the other row: the one that the row has already,
// else a picked one that did not succeed, else a new one. So no success leaves the record.
func (p replay) carrier(e *entry, picked []*model.Delivery) *model.Delivery {
	if i := slices.IndexFunc(e.deliveries, func(d *model.Delivery) bool { return d.Ref == p.to.Ref }); i >= 0 {
		return e.deliveries[i]
	}
	if i := slices.IndexFunc(picked, func(d *model.Delivery) bool { return d.State != model.StateDelivered }); i >= 0 && !p.copies {
		return picked[i]
	}
	return e.newDelivery()
}

func address(d *model.Delivery, to *model.Consumer) *model.Delivery {
	d.ConsumerID, d.Ref, d.URL = to.ID, to.Ref, to.ShownURL
	return d
}

// reviveUnlessScheduled leaves alone a delivery that would only go on waiting.
func reviveUnlessScheduled(r *revision, e *entry, d *model.Delivery, due, now time.Time) {
	if d.State == model.StateWaiting && due.After(now) {
		r.leftScheduled++
		return
	}
	revive(r, e, d, due, now)
}

// revive makes a delivery due, and starts its time to expire anew. One that was waiting keeps its place in its order group.
func revive(r *revision, e *entry, d *model.Delivery, due, now time.Time) {
	if d.State == model.StateDelivered {
		r.repeated++
		if d.ID.IsZero() && !slices.Contains(r.shrunk, e) {
			r.shrunk = append(r.shrunk, e)
		}
	}
	if d.ID.IsZero() {
		d.ID = model.NewID()
	}
	reason := model.ReasonReplay
	if due.After(now) {
		reason = model.ReasonScheduled
		r.scheduled++
	}
	d.Lease, d.Tries, d.Spent, d.FirstDue = 0, 0, 0, due
	switch {
	case d.State != model.StateWaiting:
		d.State, d.Reason, d.DueAt, d.Order = model.StateWaiting, reason, due, model.ID{}
		d.Replays++
	case d.DueAt.After(due) && !d.DueAt.Equal(model.Never):
		d.Reason, d.DueAt = reason, due
	}
	r.save(d)
}
