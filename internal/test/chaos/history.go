package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// awaitHistory waits until the history has every message that was accepted between two marks, and shows each as delivered.
func (c *campaign) awaitHistory(from, to mark) error {
	for ids := range slices.Chunk(c.ledger.acceptedIDs(from, to), 1000) {
		args := make([]any, len(ids))
		for i := range ids {
			args[i] = ids[i][:]
		}
		query := `SELECT COUNT(*) FROM jmsg_messages m WHERE id IN (` + strings.Repeat(",?", len(ids))[1:] + `) AND NOT EXISTS (
			SELECT 1 FROM jmsg_deliveries d WHERE d.sent_at = m.sent_at AND d.message_id = m.id AND d.state <> 'delivered')`
		err := c.await("the history", func() error {
			var delivered int
			err := c.db.QueryRow(query, args...).Scan(&delivered)
			if err == nil && delivered < len(ids) {
				return fmt.Errorf("it lacks %d of %d messages, or does not show them as delivered", len(ids)-delivered, len(ids))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// replayDead is the operator who frees the held keys. A request that meets a fault is made up for by the next.
func (c *campaign) replayDead() {
	for c.sleep(time.Second) == nil {
		// nginx would wait for a frozen node, and every held key with it.
		ctx, cancel := context.WithTimeout(c.ctx, 3*time.Second)
		_ = postJSON(ctx, c.apiURL+"/v1/replay", struct {
			Name string `json:"name"`
		}{routeHeld.name}, nil)
		cancel()
	}
}
