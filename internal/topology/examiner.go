package topology

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// repairsPerExamination spaces the looks at a risky queue, since the broker logs each as an error.
	repairsPerExamination = 15

	trustAdvice = " Listing the queue in the setting trusted-queues dismisses this."
)

// examination is what is known of the risks of one queue.
type examination struct {
	risks []string
	// again is when to look next, or zero for a queue that was found safe.
	again time.Time
}

// examine asks the broker about the queues that are new or due. An adopted queue keeps its own arguments, which may drop messages.
func (r *Reconciler) examine(ctx context.Context) {
	sources, deadline := r.Sources(), time.Now().Add(roundBudget)
	maps.DeleteFunc(r.examined, func(source model.Source, _ examination) bool {
		_, read := slices.BinarySearchFunc(sources, source, compareSources)
		return !read
	})
	for _, source := range sources {
		last, known := r.examined[source]
		if known && (last.again.IsZero() || time.Now().Before(last.again)) || r.trusts(source) || r.declarer.queues[source] != nil {
			continue
		}
		risks, err := r.options.Broker.Risks(ctx, source)
		if errors.Is(err, model.ErrUnavailable) {
			break
		}
		next := examination{risks: risks}
		if err != nil {
			next.risks = last.risks
		}
		if err != nil || len(risks) > 0 {
			next.again = time.Now().Add(repairsPerExamination * r.options.RepairEvery)
		}
		if r.examined[source] = next; time.Now().After(deadline) {
			break
		}
	}
	r.publishRisks(sources)
}

// doubtExaminations has every queue examined again, as any may have been replaced.
func (r *Reconciler) doubtExaminations() {
	for source, last := range r.examined {
		r.examined[source] = examination{risks: last.risks, again: time.Now()}
	}
}

func (r *Reconciler) trusts(source model.Source) bool {
	return slices.ContainsFunc(r.options.Trusted, func(name string) bool {
		return model.NameKey(name) == model.NameKey(source.Queue) || model.NameKey(name) == model.NameKey(source.Name())
	})
}

func (r *Reconciler) publishRisks(sources []model.Source) {
	var problems []model.Problem
	for _, source := range sources {
		for _, risk := range r.examined[source].risks {
			problem := model.Problem{Table: model.TableMessages, ID: r.plan.rowOf(source), Detail: risk + trustAdvice}
			if problems = append(problems, problem); !slices.Contains(*r.risks.Load(), problem) {
				r.options.Logger.Warn("a queue may lose messages", "table", problem.Table, "id", problem.ID, "detail", problem.Detail)
			}
		}
	}
	r.risks.Store(&problems)
}
