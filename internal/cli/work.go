package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os/exec"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/client/worker"
	"github.com/jmsg-relay/jmsg/internal/cli/program"
	"github.com/jmsg-relay/jmsg/model"
)

const maxWorkers = 1000

func workCommand() *cobra.Command {
	var (
		config   worker.Config
		parallel int
	)
	command := &cobra.Command{
		Use:   "work MISSION... -- PROGRAM [ARG...]",
		Short: "Run a program for each task of some missions",
		Long: "Run a program for each task of some missions.\n\n" +
			"It reads the stateParam from its standard input, and prints the result. Any exit status but 0 fails the task.\n" +
			"A line such as \"progress 40 encoding\" on its standard error reports how far it is.",
		Example: "  jmsg work transcode -- ./transcode.sh\n  jmsg work sum --parallel 4 -- jq add",
	}
	command.RunE = run(func(s *session) error {
		dash := command.ArgsLenAtDash()
		switch {
		case dash < 1 || dash == len(s.args):
			return wrongArgs(command)
		case parallel < 1 || parallel > maxWorkers:
			return fmt.Errorf("--parallel must be from 1 to %d", maxWorkers)
		case config.Hold < time.Second || config.Hold > model.MaxTaskHold*time.Second:
			return errors.New("--hold must be from 1s to 24h")
		case config.Grace <= 0:
			config.Grace = -1
		}
		// Otherwise a mistyped name would fail every task in the queue.
		if _, err := exec.LookPath(s.args[dash]); err != nil {
			return err
		}
		config.URLs, config.Token = []string{s.node.url}, s.node.token
		if transport, ok := s.node.client.Transport.(*http.Transport); ok {
			config.TLS = transport.TLSClientConfig // not the whole client, so that each worker keeps connections of its own
		}
		config.Logger = slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil))
		if s.json {
			config.Logger = slog.New(slog.NewJSONHandler(command.ErrOrStderr(), nil))
		}
		config.Handlers = map[string]worker.Handler{}
		for _, mission := range s.args[:dash] {
			if err := model.CheckMission(model.Trim(mission)); err != nil {
				return err
			}
			config.Handlers[model.Trim(mission)] = program.Program{Command: s.args[dash:], Stderr: command.ErrOrStderr(), Logger: config.Logger}.Run
		}
		config.Logger.Info("waiting for tasks", "missions", s.args[:dash], "parallel", parallel)
		defer context.AfterFunc(s.ctx, func() {
			config.Logger.Info("stopping, once the tasks in hand have ended", "grace", max(config.Grace, 0))
		})()
		return runWorkers(s.ctx, config, parallel)
	})
	command.Flags().IntVar(&parallel, "parallel", 1, "how many tasks to run at once")
	command.Flags().DurationVar(&config.Grace, "grace", 20*time.Second, "how long a task may go on after Ctrl-C or SIGTERM, before it is handed back")
	command.Flags().DurationVar(&config.Hold, "hold", model.DefaultTaskHold*time.Second, "how long this worker may be out of touch before it loses a task")
	return command
}

// runWorkers ends all of them once one gives up.
func runWorkers(ctx context.Context, config worker.Config, count int) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running sync.WaitGroup
	failures := make(chan error, count)
	for range count {
		running.Go(func() {
			if err := worker.Run(ctx, config); err != nil {
				failures <- err
				stop()
			}
		})
	}
	running.Wait()
	close(failures)
	return <-failures
}
