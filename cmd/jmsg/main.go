// Command jmsg runs a node of the message-relay gateway, and talks to one.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/internal/cli"
	"github.com/jmsg-relay/jmsg/internal/cli/spoolcmd"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	if err := newRootCommand(os.Args[1:]).ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "jmsg:", err)
		os.Exit(1)
	}
}

// groupNode holds the commands that need no running node, and groupClient those that do.
const groupNode, groupClient = "node", "client"

func newRootCommand(args []string) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:     "jmsg",
		Short:   "Take a message from one service, and deliver it over HTTP to every service that subscribed",
		Example: "  jmsg demo    # see a delivery, a retry and a task\n  jmsg serve   # run a node, with no set-up",
		Version: buildVersion(), SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error { return cli.RefuseRepeats(command, args) },
	}
	root.SetArgs(args)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	root.AddGroup(&cobra.Group{ID: groupNode, Title: "Run a node:"})
	root.AddCommand(newServeCommand(), newDemoCommand(), newMigrateCommand(), newCheckCommand(), spoolcmd.New(), newVersionCommand())
	root.AddGroup(&cobra.Group{ID: groupClient, Title: "Talk to a node:"})
	for _, command := range cli.Commands() {
		command.GroupID = groupClient
		root.AddCommand(command)
	}
	root.AddCommand(newOutboxCommand())
	return root
}

// onlyFlags does not repeat the stray word, which may be part of a password that lacked its quotes.
func onlyFlags(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes only flags, written as --name=value; see %s --help", command.Name(), command.CommandPath())
	}
	return nil
}
