package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// RetryQuery asks what the history knows of consumers that have deliveries waiting for a retry.
type RetryQuery struct {
	Config *model.Config
	Counts model.Counts
	// Of has the consumers to look at.
	Of map[model.Ref]bool
	// Limit bounds each consumer's retries, and its successes.
	Limit int
}

// Retrying returns for each such consumer its latest retries, and the deliveries that have succeeded
// since the first of those failed. All have an attempt. It answers as ByRef does, and so may answer an earlier query.
func (s *Counts) Retrying(ctx context.Context, query RetryQuery) (map[model.Ref][]model.DeliveryInfo, error) {
	return s.retrying.get(ctx, func(ctx context.Context) (map[model.Ref][]model.DeliveryInfo, error) {
		refs, err := s.refsWithRetries(ctx, query.Counts)
		found := map[model.Ref][]model.DeliveryInfo{}
		for _, ref := range refs {
			if consumer := query.Config.Consumer(ref); err == nil && consumer != nil && query.Of[ref] {
				found[ref], err = s.retriesAndSuccesses(ctx, consumer, query)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("reading the retries: %w", err)
		}
		return found, nil
	})
}

// refsWithRetries spares a query for each of many short backlogs. It includes every long one.
func (s *Counts) refsWithRetries(ctx context.Context, counts model.Counts) (refs []model.Ref, err error) {
	query := "SELECT DISTINCT ref FROM jmsg_deliveries" + s.dialect.index("jmsg_deliveries_due") +
		" WHERE state = 'waiting' AND ref BETWEEN ? AND ? AND reason = 'retry'"
	err = s.eachBacklog(counts.ByRef, func(first, last model.Ref) error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		some, err := selectColumn[model.Ref](s.reader.WithContext(ctx), query, int64(first), int64(last))
		refs = append(refs, some...)
		return err
	}, func(ref model.Ref) error {
		refs = append(refs, ref)
		return nil
	})
	return refs, err
}

func (s *Counts) retriesAndSuccesses(ctx context.Context, consumer *model.Consumer, query RetryQuery) ([]model.DeliveryInfo, error) {
	retries, err := s.latestRetries(ctx, consumer.Ref, query.Limit)
	var (
		found []model.DeliveryInfo
		since time.Time
	)
	for _, d := range retries {
		// What another URL answered says nothing of today's.
		if len(d.Attempts) == 0 || d.URL != consumer.ShownURL {
			continue
		}
		found = append(found, model.DeliveryInfo{MessageID: d.MessageID, State: d.State, Attempts: d.Attempts[len(d.Attempts)-1:]})
		if at := d.Attempts[len(d.Attempts)-1].At; since.IsZero() || at.Before(since) {
			since = at
		}
	}
	if len(found) == 0 {
		return nil, err
	}
	successes, err := (&History{s.finder}).Deliveries(ctx, model.DeliveryQuery{Limit: query.Limit, Selection: model.Selection{
		Consumer: model.ConsumerChoice(strconv.FormatInt(consumer.ID, 10)), State: model.StateDelivered, Since: since,
	}}, query.Config)
	return append(found, slices.DeleteFunc(successes.Items, func(d model.DeliveryInfo) bool { return len(d.Attempts) == 0 })...), err
}

// latestRetries looks through a window of the rows that are not yet due. One that is due will soon speak for itself.
func (s *Counts) latestRetries(ctx context.Context, ref model.Ref, limit int) ([]*model.Delivery, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	tx := s.reader.WithContext(ctx)
	ids, err := selectColumn[[]byte](tx, "SELECT id FROM (SELECT id, reason, lease, due_at FROM jmsg_deliveries"+s.deliveries.waitingFor()+
		" AND due_at > ? ORDER BY due_at LIMIT ?) ahead WHERE reason = 'retry' AND lease = 0 ORDER BY due_at DESC LIMIT ?",
		int64(ref), s.Now().UnixMicro(), s.bounds.window, limit)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	args := make([]any, len(ids))
	for i, id := range ids {
		args[i] = id
	}
	return selectDeliveries(tx, s.dialect.byID+" WHERE id IN "+marks(len(ids)), args...)
}
