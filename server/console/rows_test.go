package console_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func runSQL(t *testing.T, driver, source string, statements ...string) {
	t.Helper()
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	defer db.Close()
	for _, statement := range statements {
		_, err := db.ExecContext(t.Context(), statement)
		require.NoError(t, err, statement)
	}
}

func (w window) valueOf(name string) string {
	return eval[string](w, `document.querySelector("dialog [name=" + %s + "]").value`, name)
}

func TestBadRowsOfAdoptedTablesAreMendedOrDeletedOneByOne(t *testing.T) {
	testrig.Slow(t)
	t.Parallel()
	settings, consumer := nodetest.Servers(t), testrig.NewConsumer(t)
	runSQL(t, "mysql", settings.MySQLDSN,
		"CREATE TABLE messageconfig (id int AUTO_INCREMENT PRIMARY KEY, messagename varchar(100), exchangename varchar(100))",
		"CREATE TABLE messageconsumersconfig (id int AUTO_INCREMENT PRIMARY KEY, messagename varchar(100), url varchar(300), ratelimit varchar(20))",
		"CREATE TABLE queuesetting (id bigint AUTO_INCREMENT PRIMARY KEY, queuename varchar(50), qos varchar(20))",
		"INSERT INTO messageconfig VALUES (1, 'order', 'shop'), (2, '', 'shop'), (3, 'ORDER', 'other'), (4, 'refnud', 'shop')",
		fmt.Sprintf(`INSERT INTO messageconsumersconfig VALUES (1, 'order', '%[1]s/1', 'none'), (2, 'ordr', '%[1]s/2', NULL),
			(3, '', '%[1]s/3', NULL), (4, NULL, '%[1]s/4', NULL), (5, 'refund', '%[1]s/5', NULL)`, consumer.URL),
		"INSERT INTO queuesetting VALUES (1, 'shop.default', 'lots'), (2, 'Shop.Default', '7'), (3, NULL, '9')")
	n := nodetest.Start(t, settings)
	w := newWindow(t, n.URL)
	deleteRow := func(id int, label string) {
		w.press(fmt.Sprint("Edit row ", id))
		w.press("Delete…")
		w.save(label)
	}

	w.open("#/queues")
	w.sees(`QOS is "lots"`, "repeats row 1")
	w.inspect("bad-queues")
	deleteRow(2, "Delete row")
	deleteRow(3, "Delete row")
	w.press("Edit row 1")
	assert.Contains(t, w.errorAt("qos"), `Prefetch is "lots"`)
	w.fill("Prefetch", "30")
	w.save("Save")

	w.open("#/messages")
	w.inspect("bad-messages")
	deleteRow(3, "Delete row")
	w.press("Edit row 2")
	w.fill("Name", "stock")
	w.save("Save")
	eval[any](w, `document.querySelector("tr[data-key='4'] button:last-child").click()`)
	w.fill("Name", "refund")
	w.save("Save")

	w.open("#/consumers")
	w.inspect("bad-consumers")
	deleteRow(4, "Delete consumer")
	for _, id := range []int{2, 3} {
		w.press(fmt.Sprint("Edit row ", id))
		assert.Contains(t, w.errorAt("messageName"), "Message ")
		w.fill("Message", "order")
		w.save("Save")
	}
	w.open("#/consumers/1")
	w.press("Edit")
	assert.Contains(t, w.errorAt("rateLimit"), `Per second is "none"`)
	assert.Equal(t, "none", w.valueOf("rateLimit"))
	w.inspect("bad-value")
	w.press("Save")
	assert.Contains(t, w.errorAt("rateLimit"), "must be a number")
	w.fill("Per second", "")
	w.save("Save")

	assert.Empty(t, nodetest.Get[model.Status](n, "/v1/status").Problems)
	config := nodetest.Get[model.Configuration](n, "/v1/config")
	assert.Len(t, config.Messages, 3)
	require.Len(t, config.Queues, 1)
	assert.Equal(t, new(int64(30)), config.Queues[0].QOS)
	n.Send("order", "")
	n.Send("refund", "")
	var paths []string
	for _, request := range consumer.Wait(t, 4) {
		paths = append(paths, request.Path)
	}
	assert.ElementsMatch(t, []string{"/1", "/2", "/3", "/5"}, paths)
}

