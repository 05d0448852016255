// Package outboxcmd is "jmsg outbox", which forwards the outbox table of an application in any language.
package outboxcmd

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/client/outbox"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

type flags struct {
	dsn, url, token, ca, listen, logFormat string
	migrate, print                         bool
	maxMessageBytes                        int
	options                                outbox.Options
}

// New returns the command.
func New() *cobra.Command {
	var f flags
	command := &cobra.Command{
		Use: "outbox", Short: "Forward the rows that an application inserts into its own MySQL",
		Long: `Send each committed row of the table jmsg_outbox, and delete it, until Ctrl-C. The table is created or
extended at the start. Any number of forwarders may work on it. The application needs only this, in its own transaction:

  INSERT INTO jmsg_outbox (name, body) VALUES ('order.paid', '{"order": 42}')

A row that cannot be sent stays, and its last_error says why.`,
		Example: `  jmsg outbox --dsn 'shop:password@tcp(mysql:3306)/shop' --url http://127.0.0.1:7480
  jmsg outbox --print > outbox.sql`,
		RunE: func(command *cobra.Command, _ []string) error {
			return f.run(command.Context(), command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	set := command.Flags()
	set.SortFlags = false
	set.StringVar(&f.dsn, "dsn", "", "the application's database, as user:password@tcp(host:3306)/database, else $JMSG_OUTBOX_DSN")
	set.StringVar(&f.url, "url", "", "the nodes' http:// or the broker's amqp:// `URLs`, comma-separated, else $JMSG_URL, else "+defaultURL)
	set.StringVar(&f.token, "token", "", "a sender's token, else $JMSG_TOKEN")
	set.StringVar(&f.ca, "ca", "", "a PEM `file` with the authority of the nodes or the broker, else $JMSG_CA")
	set.StringVar(&f.options.Table, "table", "jmsg_outbox", "the table's `name`")
	set.BoolVar(&f.print, "print", false, "write the SQL that creates or extends the table, and change nothing")
	set.BoolVar(&f.migrate, "migrate", true, "run that SQL at the start; with --migrate=false the table stays as it is")
	set.StringVar(&f.listen, "listen", "", "the HTTP `address` of /healthz, /readyz and /metrics, such as :7481 (default: none)")
	set.DurationVar(&f.options.PollInterval, "poll-interval", 200*time.Millisecond, "`time` between looks at an empty table")
	set.DurationVar(&f.options.RetryInterval, "retry-interval", 30*time.Second, "`time` until a row that was turned down is tried again")
	set.IntVar(&f.maxMessageBytes, "max-message-bytes", 0, "largest `size` of a body (default: what the node takes, or 65536 for the broker)")
	set.StringVar(&f.logFormat, "log-format", "text", "log `format`: text or json")
	return command
}

const defaultURL = "http://127.0.0.1:7480"

func setting(flag, variable string) string {
	return cmp.Or(model.Trim(flag), model.Trim(os.Getenv(variable)))
}

func (f *flags) run(ctx context.Context, out, log io.Writer) (err error) {
	if f.options.Logger, err = newLogger(log, f.logFormat); err != nil {
		return err
	}
	box, err := outbox.New(f.options)
	if err != nil {
		return err
	}
	dsn := setting(f.dsn, "JMSG_OUTBOX_DSN")
	switch {
	case dsn == "" && f.print:
		return printSQL(out, box.Schema())
	case dsn == "":
		return errors.New("give the application's database with --dsn, or set JMSG_OUTBOX_DSN")
	}
	db, err := store.OpenApplication(dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	pending, err := box.PendingSQL(ctx, db)
	switch {
	case err != nil:
		return err
	case f.print:
		return printSQL(out, pending)
	case pending == box.Schema() && !f.migrate:
		return fmt.Errorf("there is no table %s; --print writes the SQL that creates it", f.options.Table)
	}
	return f.forward(ctx, box, db)
}

func (f *flags) forward(ctx context.Context, box *outbox.Outbox, db *sql.DB) error {
	c, err := f.newClient()
	if err != nil {
		return err
	}
	defer func() { _ = c.Close(ctx) }() // it has no spool, and no send is under way
	if f.migrate {
		if err := box.Migrate(ctx, db); err != nil {
			return fmt.Errorf("%w; --print writes the SQL for a database administrator", err)
		}
	}
	if f.listen != "" {
		server, err := serve(f.listen, box, db, f.options.Logger)
		if err != nil {
			return err
		}
		defer server.Close()
	}
	f.options.Logger.Info("forwarding the outbox", "table", f.options.Table)
	box.Forward(ctx, db, c)
	return nil
}

func (f *flags) newClient() (*client.Client, error) {
	url := cmp.Or(setting(f.url, "JMSG_URL"), defaultURL)
	if !strings.Contains(url, "://") {
		url = "http://" + url
	}
	config := client.Config{URLs: []string{url}, Token: setting(f.token, "JMSG_TOKEN"), MaxMessageBytes: f.maxMessageBytes, Logger: f.options.Logger}
	if strings.HasPrefix(strings.ToLower(url), "http") {
		config.MaxMessageBytes = cmp.Or(config.MaxMessageBytes, model.MaxMessageBytes) // the node has its own limit
	}
	if path := setting(f.ca, "JMSG_CA"); path != "" {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("reading --ca: %w", err)
		}
		config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		if !config.TLS.RootCAs.AppendCertsFromPEM(content) {
			return nil, fmt.Errorf("reading --ca: %s holds no certificate in PEM form", path)
		}
	}
	return client.New(config)
}

func newLogger(to io.Writer, format string) (*slog.Logger, error) {
	switch model.NameKey(format) {
	case "text":
		return slog.New(slog.NewTextHandler(to, nil)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(to, nil)), nil
	}
	return nil, errors.New("--log-format must be text or json")
}

func printSQL(out io.Writer, statement string) error {
	script := statement + ";"
	if statement == "" {
		script = "-- The table is up to date."
	}
	_, err := fmt.Fprintln(out, script)
	return err
}
