package model_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func rowsOf(names []string, consumers ...model.ConsumerRow) model.Rows {
	rows := model.Rows{Consumers: consumers}
	for i, name := range names {
		rows.Messages = append(rows.Messages, model.MessageRow{ID: int64(i + 1), MessageName: name, ExchangeName: "shop"})
	}
	for i := range consumers {
		consumers[i].ID = int64(i + 1)
	}
	return rows
}

// namesByRow has the names that each row gets.
func namesByRow(config *model.Config) (rows [][]string) {
	for row := range model.ByRow(config.Consumers) {
		var names []string
		for _, consumer := range row {
			if consumer.Route != nil {
				names = append(names, consumer.Route.Name)
			}
		}
		rows = append(rows, names)
	}
	return rows
}

func TestAPatternGetsTheConfiguredNamesThatMatch(t *testing.T) {
	names := []string{"Order.Created", "order.paid", "order", "refund.paid", "jmsg.dead", "a*b", "a-b"}
	for pattern, want := range map[string][]string{
		" ORDER.* ": {"Order.Created", "order.paid"},
		"*.paid":    {"order.paid", "refund.paid"},
		"o*.*d":     {"Order.Created", "order.paid"},
		"*":         {"Order.Created", "order.paid", "order", "refund.paid", "a*b", "a-b"},
		"jmsg*":     nil,
		"*.dead":    nil,
		"jmsg.*":    {"jmsg.dead", "jmsg.delivery.dead", "jmsg.consumer.down", "jmsg.consumer.up", "jmsg.config.invalid"},
		"a*b":       {"a*b"},
		"a**b":      {"a*b", "a-b"},
		"later.*":   nil,
	} {
		config := newConfig(rowsOf(names, model.ConsumerRow{MessageName: pattern, URL: "http://all/"}))
		assert.Empty(t, config.Problems, pattern)
		assert.Equal(t, [][]string{want}, namesByRow(config), pattern)
		for _, consumer := range config.Consumers {
			assert.Same(t, consumer, config.Consumer(model.ConsumerRef(1, consumer.NameKey)), pattern)
			assert.Equal(t, want == nil, consumer.Invalid, pattern)
		}
	}
}

func TestAURLGetsANameOnceFromTheExactRowOrElseTheFirstPattern(t *testing.T) {
	config := newConfig(rowsOf([]string{"order.created", "order.paid", "refund.paid"},
		model.ConsumerRow{MessageName: "order.*", URL: "http://a/"},
		model.ConsumerRow{MessageName: "*", URL: "http://a/"},
		model.ConsumerRow{MessageName: "order.paid", URL: "http://a/", Paused: new(true)},
		model.ConsumerRow{MessageName: "*.paid", URL: "http://b/"},
		model.ConsumerRow{MessageName: "*.PAID", URL: "http://b/"},
	))
	assert.Equal(t, [][]string{{"order.created"}, {"refund.paid"}, {"order.paid"}, {"order.paid", "refund.paid"}}, namesByRow(config))
	assert.Equal(t, []model.Problem{{Table: model.TableConsumers, ID: 5, Column: "URL", Detail: "URL and MessageName repeat row 4, which counts"}}, config.Problems)
}

func TestABadPatternRowHasOneProblemAndABadNameHoldsOnlyItself(t *testing.T) {
	rows := rowsOf([]string{"a.1", "a.2"},
		model.ConsumerRow{MessageName: "a.*", URL: "http://good/"}, model.ConsumerRow{MessageName: "a.*", URL: "http://bad/", Backoff: new(0.5)})
	rows.Messages[1].History = "some"
	config := newConfig(rows)
	require.Len(t, config.Problems, 2)
	var invalid []bool
	for _, consumer := range config.Consumers {
		invalid = append(invalid, consumer.Invalid)
	}
	assert.Equal(t, []bool{false, true, true, true}, invalid)
}

func TestAConsumersOwnTimesReplaceItsNamesOneByOne(t *testing.T) {
	n := func(value int64) *int64 { return &value }
	name := model.MessageRow{DelayTime: n(5), MaxRetryCount: n(7), Backoff: new(2.0), MaxDelayTime: n(60), ExpireAfter: n(30)}
	const s = time.Second
	for _, c := range []struct {
		name    model.MessageRow
		own     model.ConsumerRow
		retry   model.Retry
		expires time.Duration
	}{
		{name, model.ConsumerRow{}, model.Retry{Count: 7, Delay: 5 * s, Backoff: 2, MaxDelay: 60 * s}, 30 * s},
		{name, model.ConsumerRow{MaxRetryCount: n(0), ExpireAfter: n(0)}, model.Retry{Delay: 5 * s, Backoff: 2, MaxDelay: 60 * s}, 0},
		{name, model.ConsumerRow{Backoff: new(3.0), MaxDelayTime: n(9), ExpireAfter: n(1)}, model.Retry{Count: 7, Delay: 5 * s, Backoff: 3, MaxDelay: 9 * s}, s},
		{name, model.ConsumerRow{DelayTime: n(300)}, model.Retry{Count: 7, Delay: 300 * s, Backoff: 2, MaxDelay: 300 * s}, 30 * s},
		{model.MessageRow{UseDelayRetry: new(false)}, model.ConsumerRow{DelayTime: n(1)}, model.Retry{Delay: s, Backoff: 1, MaxDelay: time.Hour}, 0},
		{model.MessageRow{UseDelayRetry: new(false)}, model.ConsumerRow{MaxRetryCount: n(2)}, model.Retry{Count: 2, Delay: 10 * s, Backoff: 1, MaxDelay: time.Hour}, 0},
	} {
		c.name.ID, c.name.MessageName, c.name.ExchangeName = 1, "order", "shop"
		for _, c.own.MessageName = range []string{"order", "*"} {
			c.own.URL = "http://billing/"
			config := newConfig(model.Rows{Messages: []model.MessageRow{c.name}, Consumers: []model.ConsumerRow{c.own}})
			require.Empty(t, config.Problems)
			assert.Equal(t, c.retry, config.Consumers[0].Retry)
			assert.Equal(t, c.expires, config.Consumers[0].ExpireAfter)
		}
	}
}
