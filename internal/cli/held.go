package cli

import (
	"net/url"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

const heldHeader = "HELD KEY\tSINCE\tID\tMESSAGE\tCONSUMER\tREASON\tDEAD\tWAITING"

func heldCommand() *cobra.Command {
	var (
		consumer string
		limit    = itemLimit(model.DefaultPageSize)
	)
	command := &cobra.Command{
		Use:   "held",
		Short: "List the order keys that wait for a dead delivery",
		Long: `List the order keys that wait for a dead delivery to a consumer with HoldOnDead, oldest first.

A key goes on when that delivery is replayed with success, or cancelled.`,
		Example:           "  jmsg held\n  jmsg held --consumer 1",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(s *session) error {
			page, err := list[model.HeldKey](s, "/v1/held-keys", url.Values{"consumer": {consumer}}, int(limit))
			if err != nil {
				return err
			}
			return answerList(s, page, "No order key is held.", heldHeader, heldRow)
		}),
	}
	textFlag(command, &consumer, "consumer", "only this consumer: its ID or its URL", completeConsumers)
	command.Flags().VarP(&limit, "limit", "n", "how many to list")
	return command
}

func heldRow(k model.HeldKey) []string {
	return []string{k.OrderKey, moment(k.DiedAt), k.MessageID.String(), k.Name, number(k.ConsumerID), string(k.Reason), number(k.Dead), number(k.Waiting)}
}

func printHeldKeys(out printer, keys []model.HeldKey) {
	out.section(heldHeader, rowsOf(keys, heldRow))
	if len(keys) == model.MaxHeldKeysInStatus {
		out.line("There may be more: `jmsg held` lists them.")
	}
}
