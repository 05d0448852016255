package main

import (
	"context"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/model"
)

// connectClient sends with the Go client, straight to the brokers. Its spool outlives it.
func connectClient(at addresses) (send, error) {
	c, err := client.New(client.Config{URLs: []string{at.amqp}, FailedLogBaseDir: "spool"})
	return func(ctx context.Context, orders []order) (outcomes []outcome) {
		var messages []client.Message
		for _, o := range orders {
			messages = append(messages, client.Message{Name: o.Name, Body: bodyOf(o.N), IdempotencyKey: o.IdempotencyKey, OrderKey: o.OrderKey})
		}
		results, _ := c.SendBatch(ctx, messages) // each result has its own error
		for i, result := range results {
			if result.Err != nil {
				outcomes = append(outcomes, failed(orders[i], result.Err))
				continue
			}
			id, _ := model.ParseID(result.ID) // the ledger minds a missing one
			outcomes = append(outcomes, outcome{Accepted: true, Spooled: result.Spooled, ID: id})
		}
		return outcomes
	}, err
}
