package main

import (
	"context"
	"time"

	"github.com/jmsg-relay/jmsg/client/worker"
)

// taskLength lets a fault meet a running task now and then, and the workers catch up soon after.
const taskLength = 80 * time.Millisecond

// runWorker does tasks whose work is to tell the ledger of them.
func runWorker(ctx context.Context, at addresses) error {
	do := func(ctx context.Context, task *worker.Task) error {
		time.Sleep(taskLength)
		return post(ctx, at.campaign+"/consumers/"+consumerWorker, nil, task.Param, nil)
	}
	return worker.Run(ctx, worker.Config{URLs: []string{at.amqp}, Handlers: map[string]worker.Handler{routeTask.name: do}})
}
