package main

import (
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/server"
)

func newServeCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "serve", Short: "Run a node", GroupID: groupNode, Args: onlyFlags,
		Long: `Run a node: the API, the console and the relay.

With no settings it keeps everything in one SQLite file. With --amqp-url and --mysql-dsn
it uses RabbitMQ and MySQL, and any number of nodes share the work.

A setting comes from its flag, else from JMSG_ and its name (JMSG_AMQP_URL), else from
the YAML file that --config names (amqp-url:).`,
		Example: `  jmsg serve
  jmsg serve --amqp-url amqp://jmsg:password@rabbit:5672/ --mysql-dsn 'jmsg:password@tcp(mysql:3306)/jmsg'
  jmsg serve --config jmsg.yaml`,
	}
	settings := bindSettings(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		logger := newLogger(command.ErrOrStderr(), settings)
		node, err := server.Start(server.Options{Settings: *settings, Version: buildVersion(), Logger: logger, OwnsProcess: true})
		if err != nil {
			return err
		}
		return node.Wait(command.Context())
	}
	return command
}

// bindSettings gives a command every setting, so that it can share a node's file and environment.
// If some are named, its help shows only those.
func bindSettings(command *cobra.Command, shown ...string) *conf.Settings {
	settings := conf.Defaults()
	settings.Bind(command.Flags(), shown...)
	command.PreRunE = func(command *cobra.Command, _ []string) error { return conf.Load(command.Flags(), os.Getenv) }
	return &settings
}

func newLogger(to io.Writer, settings *conf.Settings) *slog.Logger {
	options := &slog.HandlerOptions{Level: settings.LogLevel}
	if settings.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(to, options))
	}
	return slog.New(slog.NewTextHandler(to, options))
}
