package model_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

// refusingExpressions stands in for the relay's compiler, which has its own tests.
type refusingExpressions struct{}

func (refusingExpressions) Filter(string) (model.Filter, error) { return nil, errors.New("is bad") }
func (refusingExpressions) SuccessWhen(string) (model.SuccessWhen, error) {
	return nil, errors.New("is bad")
}

func newConfig(rows model.Rows) *model.Config { return model.NewConfig(rows, refusingExpressions{}) }

func plainRows() model.Rows {
	return model.Rows{
		Messages: []model.MessageRow{
			{ID: 1, MessageName: "order", ExchangeName: "shop"},
			{ID: 2, MessageName: "other", ExchangeName: "shop", Priority: "high"},
		},
		Consumers: []model.ConsumerRow{
			{ID: 1, MessageName: "order", URL: "http://billing/in"},
			{ID: 2, MessageName: "other", URL: "http://billing/in"},
		},
		Queues: []model.QueueRow{{ID: 1, QueueName: "shop.default"}},
	}
}

func TestNullMeansTheDefault(t *testing.T) {
	config := newConfig(plainRows())
	require.Empty(t, config.Problems)
	route := config.Route("order")
	assert.Equal(t, "shop.default", route.Queue)
	assert.Equal(t, model.Retry{Count: 3, Delay: 10 * time.Second, Backoff: 1, MaxDelay: time.Hour}, route.Retry)
	assert.Equal(t, 10*time.Second, route.Consumers[0].TimeOut)
	assert.Equal(t, 20, route.Consumers[0].BreakAfter)
	assert.Equal(t, model.Queue{Name: "shop.high", QOS: 256, ParallelCount: 16}, config.Queue("shop.high"))
}

func TestRowsAsPeopleTypeThem(t *testing.T) {
	config := newConfig(model.Rows{
		Messages: []model.MessageRow{
			{ID: 1, MessageName: "\uFEFF Order.Created\r\n", ExchangeName: " Shop ", Priority: " High", History: "Failures "},
			{ID: 2, MessageName: "b", ExchangeName: "SHOP", Priority: "high", QueueName: "  "},
		},
		Consumers: []model.ConsumerRow{
			{ID: 1, MessageName: "ORDER.CREATED ", URL: " HTTP://Billing/In\n", NoRetryStatus: "400, 422;410 ", Format: "CloudEvents", TimeOut: new(int64(0))},
		},
		Queues: []model.QueueRow{{ID: 1, QueueName: "shop.HIGH ", QOS: new(int64(4)), Nodes: " A, b ,"}},
	})
	require.Empty(t, config.Problems)
	route := config.Route("order.created")
	assert.Equal(t, "Order.Created", route.Name)
	assert.True(t, route.OnlyFailures)
	second := config.Route("B")
	assert.Equal(t, []string{"Shop", "High", "Shop.High"}, []string{second.Exchange, second.Priority, second.Queue})
	consumer := route.Consumers[0]
	assert.Equal(t, "http://billing/In", consumer.ShownURL)
	assert.Equal(t, []int{400, 422, 410}, consumer.NoRetryStatus)
	assert.True(t, consumer.CloudEvents)
	assert.Equal(t, model.DefaultTimeOut, consumer.TimeOut)
	queue := config.Queue(route.Queue)
	assert.Equal(t, 4, queue.ParallelCount, "never above QOS")
	assert.True(t, queue.ServedBy("a"))
	assert.False(t, queue.ServedBy("c"))
}

