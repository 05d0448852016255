package server

import (
	"cmp"
	"slices"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// maxSecretProblems bounds a node's report, since a missing folder makes every such row bad.
const maxSecretProblems = 100

// secretProblems are those of the rows that refer to secrets. The configuration may be nil.
func secretProblems(config *model.Config) (problems []model.Problem) {
	if config == nil {
		return nil
	}
	for _, p := range config.Problems {
		at, found := slices.BinarySearchFunc(config.Rows.Consumers, p.ID, func(row model.ConsumerRow, id int64) int { return cmp.Compare(row.ID, id) })
		if p.Table == model.TableConsumers && found && config.Rows.Consumers[at].UsesSecrets() && len(problems) < maxSecretProblems {
			problems = append(problems, p)
		}
	}
	return problems
}

// secretProblemsElsewhere are those that other nodes have with their files, and this one has not.
func secretProblemsElsewhere(config *model.Config, others []store.NodeReport) (problems []model.Problem) {
	for _, report := range others {
		for _, p := range report.SecretProblems {
			if !slices.Contains(config.Problems, p) {
				p.Detail += " on the node " + report.Status.Name
				problems = append(problems, p)
			}
		}
	}
	return problems
}
