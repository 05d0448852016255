// Command tasks is a worker for the mission "count". It counts to the task's "to", one step in 100 ms,
// and answers the instruction "where" with the step that it has reached.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/jmsg-relay/jmsg/client/worker"
)

func main() {
	url := flag.String("url", "http://127.0.0.1:7480", "a node's `URL`, whose token is $JMSG_TOKEN")
	broker := flag.String("amqp-url", "", "RabbitMQ's `URL`, to take the tasks from there")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := worker.Run(ctx, worker.Config{
		URLs: []string{cmp.Or(*broker, *url)}, Token: os.Getenv("JMSG_TOKEN"), Handlers: map[string]worker.Handler{"count": count}, Grace: 5 * time.Second,
	})
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func count(ctx context.Context, task *worker.Task) error {
	var param struct{ To int }
	if err := json.Unmarshal(task.Param, &param); err != nil {
		return fmt.Errorf(`the stateParam must look like {"to": 100}: %w`, err)
	}
	slog.Info("counting", "missionID", task.ID, "to", param.To, "attempt", task.Attempt)
	for step := 1; step <= param.To; step++ {
		if err := task.WaitWhilePaused(ctx); err != nil {
			return err
		}
		select {
		case instruction := <-task.Instructions():
			if instruction.Name == "where" {
				warnOf(instruction.Answer(ctx, step))
			}
		case <-time.After(100 * time.Millisecond):
		}
		if step%10 == 0 {
			warnOf(task.Progress(ctx, 100*float64(step)/float64(param.To), fmt.Sprint("at ", step)))
		}
	}
	return task.SetResult(struct {
		Counted int `json:"counted"`
	}{param.To})
}

// warnOf is for reports, whose failure is no reason to stop the work.
func warnOf(err error) {
	if err != nil {
		slog.Warn("a report failed", "error", err)
	}
}