func TestEveryKindOfBadCellIsShownAndASaveThatLeavesOneSaysSo(t *testing.T) {
	t.Parallel()
	settings := nodetest.Embedded(t)
	n := nodetest.Start(t, settings)
	n.Subscribe("order", "http://127.0.0.1:1")
	const misplaced = "whsec_MDEyMzQ1Njc4OTAxMjM0NTY3ODkwMTIz"
	runSQL(t, "sqlite", filepath.Join(settings.DataDir, "jmsg.db")+"?_pragma=busy_timeout(5000)",
		"UPDATE MessageConsumersConfig SET Paused = 'maybe', Headers = 'not JSON', Format = 'xml', Filter = '1 +', BreakAfter = '"+misplaced+"'")
	w := newWindow(t, n.URL)
	w.open("#/consumers/1")
	w.press("Edit")
	for field, text := range map[string]string{"paused": `"maybe"`, "headers": "JSON object", "format": `"xml"`, "filter": "Filter", "breakAfter": "38 characters"} {
		assert.Contains(t, w.errorAt(field), text)
	}
	assert.NotContains(t, w.text()+w.valueOf("breakAfter")+n.Log(), misplaced)
	w.fill("Break after", "3000000000")
	w.press("Save")
	w.sees("Break after is 3000000000; it must be from 0 to 1000000, or empty")
	w.fill("Break after", "5")
	w.fill("Per second", "0")
	w.press("Save")
	w.sees("Per second is 0; it must be from 0.0001 to 2147483647, or empty")
	w.fill("Per second", "")
	w.tick("Erase the stored Headers")
	w.save("Save")
	w.sees("Saved, but the row has a problem. Filter")
	assert.Len(t, nodetest.Get[model.Status](n, "/v1/status").Problems, 1)
}

func TestTheSecondOfTwoAdminsIsWarnedBeforeUndoingTheFirstsChange(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	consumer := testrig.NewConsumer(t)
	n.Subscribe("order", consumer.URL)
	first := func(change string) { n.Call("PATCH /v1/config/consumers/1", change).Is(http.StatusOK) }
	w.open("#/consumers/1")
	w.press("Edit")
	w.press("Headers, signing and format")
	w.fill("Headers", "X-Second: 2")
	w.fill("Timeout (s)", "20")
	first(`{"headers": {"X-First": "1"}, "timeOut": 30, "maxParallel": 3}`)
	w.press("Save")
	assert.Contains(t, w.errorAt("headers"), "It is now X-First: xxxxx.")
	assert.Contains(t, w.errorAt("timeOut"), "It is now 30.")
	w.inspect("form-clash")
	w.fill("Headers", "X-First: xxxxx\nX-Second: 2")
	w.save("Save")
	entry := nodetest.Get[model.ConsumerEntry](n, "/v1/config/consumers/1")
	assert.Equal(t, []int64{20, 3}, []int64{*entry.TimeOut, *entry.MaxParallel})
	n.Send("order", "")
	header := consumer.Wait(t, 1)[0].Header
	assert.Equal(t, "12", header.Get("X-First")+header.Get("X-Second"))

	w.press("Edit")
	w.press("Headers, signing and format")
	w.fill("Headers", "X-First: mine\nX-Second: xxxxx")
	first(`{"headers": {"X-First": "theirs", "X-Second": "xxxxx"}}`)
	w.press("Save")
	assert.Contains(t, w.errorAt("headers"), "hidden value")
}

func TestALimitThatIsCappedSaysWhy(t *testing.T) {
	testrig.Slow(t)
	n, w := start(t)
	n.Subscribe("order", "http://127.0.0.1:1")
	n.Subscribe("refund", "http://127.0.0.1:1")
	n.Call("PATCH /v1/config/consumers/2", `{"rateLimit": 5}`).Is(http.StatusOK)
	w.open("#/queues")
	w.press("Edit")
	w.fill("Prefetch", "5000")
	w.fill("At once", "3000")
	reasons := []string{"A prefetch of 5,000 counts as 2,000", "3,000 at once counts as 2,000"}
	w.sees(reasons...)
	w.save("Save")
	w.sees(reasons...)
	w.inspect("capped-queue")
	queue := nodetest.Get[model.Status](n, "/v1/status").Queues[0]
	assert.Equal(t, []int{2000, 2000}, []int{queue.QOS, queue.ParallelCount})

	w.open("#/consumers/1")
	w.press("Edit")
	w.fill("At once", "2500")
	reasons = []string{"2,500 at once counts as 2,000, which is the prefetch of the queue main.default", "its lower limit of 5 a second"}
	w.sees(reasons...)
	w.inspect("form-capped")
	w.save("Save")
	w.sees(reasons...)
}
