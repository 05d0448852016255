// Package spoolcmd is "jmsg spool", which works on the spool of a client or node that is not running.
package spoolcmd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/internal/spool"
	"github.com/jmsg-relay/jmsg/model"
)

const whichFolder = "give one folder: a client's FailedLogBaseDir, or the folder spool in a node's data-dir"

// New returns the command.
func New() *cobra.Command {
	command := listCommand("spool FOLDER")
	command.Short = "List or send the spool of a stopped client or node"
	command.AddCommand(listCommand("list FOLDER"), sendCommand(), dropCommand())
	return command
}

func oneFolder(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New(whichFolder)
	}
	return nil
}

// listed is a line of the list.
type listed struct {
	ID       model.ID  `json:"id"`
	Name     string    `json:"name"`
	SentAt   time.Time `json:"sentAt"`
	Size     int       `json:"size"`
	OrderKey string    `json:"orderKey,omitempty"`
}

func listCommand(use string) *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use: use, Short: "List the waiting messages, oldest first", Args: oneFolder,
		RunE: func(command *cobra.Command, args []string) error {
			out, count := command.OutOrStdout(), 0
			var writeErr error
			err := sift(command, args[0], func(m *model.Message) bool {
				switch count++; {
				case writeErr != nil:
				case asJSON:
					writeErr = json.NewEncoder(out).Encode(listed{m.ID, m.Name, m.SentAt, len(m.Body), m.OrderKey})
				default:
					if count == 1 {
						fmt.Fprintf(out, "%-36s  %-20s  %7s  %s\n", "ID", "SENT", "BYTES", "NAME")
					}
					_, writeErr = fmt.Fprintf(out, "%s  %s  %7d  %s\n", m.ID, m.SentAt.Format(time.RFC3339), len(m.Body), m.Name)
				}
				return false
			})
			if err == nil && !asJSON {
				fmt.Fprintf(out, "%d waiting\n", count)
			}
			return errors.Join(err, writeErr)
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object a line")
	return command
}

func dropCommand() *cobra.Command {
	var name string
	command := &cobra.Command{
		Use: "drop FOLDER --name NAME", Short: "Delete the waiting messages of one name, for good", Args: oneFolder,
		RunE: func(command *cobra.Command, args []string) error {
			if model.Trim(name) == "" {
				return errors.New("--name must say which messages to drop")
			}
			count := 0
			err := sift(command, args[0], func(m *model.Message) bool {
				matches := model.NameKey(m.Name) == model.NameKey(name)
				if matches {
					count++
				}
				return matches
			})
			if err == nil {
				fmt.Fprintf(command.OutOrStdout(), "%d dropped\n", count)
			}
			return err
		},
	}
	command.Flags().StringVar(&name, "name", "", "the message `name`")
	return command
}

func sendCommand() *cobra.Command {
	var config client.Config
	command := &cobra.Command{
		Use: "send FOLDER --url URL", Short: "Send the waiting messages to the broker or to a node", Args: oneFolder,
		RunE: func(command *cobra.Command, args []string) error {
			if len(config.URLs) == 0 {
				config.URLs = []string{firstSet("JMSG_AMQP_URL", "JMSG_URL")}
			}
			if model.Trim(config.URLs[0]) == "" {
				return errors.New("give --url, or set JMSG_AMQP_URL or JMSG_URL")
			}
			if config.Token == "" {
				config.Token = os.Getenv("JMSG_TOKEN")
			}
			config.FailedLogBaseDir, config.Logger = args[0], slog.New(slog.DiscardHandler)
			return send(command, config)
		},
	}
	command.Flags().StringArrayVar(&config.URLs, "url", nil, "the broker's amqp:// or a node's http:// `URL` (default: $JMSG_AMQP_URL, else $JMSG_URL)")
	command.Flags().StringVar(&config.Token, "token", "", "the node's `token` (default: $JMSG_TOKEN)")
	return command
}

func firstSet(variables ...string) string {
	for _, name := range variables {
		if value := os.Getenv(name); value != "" {
			return value
		}
	}
	return ""
}

func send(command *cobra.Command, config client.Config) error {
	if err := checkFolder(config.FailedLogBaseDir); err != nil {
		return err
	}
	c, err := client.New(config)
	if err != nil {
		return err
	}
	err = flushUntilStuck(command.Context(), c)
	closing, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	err = errors.Join(err, c.Close(closing))
	stats := c.Stats().Spool
	fmt.Fprintf(command.OutOrStdout(), "%d sent, %d waiting\n", stats.Resent, stats.Messages)
	return err
}

// flushUntilStuck ends when the spool is empty, the broker is away, or a whole pass has left only held names.
func flushUntilStuck(ctx context.Context, c *client.Client) error {
	for {
		step, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		err := c.Flush(step)
		cancel()
		if stats := c.Stats(); err == nil || ctx.Err() != nil {
			return err
		} else if stats.Away != "" {
			return errors.New(stats.Away)
		} else if len(stats.Spool.Held) > 0 {
			return fmt.Errorf("%q was turned down: %s", stats.Spool.Held[0].Name, stats.Spool.Held[0].Reason)
		}
	}
}

func sift(command *cobra.Command, dir string, visit func(*model.Message) bool) error {
	if err := checkFolder(dir); err != nil {
		return err
	}
	s, err := spool.Open(dir, math.MaxInt64, slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil)))
	if err != nil {
		return err
	}
	return errors.Join(s.Sift(visit), s.Close())
}

// checkFolder keeps a mistyped path from passing as an empty spool.
func checkFolder(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, spool.LockFile)); err == nil {
		return nil
	}
	files, _ := os.ReadDir(dir) // a copy of a spool may lack the lock
	for _, file := range files {
		if filepath.Ext(file.Name()) == ".spool" {
			return nil
		}
	}
	return fmt.Errorf("%s is not a spool; %s", dir, whichFolder)
}
