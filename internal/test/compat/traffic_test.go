package compat

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// deliverOne takes a message with every option to a consumer with every option.
func (n *node) deliverOne() (id string, consumer *testrig.Consumer) {
	n.t.Helper()
	consumer = testrig.NewConsumer(n.t)
	n.call(http.MethodPut, "/v1/config/messages/order", `{"ordered": true}`)
	n.subscribe("order", strings.Replace(consumer.URL, "//", "//shop:password@", 1), `"format": "cloudevents"`, signed)
	id = n.send("order", "{}", slices.Concat(envelope, []string{"Jmsg-Order-Key: a"})...).ID
	n.await(id, "delivered", "")
	return id, consumer
}

// listDeliveryHeaders lists what a consumer gets. The headers of a send are with the routes.
func listDeliveryHeaders(t *testing.T, v version) []string {
	n := v.start(t, backEnds{})
	id, consumer := n.deliverOne()
	n.call(http.MethodPost, "/v1/replay", `{"id": "`+id+`", "state": "delivered"}`)
	requests := consumer.Wait(t, 2)
	return slices.AppendSeq(slices.Collect(maps.Keys(requests[0].Header)), maps.Keys(requests[1].Header))
}

var (
	metricType = regexp.MustCompile(`(?m)^# TYPE (jmsg_\w+ \w+)$`)
	series     = regexp.MustCompile(`(?m)^(jmsg_\w+)\{(.*)\}`)
	label      = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

func listMetrics(t *testing.T, v version) (lines []string) {
	n := v.start(t, backEnds{})
	n.deliverOne()
	// These come last, once the node has counted and has a status. One that never comes is reported as gone.
	late := []string{"jmsg_backlog_deliveries", "jmsg_consumer_paused", "jmsg_queue_depth", "jmsg_delivery_delay_seconds"}
	var scrape string
	testrig.Reached(func() bool {
		scrape = n.call(http.MethodGet, "/metrics", "")
		return !slices.ContainsFunc(late, func(name string) bool { return !strings.Contains(scrape, "# TYPE "+name+" ") })
	})
	for _, match := range metricType.FindAllStringSubmatch(scrape, -1) {
		lines = append(lines, match[1])
	}
	for _, match := range series.FindAllStringSubmatch(scrape, -1) {
		for _, pair := range label.FindAllStringSubmatch(match[2], -1) {
			shown := pair[1]
			if shown == "outcome" { // its values are a closed list, which alerts name
				shown = pair[0]
			}
			lines = append(lines, match[1]+"{"+shown+"}")
		}
	}
	return lines
}
