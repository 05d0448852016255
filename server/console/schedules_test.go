package console_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestAContractAndAScheduleAreMadeInTheConsole(t *testing.T) {
	t.Parallel()
	n, consumer := nodetest.Start(t, nodetest.Embedded(t)), testrig.NewConsumer(t)
	n.Subscribe("report", consumer.URL)
	w := newWindow(t, n.URL)

	w.open("#/messages")
	w.press("Edit")
	w.press("Contract")
	w.fill("Body schema", `{"required": ["kind"], "type": "object"}`)
	w.save("Save")
	w.sees("has a contract")

	w.open("#/schedules")
	w.press("New schedule")
	w.fill("Name", "leap day")
	w.fill("Message", "report")
	w.fill("Cron", "0 12 29 2 *")
	w.fill("Time zone", "Europe/Berlin")
	w.fill("Body", "{}")
	w.press("Create schedule")
	assert.Contains(t, w.errorAt("body"), "missing property 'kind'")
	w.fill("Body", `{"kind": "sales"}`)
	w.save("Create schedule")
	w.sees("leap day", "Europe/Berlin", "-02-29")
	w.press("Run now…")
	w.save("Send message")
	assert.Equal(t, `{"kind": "sales"}`, string(consumer.Wait(t, 1)[0].Body))
}
