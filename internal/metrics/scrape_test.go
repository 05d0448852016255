package metrics_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// crowd is the metrics of a node whose consumers take turns among its names, and have nothing waiting.
type crowd struct {
	*metrics.Metrics
	config *model.Config
}

func newCrowd(names, consumers int) *crowd {
	c := &crowd{}
	c.Metrics = metrics.New("test", func() metrics.Levels {
		status := &model.Status{}
		for _, consumer := range c.config.Consumers {
			status.Consumers = append(status.Consumers, model.ConsumerStatus{ID: consumer.ID, MessageName: consumer.NameKey, Paused: consumer.ID == 300})
		}
		return metrics.Levels{Counts: model.Counts{At: time.Now()}, Status: status}
	})
	var rows model.Rows
	for i := range names {
		rows.Messages = append(rows.Messages, model.MessageRow{ID: int64(i + 1), MessageName: fmt.Sprint("name", i), ExchangeName: "main"})
	}
	for i := range consumers {
		rows.Consumers = append(rows.Consumers, model.ConsumerRow{ID: int64(i + 1), MessageName: fmt.Sprint("name", i%names), URL: fmt.Sprint("http://hooks.example/", i)})
	}
	c.configure(rows)
	return c
}

func (c *crowd) configure(rows model.Rows) {
	c.config = relay.NewConfig(rows)
	c.Configure(c.config)
}

func (c *crowd) attempt(failure model.Reason, consumers ...*model.Consumer) {
	for _, consumer := range consumers {
		message := &model.Message{Name: consumer.NameKey, SentAt: time.Now()}
		c.Attempted(relay.Attempted{Message: message, Delivery: model.NewDelivery(message, consumer, time.Now()), Failure: failure})
	}
}

func (c *crowd) get(query string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	c.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics"+query, nil))
	return answer
}

var sampleLine = regexp.MustCompile(`(?m)^(jmsg_\S+) (\S+)$`)

// samples has each series' value, by its name and labels without the host.
func (c *crowd) samples(query string) map[string]string {
	samples := map[string]string{}
	for _, match := range sampleLine.FindAllStringSubmatch(hostLabel.ReplaceAllString(c.get(query).Body.String(), ""), -1) {
		samples[match[1]] = match[2]
	}
	return samples
}

func TestAScrapeOfFewConsumersHasEverySeries(t *testing.T) {
	c := newCrowd(2, 250)
	c.attempt("", c.config.Consumers...)
	samples := c.samples("")
	assert.Equal(t, "0", samples[`jmsg_attempts_total{consumer="250",name="name1",outcome="timeout"}`])
	assert.Equal(t, c.samples("?detail=full"), samples)
	assert.Equal(t, http.StatusBadRequest, c.get("?detail=all").Code)
}

func TestAScrapeOfManyConsumersKeepsWhatAlertsAndTheDashboardNeed(t *testing.T) {
	c := newCrowd(2, 1000)
	c.attempt("", c.config.Consumers...)
	c.attempt(model.ReasonTimeout, c.config.Consumers[999])
	compact, full := c.samples(""), c.samples("?detail=full")
	for series, want := range map[string]string{
		`jmsg_dead_total{consumer="1000",name="name1"}`:                       "0",
		`jmsg_attempts_total{consumer="1000",name="name1",outcome="timeout"}`: "1",
		`jmsg_sends_total{name="name1",outcome="unavailable"}`:                "0",
		`jmsg_received_total{name="name1"}`:                                   "0",
		`jmsg_backlog_deliveries{consumer="2",name="name1"}`:                  "0",
		`jmsg_dead_deliveries{consumer="2",name="name1"}`:                     "0",
		`jmsg_consumer_breaker_open{consumer="2",name="name1"}`:               "0",
		`jmsg_consumer_paused{consumer="300",name="name1"}`:                   "1",
		`jmsg_attempt_duration_seconds_count{consumer="250",name="name1"}`:    "1",
		`jmsg_attempt_duration_seconds_count{consumer="others",name="name1"}`: "376",
		`jmsg_delivery_delay_seconds_count{consumer="others",name="name1"}`:   "375",
		`jmsg_broker_up`: "0",
	} {
		assert.Equal(t, want, compact[series], series)
	}
	for series, value := range full {
		require.NotContains(t, series, "others")
		if _, shown := compact[series]; !shown && value != "0" {
			require.True(t, strings.HasPrefix(series, "jmsg_attempt_duration") || strings.HasPrefix(series, "jmsg_delivery_delay"), series)
		}
	}
	assert.Less(t, len(compact), len(full)/4)
}

func TestAPoolKeepsItsCountsAndADeletedConsumerFreesItsPlace(t *testing.T) {
	c := newCrowd(1, 300)
	c.attempt("", c.config.Consumers[:260]...)
	rows := c.config.Rows
	rows.Consumers = append(rows.Consumers[1:255:255], rows.Consumers[260:]...)
	c.configure(rows)
	c.attempt("", c.config.Consumers[254:256]...)
	samples := c.samples("")
	assert.Equal(t, "1", samples[`jmsg_attempt_duration_seconds_count{consumer="261",name="name0"}`])
	assert.Equal(t, "11", samples[`jmsg_attempt_duration_seconds_count{consumer="others",name="name0"}`])
}

func BenchmarkScrapeOf5000Consumers(b *testing.B) {
	for _, names := range []int{50, 5000} {
		c := newCrowd(names, 5000)
		c.attempt("", c.config.Consumers...)
		for _, query := range []string{"", "?detail=full"} {
			b.Run(fmt.Sprint(names, "names", query), func(b *testing.B) {
				for b.Loop() {
					b.ReportMetric(float64(c.get(query).Body.Len())/1e6, "MB")
				}
			})
		}
	}
}
