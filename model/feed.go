package model

import "time"

// MaxFeedMessages is how many whole messages one request may ask for.
const MaxFeedMessages = 100

// FeedPage lists recorded messages, the oldest first. It is for following names from outside.
type FeedPage struct {
	Page[FeedEntry]
	// Now is the database's time, from before the page was read.
	Now time.Time `json:"now"`
	// Names are those that were searched, and OnlyFailures those among them with History = failures.
	Names        []string `json:"names"`
	OnlyFailures []string `json:"onlyFailures"`
}

// FeedEntry stands for a message. Its record may have been committed a little after RecordedAt.
type FeedEntry struct {
	ID         ID        `json:"id"`
	RecordedAt time.Time `json:"recordedAt"`
}

// FeedMessage is all that a delivery of a message is made from.
type FeedMessage struct {
	ID              ID                `json:"id"`
	Name            string            `json:"name"`
	SentAt          time.Time         `json:"sentAt"`
	DeliverAt       time.Time         `json:"deliverAt,omitzero"`
	ContentType     string            `json:"contentType,omitempty"`
	ContentEncoding string            `json:"contentEncoding,omitempty"`
	OrderKey        string            `json:"orderKey,omitempty"`
	Meta            map[string]string `json:"meta,omitempty"`
	TraceParent     string            `json:"traceparent,omitempty"`
	TraceState      string            `json:"tracestate,omitempty"`
	Body            []byte            `json:"bodyBase64"`
	// Cut says that the history lacks the body, or some of it.
	Cut bool `json:"cut,omitempty"`
}

// Matching returns the routes that a consumer's row with this MessageName, which may be a pattern, would subscribe to.
func (c *Config) Matching(pattern string) (routes []*Route) {
	if route := c.Route(pattern); route != nil {
		return []*Route{route}
	}
	key := NameKey(pattern)
	for _, route := range c.Routes {
		if patternMatches(key, route.NameKey) {
			routes = append(routes, route)
		}
	}
	return routes
}
