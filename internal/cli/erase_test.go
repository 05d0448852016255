package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestACustomerIsFoundByATagAndErased(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	term.Subscribe("order", testrig.NewConsumer(t).Answer(testrig.Status(500, "")).URL)
	term.ok("apply", "-f", term.file("messages:\n- messageName: order\n  useDelayRetry: false\n  retention: 3600\n  tags:\n    shop: meta.shop\n    customer: body.id\n"))
	exported := term.ok("export")
	assert.Contains(t, exported, "    tags:\n      customer: body.id\n      shop: meta.shop\n    retention: 3600\n")
	assert.Empty(t, parsed[model.ApplyResult](t, term.ok("apply", "-f", term.file(exported), "--json")).Changes)

	id := term.Await(term.Send("order", `{"id": 4711}`, "Jmsg-Order-Key: k").ID, model.StateDead).ID.String()
	other := term.Await(term.Send("order", `{"id": 7}`).ID, model.StateDead).ID.String()
	for _, command := range [][]string{{"tail", "--once", "--tag", "customer:4711"}, {"dead", "--tag", "customer:4711"}, {"dead", "--order-key", "k"}} {
		assert.Contains(t, term.ok(command...), id)
		assert.NotContains(t, term.ok(command...), other)
	}
	assert.Contains(t, term.ok("show", id), "customer:4711")
	assert.Contains(t, term.fails("erase", "--name", "order"), "--since or --until")
	assert.Equal(t, "Would erase 1 message.\n", term.ok("erase", "--tag", "customer:4711", "--dry-run"))
	assert.Equal(t, "Erased 1 message.\n", term.ok("erase", "--tag", "customer:4711"))
	assert.Contains(t, term.ok("show", id), "Erased")
	assert.Contains(t, term.fails("replay", id), "was erased")
	assert.Equal(t, "Would replay 1 delivery.\n1 other is of an erased message, and cannot be replayed.\n", term.ok("replay", "--name", "order", "--dry-run"))

	assert.Contains(t, term.ok("cancel", "--name", "order", "--key", "unpaid-1"), "The history does not have the message yet")
	term.Await(term.Send("order", "", "Idempotency-Key: unpaid-1").ID, model.StateCancelled)
}