func TestABadCellSpoilsOnlyItsRow(t *testing.T) {
	const secret = "hunter2"
	for column, spoil := range map[string]func(*model.MessageRow, *model.ConsumerRow){
		"ExchangeName":  func(m *model.MessageRow, _ *model.ConsumerRow) { m.ExchangeName = " " },
		"QueueName":     func(m *model.MessageRow, _ *model.ConsumerRow) { m.QueueName = "amq.mine" },
		"Priority":      func(m *model.MessageRow, _ *model.ConsumerRow) { m.Priority = "x.Ordered" },
		"DelayTime":     func(m *model.MessageRow, _ *model.ConsumerRow) { m.DelayTime = new(int64(-1)) },
		"Backoff":       func(m *model.MessageRow, _ *model.ConsumerRow) { m.Backoff = new(0.5) },
		"History":       func(m *model.MessageRow, _ *model.ConsumerRow) { m.History = "none" },
		"URL":           func(_ *model.MessageRow, c *model.ConsumerRow) { c.URL = "ftp://me:" + secret + "@billing" },
		"RateLimit":     func(_ *model.MessageRow, c *model.ConsumerRow) { c.RateLimit = new(0.0) },
		"NoRetryStatus": func(_ *model.MessageRow, c *model.ConsumerRow) { c.NoRetryStatus = "4xx" },
		"Filter":        func(_ *model.MessageRow, c *model.ConsumerRow) { c.Filter = "(" },
		"Headers":       func(_ *model.MessageRow, c *model.ConsumerRow) { c.Headers = `{"A": "` + secret + `\r\nB: c"}` },
		"Secret":        func(_ *model.MessageRow, c *model.ConsumerRow) { c.Secret = secret + "!" },
	} {
		t.Run(column, func(t *testing.T) {
			rows := plainRows()
			spoil(&rows.Messages[0], &rows.Consumers[0])
			config := newConfig(rows)
			require.Len(t, config.Problems, 1)
			assert.Equal(t, column, config.Problems[0].Column)
			spoiled := config.Route("order").Consumers[0]
			assert.True(t, spoiled.Invalid)
			assert.NotContains(t, config.Problems[0].Detail+spoiled.ShownURL, secret)
			assert.False(t, config.Route("other").Consumers[0].Invalid)
		})
	}
}

func TestTheLowestIDCounts(t *testing.T) {
	rows := plainRows()
	rows.Messages = append(rows.Messages, model.MessageRow{ID: 3, MessageName: "ORDER", ExchangeName: "elsewhere"})
	rows.Consumers = append(rows.Consumers, model.ConsumerRow{ID: 3, MessageName: "Order", URL: " http://BILLING/in"})
	rows.Queues = append(rows.Queues, model.QueueRow{ID: 2, QueueName: "Shop.Default", QOS: new(int64(1))})
	config := newConfig(rows)
	assert.Len(t, config.Problems, 3)
	assert.Equal(t, "shop", config.Route("order").Exchange)
	assert.Len(t, config.Route("order").Consumers, 1)
	assert.Equal(t, 256, config.Queue("shop.default").QOS)
}

func TestQOSIsCappedAndABadQueueIsHeld(t *testing.T) {
	for qos, want := range map[int64]int{0: 2000, 2001: 2000, 10: 10} {
		config := newConfig(model.Rows{Queues: []model.QueueRow{{ID: 1, QueueName: "q", QOS: &qos}}})
		assert.Equal(t, want, config.Queue("q").QOS)
	}
	config := newConfig(model.Rows{Queues: []model.QueueRow{{ID: 1, QueueName: "q", QOS: new(int64(-1))}}})
	assert.True(t, config.Queue("q").Held())
}

func TestALongDelayTimeIsNotCutByTheDefaultMaximum(t *testing.T) {
	rows := plainRows()
	rows.Messages[0].DelayTime = new(int64(7200))
	assert.Equal(t, 2*time.Hour, newConfig(rows).Route("order").Retry.Wait(1, 0))
}

func FuzzConsumerRow(f *testing.F) {
	f.Add("http://u:p@h:1/a?b c", "400,422", `{"A":"b"}`, "whsec_YWJj")
	f.Add("http://[::1", "x", `[`, "=")
	f.Fuzz(func(t *testing.T, url, statuses, headers, secret string) {
		rows := plainRows()
		rows.Consumers[0] = model.ConsumerRow{ID: 1, MessageName: "order", URL: url, NoRetryStatus: statuses, Headers: headers, Secret: secret}
		config := newConfig(rows)
		consumer := config.Consumers[0]
		assert.Equal(t, consumer.Invalid, len(config.Problems) > 0)
		assert.LessOrEqual(t, len(consumer.ShownURL), 3*model.MaxURLBytes+10, "it must fit its column")
		for _, header := range consumer.Headers {
			assert.NotRegexp(t, "[\r\n]", header.Name+header.Value)
		}
	})
}
