package cli

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

var completeSchedules = fromNode("/v1/schedules", func(page model.Page[model.ScheduleStatus]) (choices []cobra.Completion) {
	for _, s := range page.Items {
		choices = choice(choices, s.ScheduleName, s.Cron)
	}
	return choices
})

func scheduleCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "schedule",
		Short:   "List, run and pause recurring messages",
		Long:    "List, run and pause recurring messages. `jmsg apply` adds and changes them.",
		Example: "  jmsg schedule list\n  jmsg schedule run nightly-report",
	},
		listSchedulesCommand(),
		onSchedule("run", "Send a schedule's message now, beside its ticks", runSchedule),
		onSchedule("pause", "Leave out a schedule's ticks", func(s *session) error { return pauseSchedule(s, true, "Paused") }),
		onSchedule("resume", "Let a paused schedule tick again", func(s *session) error { return pauseSchedule(s, false, "Resumed") }),
	)
}

func listSchedulesCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "list",
		Short:             "List the schedules, with their last and next ticks",
		Example:           "  jmsg schedule list",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(s *session) error {
			page, err := list[model.ScheduleStatus](s, "/v1/schedules", nil, maxItems)
			if err != nil {
				return err
			}
			return answerList(s, page, "There are no schedules.", "SCHEDULE\tMESSAGE\tCRON\tZONE\tLAST\tNEXT", func(c model.ScheduleStatus) []string {
				next := cmp.Or(c.Problem, "paused")
				if len(c.Next) > 0 {
					next = moment(c.Next[0])
				}
				return []string{c.ScheduleName, c.MessageName, c.Cron, c.TimeZone, moment(c.LastAt), next}
			})
		}),
	}
}

func onSchedule(verb, short string, work func(*session) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " SCHEDULE", Short: short, Example: "  jmsg schedule " + verb + " nightly-report",
		Args: cobra.ExactArgs(1), ValidArgsFunction: firstArg(completeSchedules), RunE: run(work),
	}
}

func schedulePath(s *session) string { return "/v1/config/schedules/" + url.PathEscape(s.args[0]) }

func runSchedule(s *session) error {
	result, err := call[model.SendResult](s, post(schedulePath(s)+"/run"))
	if err != nil {
		return err
	}
	return answer(s, result, func() { s.out.line(fmt.Sprintf("%s %s", result.ID, result.Status)) })
}

func pauseSchedule(s *session, paused bool, did string) error {
	entry, err := submit[model.ScheduleEntry](s, request{method: http.MethodPatch, path: schedulePath(s)}, struct {
		Paused bool `json:"paused"`
	}{paused})
	if err != nil {
		return err
	}
	return answer(s, entry, func() { s.out.line(fmt.Sprintf("%s the schedule %s.", did, entry.ScheduleName)) })
}

// listSchedulesIfNeeded gives a request without schedules an empty list of them only where that prunes some.
// A node prunes schedules only by a request that lists them, and an older node refuses the list.
func listSchedulesIfNeeded(s *session, wanted *model.ApplyRequest) error {
	if !wanted.Prune || len(wanted.Schedules) > 0 {
		return nil
	}
	today, err := get[model.Configuration](s, "/v1/config")
	if len(today.Schedules) > 0 {
		wanted.Schedules = []model.ScheduleEntry{}
	}
	return err
}
