package model

import (
	"slices"
	"time"
)

// The names of jmsg's own events. They need no row in MessageConfig, and no sender can use them.
const (
	EventDeliveryDead  = "jmsg.delivery.dead"
	EventConsumerDown  = "jmsg.consumer.down"
	EventConsumerUp    = "jmsg.consumer.up"
	EventConfigInvalid = "jmsg.config.invalid"
)

// EventQueue is the queue whose settings count for an event without a row. It is on no broker: events start in the backlog.
const EventQueue = "jmsg.events"

var eventNames = [...]string{EventDeliveryDead, EventConsumerDown, EventConsumerUp, EventConfigInvalid}

// EventNames lists them all.
func EventNames() []string { return slices.Clone(eventNames[:]) }

// IsEvent reports whether a message name is that of one of jmsg's own events.
func IsEvent(name string) bool { return slices.Contains(eventNames[:], NameKey(name)) }

// Event is the body of one of jmsg's own events. What does not apply is left out.
type Event struct {
	// Text says it all in a sentence.
	Text string `json:"text"`
	// Name is the message name that it is about, or the consumer's pattern if that is several.
	Name       string `json:"name,omitempty"`
	ConsumerID int64  `json:"consumerId,omitempty"`
	// Label is the consumer's.
	Label string `json:"label,omitempty"`
	// URL is the consumer's, without its user, its query and what looks like a key in its path.
	URL    string `json:"url,omitempty"`
	Reason Reason `json:"reason,omitempty"`
	// Count is that of the deliveries that died since the last event, and ExampleID the message of one.
	Count     int64 `json:"count,omitempty"`
	ExampleID ID    `json:"exampleId,omitzero"`
	// Table and RowID name an invalid row.
	Table string `json:"table,omitempty"`
	RowID int64  `json:"rowId,omitempty"`
	// At is when it happened, or began to.
	At time.Time `json:"at"`
	// Link leads to the console's page on it.
	Link string `json:"link"`
}

// eventRetries span about an hour, since an alert is sent only once.
var eventRetries = retryCells{count: new(int64(12)), delay: new(int64(5)), maxDelay: new(int64(600)), backoff: new(2.0)}

// addEventRoutes gives a route to each event that has no row, and returns those. They are not in Routes, as nothing binds them.
func (c *Config) addEventRoutes() (added []*Route) {
	for _, name := range eventNames {
		if c.routes[name] == nil {
			c.routes[name] = &Route{Name: name, NameKey: name, Event: true, Queue: EventQueue, Retry: eventRetries.retry(), retryCells: eventRetries}
			added = append(added, c.routes[name])
		}
	}
	return added
}

// HasEventSubscribers reports whether any row subscribes to one of jmsg's own events.
func (c *Config) HasEventSubscribers() bool {
	return slices.ContainsFunc(eventNames[:], func(name string) bool { return c.Route(name) != nil && len(c.Route(name).Consumers) > 0 })
}
