package worker_test

import (
	"context"
	"log"
	"os"
	"os/signal"

	"github.com/jmsg-relay/jmsg/client/worker"
)

func ExampleRun() {
	export := func(ctx context.Context, task *worker.Task) error {
		for page := range 100 {
			if err := task.WaitWhilePaused(ctx); err != nil {
				return err
			}
			// Export the page here.
			_ = task.Progress(ctx, float64(page+1), "")
		}
		return task.SetResult("export.csv")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	err := worker.Run(ctx, worker.Config{URLs: []string{"amqp://127.0.0.1/"}, Handlers: map[string]worker.Handler{"export": export}})
	if err != nil {
		log.Print(err)
	}
}
