package cli

import (
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

func eraseCommand() *cobra.Command {
	var erase model.EraseRequest
	command := &cobra.Command{
		Use:   "erase [ID]",
		Short: "Remove the content of messages from the history, for good",
		Long: "Cancel what the messages wait for, and remove their bodies, meta, tags, keys and kept answers. Their IDs and outcomes stay.\n" +
			"Pick them by an ID, by --tag, or by --name with --since or --until. This cannot be undone, so try --dry-run first.",
		Example:           "  jmsg erase --tag customer:4711 --dry-run\n  jmsg erase --tag customer:4711\n  jmsg erase --name order.created --until 30d",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(s *session) error {
			selection := erase.Selection()
			if len(s.args) == 0 && erase.Tag == "" && (erase.Name == "" || erase.Since.IsZero() && erase.Until.IsZero()) {
				return errors.New("give a message's ID, --tag, or --name with --since or --until")
			}
			if err := pick(s.args, &selection); err != nil {
				return err
			}
			erase.ID = selection.ID
			result, err := submit[model.EraseResult](s, request{method: http.MethodPost, path: "/v1/erase", timeout: bulkTimeout}, erase)
			if err != nil {
				return err
			}
			return answer(s, result, func() { printErase(s.out, erase.DryRun, result) })
		}),
	}
	tagFlag(command, &erase.Tag)
	textFlag(command, &erase.Name, "name", "only messages of this name", completeNames)
	spanFlags(command, &erase.Since, &erase.Until)
	command.Flags().BoolVar(&erase.DryRun, "dry-run", false, "only count")
	return command
}

func printErase(out printer, dryRun bool, result model.EraseResult) {
	verb := "Erased "
	if dryRun {
		verb = "Would erase "
	}
	out.line(verb + counted(result.Erased, "message", "messages") + ".")
	if result.Cancelled > 0 {
		out.line(done(dryRun, "Would cancel", "Cancelled", result.Cancelled))
	}
	printPart(out, result.Running, "of them is", "of them are", "being sent, and may still arrive.")
}
