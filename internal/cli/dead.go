package cli

import (
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

func deadCommand() *cobra.Command {
	var (
		selection model.Selection
		each      bool
		limit     = itemLimit(model.DefaultPageSize)
	)
	command := &cobra.Command{
		Use:               "dead",
		Short:             "Show the deliveries that were given up",
		Long:              "Count the dead deliveries by consumer and cause. With --list or a filter, list them one by one, newest first.",
		Example:           "  jmsg dead\n  jmsg dead --list\n  jmsg dead --consumer 1 --since 2h",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	command.RunE = run(func(s *session) error {
		if each || selection != (model.Selection{}) || command.Flags().Changed("limit") {
			return listDead(s, selection, int(limit))
		}
		return groupDead(s)
	})
	selectionFlags(command, &selection)
	command.Flags().BoolVar(&each, "list", false, "list each delivery")
	command.Flags().VarP(&limit, "limit", "n", "how many to list")
	return command
}

func groupDead(s *session) error {
	groups, err := get[model.DeadGroups](s, "/v1/dead")
	if err != nil {
		return err
	}
	return answer(s, groups, func() {
		switch {
		case groups.At.IsZero():
			s.out.line("The node is still counting. Try again in a moment, or use --list.")
		case len(groups.Items) == 0:
			s.out.line("There are no dead deliveries.")
		default:
			s.out.table("COUNT\tMESSAGE\tCONSUMER\tURL\tREASON\tLATEST", rowsOf(groups.Items, func(g model.DeadGroup) []string {
				return []string{number(g.Count), g.Name, numberIfAny(g.ConsumerID), g.URL, string(g.Reason), moment(g.LastAt)}
			}))
		}
	})
}

func listDead(s *session, of model.Selection, limit int) error {
	filters := url.Values{
		"state": {string(model.StateDead)}, "name": {of.Name}, "consumer": {string(of.Consumer)}, "reason": {string(of.Reason)},
		"tag": {string(of.Tag)}, "orderKey": {of.OrderKey},
	}
	for name, at := range map[string]time.Time{"since": of.Since, "until": of.Until} {
		if !at.IsZero() {
			filters.Set(name, at.Format(time.RFC3339Nano))
		}
	}
	page, err := list[model.DeliveryInfo](s, "/v1/deliveries", filters, limit)
	if err != nil {
		return err
	}
	return answerList(s, page, "No dead delivery matches.", "SENT\tID\tMESSAGE\tCONSUMER\tREASON\tSTATUS\tLAST ANSWER", func(d model.DeliveryInfo) []string {
		var last model.Attempt
		if len(d.Attempts) > 0 {
			last = d.Attempts[len(d.Attempts)-1]
		}
		return []string{moment(d.SentAt), d.MessageID.String(), d.Name, numberIfAny(d.ConsumerID), string(d.Reason), numberIfAny(last.Status), attemptDetail(last)}
	})
}
