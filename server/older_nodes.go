package server

import (
	"fmt"
	"slices"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// olderNodeProblems warns of each live node of the first release while a row asks for what that does not know.
func olderNodeProblems(config *model.Config, reports []store.NodeReport) (problems []model.Problem) {
	for _, report := range reports {
		if !report.FirstRelease {
			continue
		}
		if term := firstNewTerm(config); term != "" {
			problems = append(problems, model.Problem{Table: problemOfNode, Detail: fmt.Sprintf(
				"%s: its version %s delivers as if there were no %s; upgrade or stop it", report.Status.Name, report.Status.Version, term)})
		}
	}
	return problems
}

// firstNewTerm names a cell that the first release ignores, the most harmful kind first.
func firstNewTerm(config *model.Config) string {
	if i := slices.IndexFunc(config.Rows.Messages, func(r model.MessageRow) bool { return r.Subscribers != "" }); i >= 0 {
		return fmt.Sprintf("Subscribers in row %d of %s", config.Rows.Messages[i].ID, model.TableMessages)
	}
	if i := slices.IndexFunc(config.Rows.Consumers, model.ConsumerRow.UsesSecrets); i >= 0 {
		return fmt.Sprintf("file for the ${secret:…} in row %d of %s", config.Rows.Consumers[i].ID, model.TableConsumers)
	}
	if i := slices.IndexFunc(config.Consumers, hasPatternForSenders); i >= 0 {
		return fmt.Sprintf("row %d of %s, which has a pattern", config.Consumers[i].ID, model.TableConsumers)
	}
	for _, row := range config.Rows.Consumers {
		if column := firstNewColumn(row); column != "" {
			return fmt.Sprintf("%s in row %d of %s", column, row.ID, model.TableConsumers)
		}
	}
	if i := slices.IndexFunc(config.Routes, func(r *model.Route) bool { return r.Retention > 0 || r.Tagger != nil }); i >= 0 {
		return fmt.Sprintf("Retention or Tags in row %d of %s", config.Routes[i].ID, model.TableMessages)
	}
	if i := slices.IndexFunc(config.Routes, func(r *model.Route) bool { return r.BodySchema != nil }); i >= 0 {
		return fmt.Sprintf("BodySchema in row %d of %s", config.Routes[i].ID, model.TableMessages)
	}
	if i := slices.IndexFunc(config.Routes, func(r *model.Route) bool { return r.ExpireAfter > 0 }); i >= 0 {
		return fmt.Sprintf("ExpireAfter in row %d of %s", config.Routes[i].ID, model.TableMessages)
	}
	return ""
}

// hasPatternForSenders leaves out the events, which pass through no queue that an older node reads.
func hasPatternForSenders(c *model.Consumer) bool {
	return c.Pattern != "" && (c.Route == nil || !c.Route.Event)
}

func firstNewColumn(row model.ConsumerRow) string {
	for _, cell := range []struct {
		column string
		set    bool
	}{
		{"Transform", row.Transform != ""}, {"OAuth", row.OAuth != ""}, {"BatchSize", row.BatchSize != nil},
		{"ExpireAfter", row.ExpireAfter != nil && *row.ExpireAfter > 0}, {"HoldOnDead", row.HoldOnDead != nil && *row.HoldOnDead},
		{"MaxRetryCount", row.MaxRetryCount != nil}, {"DelayTime", row.DelayTime != nil}, {"Backoff", row.Backoff != nil},
		{"MaxDelayTime", row.MaxDelayTime != nil}, {"Adaptive", row.Adaptive != nil && *row.Adaptive},
	} {
		if cell.set {
			return cell.column
		}
	}
	return ""
}
