package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"
)

const (
	largestBatch = 200
	// senderPause is the least time between a sender's batches.
	senderPause = 40 * time.Millisecond
)

// send returns an outcome for each order.
type send func(context.Context, []order) []outcome

// senderSpec is one way to send.
type senderSpec struct {
	name string
	// rate gives its messages a second, from those of all senders.
	rate  func(total float64) float64
	batch int
	// only, if set, is the route of all its messages.
	only *route
	// keysOrdered gives ordered messages an idempotency key too, so that it can send them again.
	keysOrdered bool
	connect     func(addresses) (send, error)
}

const singleRate, taskRate = 10, 2

func halfOfTheRest(total float64) float64 { return (total - singleRate - taskRate) / 2 }

var senderSpecs = []senderSpec{
	{name: "go", rate: halfOfTheRest, batch: largestBatch, connect: connectClient},
	{name: "batch", rate: halfOfTheRest, batch: largestBatch, keysOrdered: true, connect: func(at addresses) (send, error) {
		return restAPI(at.api).sendBatch, nil
	}},
	{name: "single", rate: func(float64) float64 { return singleRate }, batch: 1, connect: func(at addresses) (send, error) {
		return oneByOne(restAPI(at.api).sendOne), nil
	}},
	{name: "tasks", rate: func(float64) float64 { return taskRate }, batch: 1, only: routeTask, connect: func(at addresses) (send, error) {
		return oneByOne(func(ctx context.Context, o order) outcome {
			return restAPI(at.api).submit(ctx, o, at.campaign+"/consumers/"+consumerSubmitter)
		}), nil
	}},
}

func oneByOne(sendOne func(context.Context, order) outcome) send {
	return func(ctx context.Context, orders []order) (outcomes []outcome) {
		for _, o := range orders {
			outcomes = append(outcomes, sendOne(ctx, o))
		}
		return outcomes
	}
}

// runSender does as its desk says, until it is killed.
func runSender(ctx context.Context, spec senderSpec, at addresses) error {
	send, err := spec.connect(at)
	if err != nil {
		return err
	}
	var outcomes []outcome
	for range time.Tick(senderPause) {
		report, err := json.Marshal(outcomes)
		if err != nil {
			return err
		}
		var orders []order
		if err := post(ctx, at.campaign+"/desks/"+spec.name, nil, report, &orders); err != nil {
			return err
		}
		if outcomes = nil; len(orders) > 0 {
			outcomes = send(ctx, orders)
		}
	}
	return nil
}

// failed logs why a send was not accepted.
func failed(o order, cause any) outcome {
	slog.Warn("not accepted", "message", o.N, "name", o.Name, "cause", cause)
	return outcome{}
}
