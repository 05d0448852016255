package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/server"
)

func newMigrateCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "migrate", Short: "Create or adopt the tables, and bring them up to date", GroupID: groupNode, Args: onlyFlags,
		Example: "  jmsg migrate --config jmsg.yaml\n  jmsg migrate --config jmsg.yaml --print > pending.sql",
	}
	settings := bindSettings(command, "data-dir", "mysql-dsn")
	printOnly := command.Flags().Bool("print", false, "write the pending SQL for a database administrator, and change nothing")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *printOnly {
			script, err := server.PendingSQL(command.Context(), *settings)
			if err == nil {
				_, err = fmt.Fprint(command.OutOrStdout(), cmp.Or(script, "-- The schema is up to date.\n"))
			}
			return err
		}
		changed, err := server.Migrate(command.Context(), *settings)
		switch {
		case err != nil:
		case changed:
			_, err = fmt.Fprintln(command.OutOrStdout(), "The schema is now up to date.")
		default:
			_, err = fmt.Fprintln(command.OutOrStdout(), "The schema is up to date already.")
		}
		return err
	}
	return command
}
