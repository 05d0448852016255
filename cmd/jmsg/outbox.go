package main

import (
	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/internal/cli/outboxcmd"
)

func newOutboxCommand() *cobra.Command {
	command := outboxcmd.New()
	command.GroupID, command.Args = groupClient, onlyFlags
	return command
}
