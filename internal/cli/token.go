package cli

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

func tokenCommand() *cobra.Command {
	return group(&cobra.Command{
		Use:     "token",
		Short:   "Create, list and revoke tokens",
		Example: "  jmsg token create shop --role sender --messages 'order.*'\n  jmsg token list\n  jmsg token revoke 1",
	}, createTokenCommand(), listTokensCommand(), revokeTokenCommand())
}

func createTokenCommand() *cobra.Command {
	var (
		grant     model.TokenRequest
		rateLimit float64
	)
	command := &cobra.Command{
		Use:               "create NAME",
		Short:             "Create a token, and print it this once",
		Example:           "  jmsg token create shop --role sender --messages 'order.*'\n  jmsg token create shop-ci --role editor --team shop --expires 90d\n  jmsg token create prometheus --role viewer > jmsg-token",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	command.RunE = run(func(s *session) error {
		if command.Flags().Changed("messages") && len(grant.Messages) == 0 {
			return model.Errorf(model.CodeInvalid, "--messages is empty; leave it out for a token without a limit")
		}
		if command.Flags().Changed("rate-limit") {
			grant.RateLimit = &rateLimit
		}
		grant.Name = s.args[0]
		token, err := submit[model.Token](s, post("/v1/tokens"), grant)
		if err != nil {
			return err
		}
		return answer(s, token, func() {
			s.notes.line(fmt.Sprintf("Created the %s token %d. Keep it: it is not shown again.", token.Role, token.ID))
			s.out.line(token.Token)
		})
	})
	textFlag(command, (*string)(&grant.Role), "role", "admin, editor, reader, viewer, sender or worker",
		oneOf("admin", "editor", "reader", "viewer", "sender", "worker"))
	command.Flags().Var((*givenText)(&grant.Team), "team", "limit the token to what belongs to this `team`; an editor needs one")
	command.Flags().StringSliceVar(&grant.Messages, "messages", nil, "limit a sender or a worker to these `names` and missions, in which * matches anything")
	command.Flags().Var((*futureTime)(&grant.ExpiresAt), "expires", "end the token after a while, such as 90d, or at a time (default: never)")
	command.Flags().Float64Var(&rateLimit, "rate-limit", 0, "the most `messages` a second that it may send to each node (default: no limit)")
	_ = command.MarkFlagRequired("role") // the flag is there
	return command
}

func listTokensCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "list",
		Short:             "List the tokens, without their secrets",
		Example:           "  jmsg token list",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(s *session) error {
			page, err := list[model.Token](s, "/v1/tokens", nil, maxItems)
			if err != nil {
				return err
			}
			return answerList(s, page, "There are no tokens.", "ID\tNAME\tROLE\tCREATED\tLAST USED\tEXPIRES\tTEAM\tPER SECOND\tMESSAGES", func(t model.Token) []string {
				expires, limit := moment(t.ExpiresAt), ""
				if t.HasExpired(time.Now()) {
					expires += " (expired)"
				}
				if t.RateLimit > 0 {
					limit = strconv.FormatFloat(t.RateLimit, 'f', -1, 64)
				}
				return []string{number(t.ID), t.Name, string(t.Role), moment(t.CreatedAt), moment(t.LastUsedAt), expires, t.Team, limit, strings.Join(t.Messages, ", ")}
			})
		}),
	}
}

func revokeTokenCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "revoke ID",
		Short:             "Revoke a token on all nodes",
		Example:           "  jmsg token revoke 1",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: firstArg(completeTokens),
		RunE: run(func(s *session) error {
			id, err := strconv.ParseInt(model.Trim(s.args[0]), 10, 64)
			if err != nil {
				// The argument may be the token itself, so it is not repeated.
				return model.Errorf(model.CodeInvalid, "give the token's ID, which `jmsg token list` shows")
			}
			if _, err := s.node.do(s.ctx, request{method: http.MethodDelete, path: "/v1/tokens/" + number(id)}); err != nil {
				return err
			}
			return answer(s, struct {
				Revoked int64 `json:"revoked"`
			}{id}, func() { s.out.line("Revoked token " + number(id) + ".") })
		}),
	}
}
