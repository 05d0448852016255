package cli

import (
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

func replayCommand() *cobra.Command {
	var replay model.ReplayRequest
	command := &cobra.Command{
		Use:   "replay [ID]",
		Short: "Try dead deliveries again",
		Long:  "Give deliveries a fresh set of retries. Pick them by a message's ID, --name or --consumer.",
		Example: `  jmsg replay 0198c5f2-7d1e-7a40-9c3b-5e2f8a6d4b10
  jmsg replay --consumer 1 --since 2h --dry-run
  jmsg replay --name order.created --state delivered --to 2`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(s *session) error {
			if err := pick(s.args, &replay.Selection); err != nil {
				return err
			}
			result, err := submit[model.ReplayResult](s, request{method: http.MethodPost, path: "/v1/replay", timeout: bulkTimeout}, replay)
			if err != nil {
				return err
			}
			return answer(s, result, func() { s.out.line(done(replay.DryRun, "Would replay", "Replayed", result.Replayed)) })
		}),
	}
	selectionFlags(command, &replay.Selection)
	textFlag(command, (*string)(&replay.State), "state", "dead (the default), waiting to make them due now, or delivered, cancelled or any to send again",
		oneOf("dead", "waiting", "delivered", "cancelled", "any"))
	textFlag(command, (*string)(&replay.ToConsumer), "to", "send to this `consumer` instead", completeConsumers)
	command.Flags().BoolVar(&replay.DryRun, "dry-run", false, "only count")
	return command
}

func cancelCommand() *cobra.Command {
	var cancel model.CancelRequest
	command := &cobra.Command{
		Use:               "cancel [ID]",
		Short:             "Cancel waiting deliveries",
		Long:              "Cancel deliveries that wait for a retry, their time or their turn. Pick them by a message's ID, --name or --consumer.",
		Example:           "  jmsg cancel 0198c5f2-7d1e-7a40-9c3b-5e2f8a6d4b10\n  jmsg cancel --name order.created --until 1d --dry-run",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(s *session) error {
			if err := pick(s.args, &cancel.Selection); err != nil {
				return err
			}
			result, err := submit[model.CancelResult](s, request{method: http.MethodPost, path: "/v1/cancel", timeout: bulkTimeout}, cancel)
			if err != nil {
				return err
			}
			return answer(s, result, func() { s.out.line(done(cancel.DryRun, "Would cancel", "Cancelled", result.Cancelled)) })
		}),
	}
	selectionFlags(command, &cancel.Selection)
	command.Flags().BoolVar(&cancel.DryRun, "dry-run", false, "only count")
	return command
}

// pick adds the argument, if there is one, to what the flags have selected.
func pick(args []string, selection *model.Selection) (err error) {
	switch {
	case len(args) == 1:
		if selection.ID, err = model.ParseID(args[0]); err == nil && selection.ID.IsZero() {
			err = errors.New("no message has the ID " + selection.ID.String())
		}
	case selection.Name == "" && selection.Consumer == "":
		err = errors.New("give a message's ID, --name or --consumer")
	}
	return err
}

func done(dryRun bool, would, did string, deliveries int) string {
	if dryRun {
		did = would
	}
	return did + " " + counted(deliveries, "delivery", "deliveries") + "."
}
