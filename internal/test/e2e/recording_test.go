package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// failWrites has the database answer with an error number when a message is written for which a condition holds.
func (n *node) failWrites(condition string, number int) (mend func()) {
	n.sql(fmt.Sprintf(`CREATE TRIGGER fail BEFORE INSERT ON jmsg_messages FOR EACH ROW
		IF %s THEN SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = %d, MESSAGE_TEXT = 'not now'; END IF`, condition, number))
	return func() { n.sql("DROP TRIGGER fail") }
}

func (n *node) awaitProblem(text string) {
	n.t.Helper()
	testrig.WaitFor(n.t, "a problem that mentions "+text, func() bool { return strings.Contains(fmt.Sprint(n.status().Problems), text) })
}

func TestAQueuesDeliveryLimitIsNotSpentWhileNothingCanBeRecorded(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	const limit, tableIsFull = 2, 1114
	servers, broker, _ := proxiedServers(t)
	_, err := servers.channel(t).QueueDeclare("legacy", true, false, false, false, amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": int64(limit)})
	require.NoError(t, err)
	n := servers.start(t, "first")
	n.putMessage(order, fields{"queueName": "legacy"})
	consumer := n.subscribe(order, nil)
	mend := n.failWrites("TRUE", tableIsFull)

	id := n.send(order, "42").ID
	n.awaitLog("cannot record")
	for range 2 * limit {
		broker.Cut()
		time.Sleep(1500 * time.Millisecond) // in which a node would subscribe again
	}
	n.Kill()
	mend()
	require.NoError(t, n.Start())
	n.awaitState(id, "delivered")
	require.Positive(t, consumer.Seen(id))
}

func TestAMessageThatTheDatabaseRefusesKeepsItsPlaceAndStopsNoOther(t *testing.T) {
	t.Parallel()
	const unknownError, checkViolated = 1105, 3819
	for _, number := range []int{unknownError, checkViolated} {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			t.Parallel()
			n := newServers(t).start(t, "first")
			n.putMessage(order, fields{"ordered": true})
			consumer := n.subscribe(order, nil)
			mend := n.failWrites("NEW.body = 'first'", number)

			first := n.send(order, "first", "Jmsg-Order-Key: k").ID
			n.send(order, "second", "Jmsg-Order-Key: k")
			n.awaitState(n.send(order, "other", "Jmsg-Order-Key: other").ID, "delivered")
			n.awaitProblem(first)
			mend()

			var bodies []string
			for _, request := range consumer.Wait(t, 3) {
				bodies = append(bodies, string(request.Body))
			}
			require.Equal(t, []string{"other", "first", "second"}, bodies)
			testrig.WaitFor(t, "no problem", func() bool { return len(n.status().Problems) == 0 })
		})
	}
}

func TestARequestEndsWhenAnotherNodeHasItsLease(t *testing.T) {
	t.Parallel()
	n := newServers(t).start(t, "first")
	n.putMessage(order, nil)
	consumer := n.subscribe(order, fields{"timeOut": 600}).Answer(testrig.Hang)
	n.awaitState(n.send(order, "42").ID, "waiting")
	require.Equal(t, 1, consumer.Open())
	n.sql("UPDATE jmsg_deliveries SET lease = 7, due_at = due_at + 600000000")
	testrig.WaitFor(t, "the request's end", func() bool { return consumer.Open() == 0 })
}
