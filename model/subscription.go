package model

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"
)

// ownPrefix starts the names of the messages that jmsg itself sends.
const ownPrefix = "jmsg."

// addConsumers takes the patterns last, since a row that spells a name counts before them.
func (c *Config) addConsumers(rows []ConsumerRow, expressions Expressions) {
	routes := slices.Concat(c.Routes, c.addEventRoutes())
	var patterns []ConsumerRow
	for _, row := range rows {
		if strings.Contains(row.MessageName, "*") && c.Route(row.MessageName) == nil {
			patterns = append(patterns, row)
		} else {
			c.addConsumer(row, expressions)
		}
	}
	firsts := map[[2]string]int64{}
	for _, row := range patterns {
		c.addPattern(row, routes, expressions, firsts)
	}
	byID := func(a, b *Consumer) int { return cmp.Compare(a.ID, b.ID) }
	slices.SortStableFunc(c.Consumers, byID)
	for _, route := range routes {
		slices.SortFunc(route.Consumers, byID)
	}
}

func (c *Config) addConsumer(row ConsumerRow, expressions Expressions) {
	check := c.check(TableConsumers, row.ID)
	if !check.ok("MessageName", checkName(row.MessageName)) {
		return
	}
	consumer, route := newConsumer(row, check), c.Route(row.MessageName)
	if route == nil {
		check.failf("MessageName", "%q is not in %s", Trim(row.MessageName), TableMessages)
	} else if !route.queuesFor(consumer.Team) {
		check.failf("MessageName", "%q does not have the team %s among its Subscribers", route.Name, consumer.Team)
		route = nil
	} else if first := route.ConsumerAt(consumer.ShownURL); first != nil && consumer.URL != nil {
		check.failf("URL", "and MessageName repeat row %d, which counts", first.ID)
		return
	}
	times := consumer.read(row, check, expressions)
	c.subscribe(consumer, times, route)
}

// addPattern subscribes a row to each name that it matches and whose messages its URL does not get yet.
// Firsts has the ID of the earlier row for a pattern and a URL.
func (c *Config) addPattern(row ConsumerRow, routes []*Route, expressions Expressions, firsts map[[2]string]int64) {
	check := c.check(TableConsumers, row.ID)
	if !check.ok("MessageName", checkName(row.MessageName)) {
		return
	}
	consumer := newConsumer(row, check)
	key := [2]string{consumer.NameKey, consumer.ShownURL}
	if first, repeated := firsts[key]; repeated && consumer.URL != nil {
		check.failf("URL", "and MessageName repeat row %d, which counts", first)
		return
	}
	firsts[key], consumer.Pattern = row.ID, Trim(row.MessageName)
	times, before := consumer.read(row, check, expressions), len(c.Consumers)
	for _, route := range routes {
		if patternMatches(consumer.NameKey, route.NameKey) && route.queuesFor(consumer.Team) &&
			(consumer.URL == nil || route.ConsumerAt(consumer.ShownURL) == nil) {
			c.subscribe(consumer, times, route)
		}
	}
	if len(c.Consumers) == before {
		c.subscribe(consumer, times, nil)
	}
}

// patternMatches takes a pattern and a name as NameKey gives them.
func patternMatches(pattern, name string) bool {
	start, _, _ := strings.Cut(pattern, "*")
	return strings.HasPrefix(name, start) && strings.HasPrefix(pattern, ownPrefix) == strings.HasPrefix(name, ownPrefix) && matchStars(pattern, name)
}

// ownTimes are the cells in which a consumer's row replaces its name's.
type ownTimes struct {
	retry       retryCells
	expireAfter *int64
}

// subscribe adds a row's consumer of one name, or with nil of none.
func (c *Config) subscribe(consumer Consumer, own ownTimes, route *Route) {
	name := cmp.Or(route, &Route{NameKey: consumer.NameKey, Invalid: true})
	consumer.Route, consumer.NameKey, consumer.Ref = route, name.NameKey, ConsumerRef(consumer.ID, name.NameKey)
	consumer.Retry = own.retry.over(name.retryCells).retry()
	consumer.ExpireAfter = seconds(orElse(own.expireAfter, int64(name.ExpireAfter/time.Second)))
	consumer.Invalid = consumer.Invalid || name.Invalid
	name.Consumers = append(name.Consumers, &consumer)
	if name.Ordered {
		c.ordered[consumer.ShownURL] = append(c.ordered[consumer.ShownURL], consumer.Ref)
	}
	c.Consumers = append(c.Consumers, &consumer)
	c.consumers[consumer.Ref] = &consumer
}

// ConsumerAt returns the name's consumer with that ShownURL, or nil.
func (r *Route) ConsumerAt(shownURL string) *Consumer {
	for _, consumer := range r.Consumers {
		if consumer.ShownURL == shownURL {
			return consumer
		}
	}
	return nil
}

// ByRow takes consumers in the order of their IDs, and yields those of each row together: one, or for a pattern one for each name.
func ByRow(consumers []*Consumer) iter.Seq[[]*Consumer] {
	return func(yield func([]*Consumer) bool) {
		for start, end := 0, 1; end <= len(consumers); end++ {
			if end < len(consumers) && consumers[end].ID == consumers[start].ID {
				continue
			}
			if !yield(consumers[start:end]) {
				return
			}
			start = end
		}
	}
}
