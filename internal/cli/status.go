package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

func statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "status",
		Short:             "Show the nodes, the queues, and how each consumer is doing",
		Example:           "  jmsg status\n  jmsg status --url https://jmsg.example.com --json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(s *session) error {
			status, err := get[model.Status](s, "/v1/status")
			if err != nil {
				return err
			}
			return answer(s, status, func() { printStatus(s.out, status) })
		}),
	}
}

func printStatus(out printer, status model.Status) {
	fields := []string{"Broker", status.Broker.Kind + ", " + upOrDown(status.Broker), "Database", status.Database.Kind + ", " + upOrDown(status.Database)}
	if status.Journal != nil {
		fields = append(fields, "Journal", journalInWords(*status.Journal))
	}
	out.fields(fields...)
	out.section("NODE\tVERSION\tSTARTED\tSPOOLED\tBROKER", rowsOf(status.Nodes, func(n model.NodeStatus) []string {
		return []string{n.Name, n.Version, moment(n.StartedAt), number(n.Sender.SpoolMessages), upOrDown(n.Broker)}
	}))
	out.section("LOST NODE\tID\tLAST SEEN\tSPOOLED\tFATE", rowsOf(status.LostNodes, lostNodeRow))
	if len(status.LostNodes) > 0 {
		out.line("Start each again with its name and data-dir, or run `jmsg dismiss NAME`.")
	}
	if !status.Database.Up {
		out.line("Other nodes are unknown while the database is away.")
	}
	out.section("QUEUE\tDEPTH\tQOS\tPARALLEL\tNODES", rowsOf(status.Queues, queueRow))
	out.section("CONSUMER\tMESSAGE\tURL\tWAITING\tDEAD\tCONDITION", rowsOf(status.Consumers, func(c model.ConsumerStatus) []string {
		waiting, dead := number(c.Waiting), number(c.Dead)
		// Older nodes do not set CountsUnknown.
		if c.CountsUnknown || !status.Database.Up {
			waiting, dead = "unknown", "unknown"
		}
		return []string{withLabel(number(c.ID), c.Label), c.MessageName, c.URL, waiting, dead, conditionOf(c)}
	}))
	out.section("ADAPTIVE CONSUMER\tOPEN\tPRESENT LIMIT", rowsOf(slices.DeleteFunc(slices.Clone(status.Consumers), lacksAdaptiveLimit), func(c model.ConsumerStatus) []string {
		return []string{number(c.ID), number(c.Health.Running), number(c.Health.Slots)}
	}))
	printHeldKeys(out, status.HeldKeys)
	out.section("TABLE\tROW\tPROBLEM", rowsOf(status.Problems, func(p model.Problem) []string {
		return []string{p.Table, numberIfAny(p.ID), p.Detail}
	}))
	if len(status.Consumers) == 0 && status.Database.Up {
		out.line("")
		out.line("There are no consumers yet. `jmsg apply --help` shows how to add one.")
	}
}

func journalInWords(journal model.JournalStatus) string {
	depth := "depth unknown"
	if journal.Depth != nil {
		depth = "depth " + number(*journal.Depth)
	}
	if journal.Behind {
		return depth + ", so the history is behind"
	}
	return depth
}

func lostNodeRow(n model.LostNode) []string {
	fate := "died, or is cut off"
	if n.Stopped {
		fate = "stopped"
	}
	return []string{n.Name, n.ID.String(), moment(n.SeenAt), number(n.Sender.SpoolMessages), fate}
}

// lacksAdaptiveLimit is also true while no node sends to the consumer.
func lacksAdaptiveLimit(c model.ConsumerStatus) bool { return !c.Adaptive || c.Health.Slots == 0 }

func conditionOf(c model.ConsumerStatus) string {
	switch condition := string(c.Condition); {
	case c.Condition == model.ConditionOK:
		return condition
	case strings.HasPrefix(c.Diagnosis, condition):
		return c.Diagnosis
	default:
		return condition + ": " + c.Diagnosis
	}
}

func upOrDown(backEnd model.BackEndStatus) string {
	if backEnd.Up && backEnd.ReadOnly {
		return "read-only since " + moment(backEnd.Since)
	}
	if backEnd.Up {
		return "up"
	}
	return strings.TrimSuffix("down since "+moment(backEnd.Since)+": "+backEnd.Error, ": ")
}

func queueRow(q model.QueueStatus) []string {
	depth, parallel := "unknown", number(q.ParallelCount)
	if q.Depth != nil {
		depth = number(*q.Depth)
	}
	if q.Held {
		parallel = "held"
	}
	return []string{q.Name, depth, number(q.QOS), parallel, strings.Join(q.Nodes, ", ")}
}
