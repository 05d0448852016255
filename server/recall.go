package server

import (
	"context"
	"net/http"
	"slices"

	"github.com/jmsg-relay/jmsg/internal/flow"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// recallFailures adds to healths the failures that no live node has seen, as after a restart.
// The deliveries that wait for a retry tell of them.
func recallFailures(ctx context.Context, from *store.Counts, config *model.Config, counts model.Counts, healths map[int64]model.Health) {
	query := store.RetryQuery{Config: config, Counts: counts, Of: map[model.Ref]bool{}, Limit: flow.TrendMessages}
	for _, c := range config.Consumers {
		if health := healths[c.ID]; counts.ByRef[c.Ref].Waiting > 0 && !c.Paused && health.FailingSince.IsZero() && health.Running == 0 {
			query.Of[c.Ref] = true
		}
	}
	if len(query.Of) == 0 {
		return
	}
	found, _ := from.Retrying(ctx, query) // the last answer will do, and the counts report a database in trouble
	for ref := range query.Of {
		id := config.Consumer(ref).ID
		health, recalled := healths[id], model.Health{}
		trendOf(found[ref]).Describe(&recalled)
		if recalled.AttemptedAt.After(health.AttemptedAt) {
			healths[id] = mergeHealth(health, recalled)
		}
	}
}

func trendOf(deliveries []model.DeliveryInfo) *flow.Trend {
	outcomes := make([]flow.Outcome, len(deliveries))
	for i, d := range deliveries {
		last := d.Attempts[len(d.Attempts)-1]
		outcomes[i] = flow.Outcome{Message: d.MessageID, At: last.At, Error: last.Error}
		if last.Error != "" && last.Status >= http.StatusMultipleChoices {
			outcomes[i].Failure = model.ReasonBadStatus
		}
	}
	slices.SortFunc(outcomes, func(a, b flow.Outcome) int { return a.At.Compare(b.At) })
	var trend flow.Trend
	for _, outcome := range outcomes {
		trend.Add(outcome)
	}
	return &trend
}
