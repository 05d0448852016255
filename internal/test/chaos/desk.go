package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// order tells a sender to send one message.
type order struct {
	N              int
	Name           string
	IdempotencyKey string `json:",omitempty"`
	OrderKey       string `json:",omitempty"`
}

// outcome is what a sender was told about one order.
type outcome struct {
	Accepted, Spooled bool
	ID                model.ID `json:",omitzero"`
}

// maxDebt is how much of a stoppage a sender makes up for afterwards.
const maxDebt = 20 * time.Second

// desk gives one sender its orders at a steady rate, and enters their outcomes in the ledger.
// The sender keeps nothing, so killing it loses no record.
type desk struct {
	ledger *ledger
	spec   senderSpec
	// rate is in messages a second.
	rate   float64
	paused *atomic.Bool

	mu     sync.Mutex
	random *rand.Rand
	// issuedTo is the time up to which messages have been given out.
	issuedTo time.Time
	// out has the orders whose outcomes are due, and again those that are to be repeated.
	out, again []order
}

// ServeHTTP takes the outcomes of the last orders, and answers with the next.
func (d *desk) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var outcomes []outcome
	if err := json.NewDecoder(r.Body).Decode(&outcomes); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_ = json.NewEncoder(w).Encode(d.exchange(outcomes, time.Now())) // fails if the sender was killed
}

func (d *desk) exchange(outcomes []outcome, now time.Time) []order {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.enter(outcomes)
	d.out, d.again = d.again, nil
	if d.paused.Load() || d.issuedTo.IsZero() {
		d.issuedTo = now
	}
	if oldest := now.Add(-maxDebt); d.issuedTo.Before(oldest) {
		d.issuedTo = oldest
	}
	interval := time.Duration(float64(time.Second) / d.rate)
	for len(d.out) < d.spec.batch && d.issuedTo.Add(interval).Before(now) {
		d.out, d.issuedTo = append(d.out, d.issue()), d.issuedTo.Add(interval)
	}
	return d.out
}

// enter treats an order without an outcome as refused: its sender was killed, and starts afresh.
func (d *desk) enter(outcomes []outcome) {
	for i, o := range d.out {
		if i < len(outcomes) && outcomes[i].Accepted {
			d.ledger.accept(o.N, outcomes[i].ID, outcomes[i].Spooled)
			continue
		}
		again := o.IdempotencyKey != ""
		d.ledger.refuse(o.N, again)
		if again {
			d.again = append(d.again, o)
		}
	}
}

func (d *desk) issue() order {
	r := d.spec.only
	if r == nil {
		r = pickRoute(d.random.IntN(100))
	}
	o := order{Name: r.name}
	if r.ordered {
		o.OrderKey = fmt.Sprintf("%s-%s-%d", r.consumers[0], d.spec.name, d.random.IntN(orderKeysPerSender))
	}
	o.N = d.ledger.open(r, o.OrderKey)
	if r.keyed || r.ordered && d.spec.keysOrdered {
		o.IdempotencyKey = fmt.Sprint(o.N)
	}
	return o
}
