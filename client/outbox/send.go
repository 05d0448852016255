package outbox

import (
	"context"
	"errors"
	"time"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/model"
)

// sendingTime is how long a round starts new waves. Over a slow line, one key's rows would else outlast roundTimeout.
const sendingTime = 10 * time.Second

// send marks each row as sent, or sets its error, or leaves it for a later round. It returns the error of an outage.
// A wave has at most one row of each order key, since a node may turn down one message of a batch and take the next.
func send(ctx context.Context, c *client.Client, rows []*row) (outage error) {
	held, start := holds{}, time.Now()
	for _, wave := range waves(rows) {
		var (
			going    []*row
			messages []client.Message
		)
		for _, r := range wave {
			if r.err == nil && !held.cover(r) {
				going, messages = append(going, r), append(messages, r.message)
			}
		}
		results, _ := c.SendBatch(ctx, messages) // the results hold every error
		for i, result := range results {
			if going[i].sent, going[i].err = result.Err == nil, result.Err; isOutage(result.Err) {
				outage = result.Err
			}
		}
		if outage != nil || time.Since(start) > sendingTime {
			break
		}
		for _, r := range wave {
			held.note(r)
		}
	}
	return outage
}

// waves puts the nth row of each order key in the nth wave.
func waves(rows []*row) (all [][]*row) {
	earlier := map[string]int{}
	for _, r := range rows {
		wave := earlier[r.message.OrderKey]
		if r.message.OrderKey != "" {
			earlier[r.message.OrderKey]++
		}
		if wave == len(all) {
			all = append(all, nil)
		}
		all[wave] = append(all[wave], r)
	}
	return all
}

// holds are what isDue will make of the rows that this round has turned down.
type holds map[hold]bool

// hold covers all names of its key if it has none.
type hold struct{ orderKey, nameKey string }

func (h holds) note(r *row) {
	switch {
	case r.err == nil || r.message.OrderKey == "":
	case r.holdsItsKey():
		h[hold{orderKey: r.message.OrderKey}] = true
	default:
		h[hold{r.message.OrderKey, model.NameKey(r.message.Name)}] = true
	}
}

func (h holds) cover(r *row) bool {
	return h[hold{orderKey: r.message.OrderKey}] || h[hold{r.message.OrderKey, model.NameKey(r.message.Name)}]
}

// holdsItsKey reports whether a row that was turned down holds up every name. A plain row does, since its name may be the mistake.
func (r *row) holdsItsKey() bool { return r.isPlain() || errors.Is(r.err, client.ErrRefused) }

// isOutage reports whether an error concerns every row, and not this one.
func isOutage(err error) bool {
	return errors.Is(err, client.ErrUnavailable) && !errors.Is(err, client.ErrRefused) ||
		errors.Is(err, client.ErrSpoolFull) || errors.Is(err, client.ErrClosed)
}
