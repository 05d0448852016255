package main

import (
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// route is a kind of message, and the consumers that must each get it.
type route struct {
	name      string
	consumers []string
	// share is how many of each hundred messages take this route.
	share int
	// keyed messages have an idempotency key, and are sent again until they are accepted.
	keyed, ordered bool
}

// The consumers that behave in a way of their own.
const (
	// consumerPicky refuses every first attempt.
	consumerPicky = "picky"
	// consumerMoody and consumerOrdered are those that faults make misbehave.
	consumerMoody   = "moody"
	consumerOrdered = "ordered"
	// consumerBatched has one row with a pattern, for two ordered names and a plain one, and takes batches.
	consumerBatched = "batched"
	// consumerHolding has HoldOnDead, and makes some messages dead until they are replayed.
	consumerHolding = "holding"
	// consumerWorker and consumerSubmitter stand for a task's run, and for its end callback.
	consumerWorker    = "worker"
	consumerSubmitter = "submitter"
)

var (
	routePlain   = &route{name: "plain", share: 80, consumers: []string{"plain"}}
	routeFanOut  = &route{name: "fanout", share: 3, consumers: []string{"first", "second", consumerMoody}}
	routeRetried = &route{name: "retried", share: 2, consumers: []string{consumerPicky}}
	routeKeyed   = &route{name: "keyed", share: 2, consumers: []string{"keyed"}, keyed: true}
	routeMoved   = &route{name: "moved", share: 2, consumers: []string{"moved"}}
	routeOrdered = &route{name: "ordered", share: 3, consumers: []string{consumerOrdered}, ordered: true}
	routeHeld    = &route{name: "held", share: 2, consumers: []string{consumerHolding}, ordered: true}
	// The ordered ones share their keys.
	batchedRoutes = []*route{
		{name: "shop.seen", share: 4, consumers: []string{consumerBatched}},
		{name: "shop.made", share: 1, consumers: []string{consumerBatched}, ordered: true},
		{name: "shop.paid", share: 1, consumers: []string{consumerBatched}, ordered: true},
	}
	// routeLone has a queue to itself, and no message but those that a fault sends. Being ordered, they never go to the journal.
	routeLone = &route{name: "lone", consumers: []string{"lone"}, keyed: true, ordered: true}
	routeTask = &route{name: "task", consumers: []string{consumerWorker, consumerSubmitter}, keyed: true}

	mixedRoutes  = append([]*route{routePlain, routeFanOut, routeRetried, routeKeyed, routeMoved, routeOrdered, routeHeld}, batchedRoutes...)
	loadedRoutes = append([]*route{routeTask}, mixedRoutes...)
)

const (
	exchange           = "chaos"
	mainQueue          = exchange + ".main"
	loneQueue          = exchange + ".lone.ordered"
	prefetch           = 256
	orderKeysPerSender = 32
	batchSize          = 20
)

// pickRoute turns a number below 100 into a route.
func pickRoute(percent int) *route {
	for _, r := range mixedRoutes {
		if percent -= r.share; percent < 0 {
			return r
		}
	}
	return routePlain
}

// configure fills the tables. There are so many retries that a dead delivery counts as a loss, unless it is replayed.
func configure(db *sql.DB, consumersURL string) error {
	for _, r := range append([]*route{routeLone}, mixedRoutes...) {
		priority := "main"
		if r == routeLone {
			priority = "lone"
		}
		if _, err := db.Exec(`INSERT INTO MessageConfig (MessageName, ExchangeName, Priority, DelayTime, MaxRetryCount, Ordered)
			VALUES (?, ?, ?, 1, 1000, ?)`, r.name, exchange, priority, r.ordered); err != nil {
			return err
		}
		for _, consumer := range r.consumers {
			if consumer == consumerBatched {
				continue
			}
			if _, err := db.Exec("INSERT INTO MessageConsumersConfig (MessageName, URL, TimeOut) VALUES (?, ?, ?)",
				r.name, consumersURL+consumer, timeoutOf(consumer)); err != nil {
				return err
			}
		}
	}
	_, batched := db.Exec("INSERT INTO MessageConsumersConfig (MessageName, URL, BatchSize) VALUES ('shop.*', ?, ?)", consumersURL+consumerBatched, batchSize)
	_, holding := db.Exec("UPDATE MessageConsumersConfig SET HoldOnDead = 1, NoRetryStatus = ? WHERE MessageName = ?", strconv.Itoa(statusDead), routeHeld.name)
	_, shaped := db.Exec(`UPDATE MessageConsumersConfig SET Filter = 'body.n >= 0', Transform = '{n: body.n, padding: body.padding}', ExpireAfter = 86400
		WHERE MessageName = ?`, routeRetried.name)
	_, tagged := db.Exec(`UPDATE MessageConfig SET Tags = '{"n": "body.n"}', BodySchema = '{"required": ["n"]}' WHERE MessageName IN (?, ?)`,
		routeKeyed.name, routeFanOut.name)
	_, queue := db.Exec("INSERT INTO QueueSetting (QueueName, QOS) VALUES (?, ?)", mainQueue, prefetch)
	return errors.Join(batched, holding, shaped, tagged, queue)
}

// timeoutOf is in seconds. It is short where a brief fault has to outlast it.
func timeoutOf(consumer string) int {
	if consumer == consumerMoody || consumer == consumerOrdered {
		return 3
	}
	return 10
}

// bodyOf is the body of message n: its number, repeated to about 200 bytes.
func bodyOf(n int) []byte {
	return fmt.Appendf(nil, `{"n":%d,"padding":"%s"}`, n, strings.Repeat(fmt.Sprintf("%09d ", n), 18))
}

// numberOf is the inverse of bodyOf. It reports false if a single byte differs.
func numberOf(body []byte) (int, bool) {
	digits, _, _ := strings.Cut(strings.TrimPrefix(string(body), `{"n":`), ",")
	n, err := strconv.Atoi(digits)
	return n, err == nil && string(body) == string(bodyOf(n))
}
