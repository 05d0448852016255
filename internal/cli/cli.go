// Package cli has the commands that talk to a node over its REST API.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

// Commands returns the commands, for the root command to add.
func Commands() []*cobra.Command {
	commands := []*cobra.Command{
		sendCommand(), statusCommand(), dismissCommand(), showCommand(), tailCommand(), listenCommand(), deadCommand(), heldCommand(), replayCommand(), cancelCommand(),
		eraseCommand(), pauseCommand(), resumeCommand(), applyCommand(), exportCommand(), tryCommand(), tokenCommand(), taskCommand(), workCommand(),
		scheduleCommand(),
	}
	for _, command := range commands {
		flags := command.PersistentFlags()
		flags.String("url", "", "the node's address, else $JMSG_URL, else "+defaultURL)
		flags.String("token", "", "a token of the node, else $JMSG_TOKEN")
		flags.String("ca", "", "a PEM `file` with the authority of an HTTPS node, else $JMSG_CA")
		flags.Bool("json", false, "print JSON in place of a table")
		explainArgs(command)
	}
	return commands
}

// explainArgs answers a wrong number of arguments with the command's form. Cobra would count them, or call one an unknown command.
func explainArgs(command *cobra.Command) {
	for _, member := range command.Commands() {
		explainArgs(member)
	}
	if check := command.Args; check != nil && !command.HasSubCommands() {
		command.Args = func(command *cobra.Command, args []string) error {
			if check(command, args) != nil {
				return wrongArgs(command)
			}
			return nil
		}
	}
}

func wrongArgs(command *cobra.Command) error {
	return fmt.Errorf("use: %s; see %s --help", command.UseLine(), command.CommandPath())
}

var errInterrupted = errors.New("interrupted")

// session is one run of a command.
type session struct {
	ctx  context.Context
	node *node
	args []string
	in   io.Reader
	// out takes the result, and notes what is said beside it.
	out, notes printer
	json       bool
}

func newSession(command *cobra.Command, args []string) (*session, error) {
	node, err := connect(command.Flags())
	asJSON, _ := command.Flags().GetBool("json") // every command has the flag
	return &session{
		ctx: command.Context(), node: node, args: args, in: command.InOrStdin(), json: asJSON,
		out: printer{command.OutOrStdout()}, notes: printer{command.ErrOrStderr()},
	}, err
}

// run makes work a command's RunE. Errors can quote what others sent, so they are escaped like all output.
func run(work func(*session) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		command.SilenceUsage = true
		s, err := newSession(command, args)
		if err == nil {
			defer s.node.client.CloseIdleConnections()
			err = work(s)
		}
		if err != nil {
			return errors.New(asText(err.Error()))
		}
		return nil
	}
}

// answer prints a result as JSON if that was asked for, and else calls forPeople.
func answer[T any](s *session, result T, forPeople func()) error {
	if s.json {
		return printJSON(s.out, result, "  ")
	}
	forPeople()
	return nil
}

// group is a command that only has others under it. Without RunE, cobra would take a mistyped one for success.
func group(command *cobra.Command, members ...*cobra.Command) *cobra.Command {
	command.Args = cobra.NoArgs
	command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	command.AddCommand(members...)
	return command
}

// answerList prints a list as a table, or says ifEmpty.
func answerList[T any](s *session, page model.Page[T], ifEmpty, header string, row func(T) []string) error {
	return answer(s, page, func() {
		if len(page.Items) == 0 {
			s.out.line(ifEmpty)
			return
		}
		s.out.table(header, rowsOf(page.Items, row))
		if page.Next != "" {
			s.notes.line("There may be more; raise --limit to see them.")
		}
	})
}
