package relay

import (
	"context"
	"maps"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// orphanGrace is how long deliveries wait for their deleted row to be inserted again.
const orphanGrace = time.Minute

// orphans are the refs that have waiting deliveries and no row.
type orphans struct {
	since map[model.Ref]time.Time
	// removed has the URL that a row had when it went, which its deliveries may not have seen yet.
	removed map[model.Ref]removedRow
}

type removedRow struct {
	url string
	at  time.Time
}

func (o *orphans) rememberURLsLocked(before, after *model.Config) {
	if before == nil {
		o.removed = map[model.Ref]removedRow{}
		return
	}
	maps.DeleteFunc(o.removed, func(_ model.Ref, row removedRow) bool { return time.Since(row.at) > time.Hour })
	for _, consumer := range before.Consumers {
		if after.Consumer(consumer.Ref) == nil {
			o.removed[consumer.Ref] = removedRow{url: consumer.ShownURL, at: time.Now()}
		}
	}
}

func (o *orphans) findLocked(backlog []model.Due, config *model.Config, now time.Time) {
	known := o.since
	o.since = map[model.Ref]time.Time{}
	for _, due := range backlog {
		if !due.Ref.IsCallback() && config.Consumer(due.Ref) == nil {
			if o.since[due.Ref] = now; !known[due.Ref].IsZero() {
				o.since[due.Ref] = known[due.Ref]
			}
		}
	}
}

// rehomeOrphans moves deliveries whose row is gone to a row with the same name and URL, or after
// the grace makes them dead. It stops after half a second, and goes on at the next call.
func (r *Relay) rehomeOrphans(ctx context.Context) error {
	r.mu.Lock()
	since, removed := r.orphans.since, maps.Clone(r.orphans.removed)
	r.mu.Unlock()
	if len(since) == 0 {
		return nil
	}
	// The deliveries may be for a row that another node saw first.
	if err := r.options.Reload(ctx); err != nil {
		return err
	}
	config, stopAt := r.currentConfig(), time.Now().Add(time.Second/2)
	for ref, orphanedAt := range since {
		expired := time.Since(orphanedAt) >= orphanGrace
		for changed := 1; changed > 0 && config.Consumer(ref) == nil && time.Now().Before(stopAt); {
			var err error
			changed, err = r.store.Amend(ctx, ref, func(d *model.Delivery) bool {
				return rehome(d, config, removed[ref].url, expired, r.store.Now())
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// rehome reports whether it changed the delivery.
func rehome(d *model.Delivery, config *model.Config, lastURL string, expired bool, now time.Time) bool {
	if lastURL != "" {
		d.URL = lastURL
	}
	if route := config.Route(d.NameKey); route != nil {
		if heir := route.ConsumerAt(d.URL); heir != nil {
			d.ConsumerID, d.Ref = heir.ID, heir.Ref
			return true
		}
	}
	if expired {
		end(d, model.StateDead, model.ReasonConsumerRemoved, now)
	}
	return expired
}
