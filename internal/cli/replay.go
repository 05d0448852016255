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
		Long: "Give deliveries a fresh set of retries. Pick them by a message's ID, --name, --consumer, --tag or --order-key.\n" +
			"A scheduled message keeps its time, unless you pick it with --state waiting and its ID or --reason scheduled.",
		Example: `  jmsg replay 0198c5f2-7d1e-7a40-9c3b-5e2f8a6d4b10
  jmsg replay --consumer 1 --since 2h --dry-run
  jmsg replay --name order.created --state delivered --to 2 --skip-delivered
  jmsg replay --consumer 1 --to 2 --copy`,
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
			return answer(s, result, func() { printReplay(s.out, replay, result) })
		}),
	}
	selectionFlags(command, &replay.Selection)
	textFlag(command, (*string)(&replay.State), "state", "dead (the default), waiting to make them due now, or delivered, cancelled or any to send again",
		oneOf("dead", "waiting", "delivered", "cancelled", "any"))
	textFlag(command, (*string)(&replay.ToConsumer), "to", "move the deliveries to this `consumer`; delivered ones are copied", completeConsumers)
	command.Flags().BoolVar(&replay.Copy, "copy", false, "with --to, copy them all, so that their own consumer keeps them")
	command.Flags().BoolVar(&replay.SkipDelivered, "skip-delivered", false, "with --to, skip the messages that it has taken already")
	command.Flags().BoolVar(&replay.DryRun, "dry-run", false, "only count")
	return command
}

func printReplay(out printer, asked model.ReplayRequest, result model.ReplayResult) {
	out.line(done(asked.DryRun, "Would replay", "Replayed", result.Replayed))
	moved, repeated := "from another consumer, which no longer has them.", "to a consumer that has had the message."
	if asked.DryRun {
		moved = "from another consumer, which loses them; --copy leaves them there too."
		if asked.ToConsumer != "" {
			repeated = "to a consumer that has had the message; --skip-delivered leaves them out."
		}
	}
	printPart(out, result.Moved, "moves", "move", moved)
	printPart(out, result.Repeated, "goes", "go", repeated)
	printPart(out, result.Scheduled, "waits", "wait", "for the time that the sender scheduled.")
	printPart(out, result.LeftScheduled, "other stays", "others stay", "scheduled; --state waiting --reason scheduled sends them now.")
	printPart(out, result.Erased, "other is of an erased message,", "others are of erased messages,", "and cannot be replayed.")
}

// printPart tells of a count, unless that is 0.
func printPart(out printer, count int, one, many, rest string) {
	if count > 0 {
		out.line(counted(count, one, many) + " " + rest)
	}
}

func cancelCommand() *cobra.Command {
	var cancel model.CancelRequest
	var key string
	command := &cobra.Command{
		Use:   "cancel [ID]",
		Short: "Cancel waiting deliveries, or dismiss dead ones",
		Long: "Cancel deliveries that wait for a retry, their time or their turn. Pick them by a message's ID, --name, --consumer, --tag or --order-key.\n" +
			"With --name and --key, or the ID of a scheduled message, the cancel also holds while that is still in a queue or a spool.",
		Example:           "  jmsg cancel 0198c5f2-7d1e-7a40-9c3b-5e2f8a6d4b10\n  jmsg cancel --name order.unpaid --key order-42\n  jmsg cancel --name order.created --until 1d --dry-run\n  jmsg cancel --consumer 1 --state dead",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(s *session) error {
			if err := pick(s.args, &cancel.Selection); err != nil {
				return err
			}
			if key != "" {
				cancel.Key = &key
			}
			result, err := submit[model.CancelResult](s, request{method: http.MethodPost, path: "/v1/cancel", timeout: bulkTimeout}, cancel)
			if err != nil {
				return err
			}
			return answer(s, result, func() { printCancel(s.out, cancel, result) })
		}),
	}
	selectionFlags(command, &cancel.Selection)
	textFlag(command, (*string)(&cancel.State), "state", "waiting (the default), or dead to dismiss those", oneOf("waiting", "dead"))
	textFlag(command, &key, "key", "with --name, the message that has this idempotency key", cobra.NoFileCompletions)
	command.Flags().BoolVar(&cancel.AlsoRunning, "also-running", false, "also cancel those that are being sent, which may still arrive")
	command.Flags().BoolVar(&cancel.DryRun, "dry-run", false, "only count")
	return command
}

func printCancel(out printer, asked model.CancelRequest, result model.CancelResult) {
	if !result.HoldsUntil.IsZero() {
		printEarlyCancel(out, asked, result)
		return
	}
	out.line(done(asked.DryRun, "Would cancel", "Cancelled", result.Cancelled))
	if asked.AlsoRunning {
		printPart(out, result.Running, "of them is", "of them are", "being sent, and may still arrive.")
	} else {
		printPart(out, result.Running, "other is", "others are", "being sent, and retried after a failure; --also-running cancels those too.")
	}
}

func printEarlyCancel(out printer, asked model.CancelRequest, result model.CancelResult) {
	holds := "holds"
	if asked.DryRun {
		holds = "would hold"
	}
	out.line("The history does not have the message yet. The cancel " + holds + " for it until " + moment(result.HoldsUntil) + ".")
	if result.MaybeSent {
		out.line("A node has just read it, so its first attempts may go out.")
	} else if asked.ID.IsDerived() {
		out.line("A message that is neither scheduled nor has a key is delivered all the same.")
	}
}

// pick adds the argument, if there is one, to what the flags have selected.
func pick(args []string, selection *model.Selection) (err error) {
	switch {
	case len(args) == 1:
		if selection.ID, err = model.ParseID(args[0]); err == nil && selection.ID.IsZero() {
			err = errors.New("no message has the ID " + selection.ID.String())
		}
	case selection.Name == "" && selection.Consumer == "" && selection.Tag == "" && selection.OrderKey == "":
		err = errors.New("give a message's ID, --name, --consumer, --tag or --order-key")
	}
	return err
}

func done(dryRun bool, would, did string, deliveries int) string {
	if dryRun {
		did = would
	}
	return did + " " + counted(deliveries, "delivery", "deliveries") + "."
}
