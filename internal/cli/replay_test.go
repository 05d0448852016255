package cli_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestAReplayToAnotherConsumerSaysThatItMovesAndCanCopy(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	term.Subscribe("order", testrig.NewConsumer(t).Answer(testrig.Status(500, "")).URL)
	id := term.Await(term.Send("order", "").ID, model.StateDead).ID
	other := testrig.NewConsumer(t)
	term.Subscribe("order", other.URL)
	assert.Contains(t, term.ok("show", id.String()), "Consumer 2, "+other.URL+": no delivery\n")

	assert.Equal(t, "Would replay 1 delivery.\n1 moves from another consumer, which loses them; --copy leaves them there too.\n",
		term.ok("replay", "--consumer", "1", "--to", "2", "--dry-run"))
	assert.Contains(t, term.fails("replay", "--consumer", "1", "--copy"), "need a toConsumer")
	assert.Equal(t, "Replayed 1 delivery.\n", term.ok("replay", "--consumer", "1", "--to", "2", "--copy"))
	other.Wait(t, 1)
	term.Await(id, model.StateDead)

	assert.Contains(t, term.ok("replay", "--consumer", "1", "--to", "2", "--dry-run"), "1 goes to a consumer that has had the message")
	assert.Equal(t, "Replayed 0 deliveries.\n", term.ok("replay", "--consumer", "1", "--to", "2", "--skip-delivered"))
	assert.Equal(t, "Cancelled 1 delivery.\n", term.ok("cancel", "--consumer", "1", "--state", "dead"))
	term.Await(id, model.StateCancelled)
	assert.Equal(t, "dismiss", nodetest.Get[model.Page[model.AuditEntry]](term.Node, "/v1/audit").Items[0].Action)
}

func TestAReplayAndACancelSayWhatTheyLeave(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	consumer := testrig.NewConsumer(t).Answer(testrig.Hang)
	term.Subscribe("order", consumer.URL)
	term.Call("PATCH /v1/config/consumers/1", `{"timeOut": 120}`).Is(http.StatusOK)
	term.Await(term.Send("order", "", "Jmsg-Delay: 600").ID, model.StateWaiting)
	open := term.Await(term.Send("order", "").ID, model.StateWaiting).ID

	assert.Contains(t, term.ok("replay", "--name", "order", "--state", "waiting"), "Replayed 0 deliveries.\n1 other stays scheduled")
	assert.Contains(t, term.ok("cancel", "--name", "order"), "Cancelled 1 delivery.\n1 other is being sent")
	assert.Contains(t, term.ok("cancel", "--name", "order", "--also-running"), "Cancelled 1 delivery.\n1 of them is being sent")
	term.Await(open, model.StateCancelled)
	consumer.Close()
}
