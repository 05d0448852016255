package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/server"
)

func newCheckCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "check", Short: "List the queues and bindings that the tables mean, and the bad rows", GroupID: groupNode, Args: onlyFlags,
		Long: `List the queues and bindings that the configuration tables mean, and the bad rows.

It changes nothing, needs no broker, and also reads tables that are not adopted yet.
It exits with 1 if there is a bad row. It also warns of a URL whose ordered names lie on different queues.`,
		Example: "  jmsg check --mysql-dsn 'jmsg:password@tcp(mysql:3306)/jmsg'",
	}
	settings := bindSettings(command, "data-dir", "mysql-dsn", "secrets-dir")
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = func(command *cobra.Command, _ []string) error {
		found, err := server.Check(command.Context(), *settings)
		if err != nil {
			return err
		}
		if *asJSON {
			err = json.NewEncoder(command.OutOrStdout()).Encode(found)
		} else {
			err = printFindings(command.OutOrStdout(), found)
		}
		if err == nil && len(found.Problems) > 0 {
			err = fmt.Errorf("problems in the rows: %d", len(found.Problems))
		}
		return err
	}
	return command
}

func printFindings(out io.Writer, found server.Findings) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	line := func(cells ...string) {
		for i, cell := range cells {
			// A cell is whatever someone typed into a table, and must not steer the terminal.
			if strings.ContainsFunc(cell, func(r rune) bool { return !unicode.IsGraphic(r) }) {
				cells[i] = strconv.QuoteToGraphic(cell)
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	line("QUEUE", "QOS", "PARALLEL", "NODES")
	for _, q := range found.Queues {
		line(q.Name, strconv.Itoa(q.QOS), strconv.Itoa(q.ParallelCount), cmp.Or(strings.Join(q.Nodes, ", "), "all"))
	}
	line()
	line("EXCHANGE", "ROUTING KEY", "QUEUE")
	for _, b := range found.Bindings {
		line(b.Exchange, b.Key, b.Queue)
	}
	if len(found.Patterns) > 0 {
		line()
		line("CONSUMER", "PATTERN", "NAMES")
	}
	for _, p := range found.Patterns {
		line(strconv.FormatInt(p.ID, 10), p.Pattern, cmp.Or(strings.Join(p.Names, ", "), "none"))
	}
	if len(found.Problems) > 0 {
		line()
		line("TABLE", "ID", "PROBLEM")
	}
	for _, p := range found.Problems {
		line(p.Table, strconv.FormatInt(p.ID, 10), p.Detail)
	}
	for _, warning := range found.Warnings {
		line()
		line("Warning: " + warning)
	}
	fmt.Fprintf(table, "\nMessages: %d. Consumers: %d. Queues: %d. Problems: %d.\n", found.Messages, found.Consumers, len(found.Queues), len(found.Problems))
	return table.Flush()
}
