package main

import (
	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/server/demo"
)

func newDemoCommand() *cobra.Command {
	// The demo reads neither the environment nor a file, so that it cannot write its rows to a real database.
	options := demo.Options{Settings: conf.Defaults(), Version: buildVersion()}
	command := &cobra.Command{
		Use: "demo", Short: "Show a delivery, a retry and a task, on a node in a temporary folder", GroupID: groupNode, Args: onlyFlags,
		RunE: func(command *cobra.Command, _ []string) error {
			options.Out, options.Logs = command.OutOrStdout(), command.ErrOrStderr()
			return demo.Run(command.Context(), options)
		},
	}
	command.Flags().BoolVar(&options.Exit, "exit", false, "stop once both consumers have the message, and the task is done")
	command.Flags().StringVar(&options.Settings.Listen, "listen", options.Settings.Listen, "loopback `address` of the node; if the usual one is taken, a free port is used")
	return command
}
