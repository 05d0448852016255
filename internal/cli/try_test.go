package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestTryShowsWhatAMessageWouldBecomeAndChangesNothing(t *testing.T) {
	term, consumer := newTerminal(t, nodetest.Embedded), testrig.NewConsumer(t)
	term.ok("apply", "-f", term.file(`
messages: [{messageName: order.created}, {messageName: order.paid}, {messageName: refund}]
consumers:
  - {messageName: order.*, url: "`+consumer.URL+`", transform: "[name, body.n]"}
  - {messageName: refund, url: "`+consumer.URL+`", batchSize: 10}`))
	before := term.ok("export")
	assert.Contains(t, term.fails("try", "--consumer", "1"), "no recent one")
	first := term.Await(term.Send("order.created", `{"n": 1}`).ID, model.StateDelivered).ID
	term.Await(term.Send("order.paid", `{"n": 2}`).ID, model.StateDelivered)

	assert.Equal(t, `["order.paid",2]`+"\n", term.ok("try", "--consumer", "1"))
	assert.Equal(t, "11\n", term.ok("try", "--consumer", "1", "--message", first.String(), "--transform", "body.n + 10"))
	assert.Equal(t, `"eu"`+"\n", term.ok("try", "order.paid", "x", "--meta", "Region=eu", "--transform", "meta.region"))
	assert.Regexp(t, `^\{"messages":\[\{.*"body":\{"a":1\}\}\]\}`, term.ok("try", "refund", `{"a":1}`, "--consumer", "2"))
	assert.Equal(t, model.ReasonFiltered, parsed[model.Trial](t, term.ok("try", "--consumer", "1", "--filter", "body.n > 2", "--json")).Reason)
	for want, args := range map[string][]string{
		"dead as transform_error: the body is not JSON": {"order.paid", "<xml/>", "--consumer", "1"},
		"dead as filter_error":                          {"order.paid", "{}", "--filter", "body.n > 2"},
		"transform is not a valid expression":           {"order.paid", "{}", "--transform", "{a:"},
		"which this consumer does not get":              {"refund", "{}", "--consumer", "1"},
		"there is no consumer 9":                        {"--consumer", "9"},
		"is not in MessageConfig":                       {"unknown", "{}"},
		"gets no name yet":                              {"later.*"},
	} {
		assert.Contains(t, term.fails(append([]string{"try"}, args...)...), want)
	}
	assert.Equal(t, before, term.ok("export"))
	assert.Equal(t, 2, consumer.Count())

	assert.Contains(t, term.fails("pause", "--name", "order.paid"), "Consumer 1 gets this name by the pattern order.*")
}
