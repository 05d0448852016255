package compat

import (
	"database/sql"
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func TestTheWorkInAReleasedSQLiteFileIsFinished(t *testing.T) {
	forEachFormat(t, "sqlite", func(t *testing.T, dir string) {
		u := newUpgrade(t, dir, backEnds{})
		writeFile(t, filepath.Join(u.DataDir, "jmsg.db"), readFile(t, filepath.Join(dir, "jmsg.db.gz")))
		u.start(openSQLite(t, u.DataDir))

		u.call(http.MethodDelete, "/v1/config/queues/main.default", "") // the writer held it
		u.finishMessages()
		require.Subset(t, u.arrivals(), []string{"queued", "a4", "a5"})
	})
}

func TestTheWorkInAReleasedMySQLDumpAndSpoolIsFinished(t *testing.T) {
	forEachFormat(t, "mysql", func(t *testing.T, dir string) {
		servers := newServers(t)
		u := newUpgrade(t, dir, servers)
		db := openMySQL(t, servers.dsn)
		execute(t, db, string(readFile(t, filepath.Join(dir, "dump.sql"))))
		execute(t, db, "UPDATE jmsg_tasks SET record = REPLACE(record, ?, ?)", u.Consumer, u.consumer.URL)
		require.NoError(t, os.CopyFS(u.DataDir, os.DirFS(filepath.Join(dir, "data"))))
		channel := servers.channel(t)
		declareWorker(t, channel, workerQueue)
		u.start(db)

		u.finishMessages()
		require.Subset(t, u.arrivals(), []string{"spooled1", "spooled2", "spooled3"})

		u.endTask("running", u.EndPath)
		for left := []string{"queued", "unpublished", "abandoned"}; len(left) > 0; {
			taken := decode[task](t, take(t, channel, "task.export"))
			if !decode[struct{ Run bool }](t, u.report(taken.StateCallBack.StartMissionURL, `{"queue": "`+workerQueue+`"}`)).Run {
				continue // a task may be queued twice
			}
			require.Contains(t, left, taken.MissionID)
			require.Equal(t, taken.MissionID, taken.StateParam.File)
			if taken.MissionID == "queued" {
				require.Contains(t, take(t, channel, workerQueue), `"hurry"`, "the instruction that was held")
			}
			u.endTask(taken.MissionID, taken.StateCallBack.EndMissionURL)
			left = slices.DeleteFunc(left, func(id string) bool { return id == taken.MissionID })
		}
		u.awaitEndCallbacks("succeeded", "running", "queued", "unpublished", "abandoned")
	})
}

func TestAReleasedDataFolderTakesSendsWhileBothServersAreAway(t *testing.T) {
	forEachFormat(t, "mysql", func(t *testing.T, dir string) {
		nobody := testrig.FreeAddr()
		u := newUpgrade(t, dir, backEnds{"amqp://" + nobody + "/", "jmsg@tcp(" + nobody + ")/jmsg"})
		require.NoError(t, os.CopyFS(u.DataDir, os.DirFS(filepath.Join(dir, "data"))))
		// A node trusts the file only if it is about its own database.
		lastGood := filepath.Join(u.DataDir, "last-good.json")
		content := string(readFile(t, lastGood))
		writeFile(t, lastGood, []byte(strings.Replace(content, decode[struct{ Database string }](t, content).Database, nobody+"/jmsg", 1)))
		require.NoError(t, u.Start())

		require.Equal(t, "spooled", u.sendLabelled("plain", "new", "Authorization: Bearer "+u.SenderToken).Status)
		require.Contains(t, u.call(http.MethodGet, "/metrics", ""), "\njmsg_spool_messages 4\n")
	})
}

func forEachFormat(t *testing.T, database string, test func(t *testing.T, dir string)) {
	t.Parallel()
	for _, format := range glob(t, "testdata", "format*") {
		t.Run(filepath.Base(format), func(t *testing.T) {
			t.Parallel()
			test(t, filepath.Join(format, database))
		})
	}
}

// upgrade is today's node on what a release stored.
type upgrade struct {
	*node
	manifest
	consumer *testrig.Consumer
}

func newUpgrade(t *testing.T, dir string, b backEnds) *upgrade {
	// A slow answer gives a message the time to overtake another, if anything lets it.
	consumer := testrig.NewConsumer(t).Answer(testrig.After(20 * time.Millisecond))
	return &upgrade{today(t).prepare(t, b), decode[manifest](t, string(readFile(t, filepath.Join(dir, "manifest.json")))), consumer}
}

// start first mends what has changed since the database was written: the consumer's port, and the time
// left to the message that is scheduled far ahead. All else that waits is overdue by now.
func (u *upgrade) start(db *sql.DB) {
	execute(u.t, db, "UPDATE MessageConsumersConfig SET URL = REPLACE(URL, ?, ?)", u.Consumer, u.consumer.URL)
	execute(u.t, db, "UPDATE jmsg_deliveries SET url = REPLACE(url, ?, ?)", u.Consumer, u.consumer.URL)
	execute(u.t, db, "UPDATE jmsg_deliveries SET due_at = due_at + ? WHERE reason = 'scheduled' AND due_at > ?",
		time.Since(u.WrittenAt).Microseconds(), u.WrittenAt.Add(farDelay/2).UnixMicro())
	require.NoError(u.t, db.Close())
	require.NoError(u.t, u.Start())
}

// extendOrder sends a message that must go behind the stored ones of its key. It tries again, because a node is
// ready before it reaches the broker, and the spool takes no order key.
func (u *upgrade) extendOrder() {
	testrig.WaitFor(u.t, "the node to take a new message of an old key", func() bool {
		status, answer := u.try(http.MethodPost, "/v1/send/ordered", bodyOf("a9"),
			slices.Concat(envelope, []string{"Idempotency-Key: a9", "Jmsg-Order-Key: a"})...)
		if status == http.StatusServiceUnavailable {
			return false
		}
		require.Equal(u.t, http.StatusAccepted, status, answer)
		u.IDs["a9"] = decode[receipt](u.t, answer).ID
		return true
	})
}

func (u *upgrade) finishMessages() {
	t := u.t
	u.extendOrder()
	// The old token and idempotency key still count.
	require.Equal(t, u.IDs["delivered"], u.sendLabelled("plain", "delivered", "Authorization: Bearer "+u.SenderToken).ID)

	held := []string{"delivered", "cancelled", "paused", "dead", "far"}
	due := slices.DeleteFunc(slices.Collect(maps.Keys(u.IDs)), func(label string) bool { return slices.Contains(held, label) })
	u.awaitDelivered(due...)
	require.ElementsMatch(t, due, u.arrivals())
	u.requireOrder()
	require.Equal(t, []attempt{{500, "not now"}, {Status: 200}}, u.await(u.IDs["retried"], "delivered", "").Deliveries[0].Attempts)

	u.await(u.IDs["cancelled"], "cancelled", "")
	u.await(u.IDs["paused"], "waiting", "paused")
	require.Equal(t, []attempt{{422, "no such order"}}, u.await(u.IDs["dead"], "dead", "no_retry_status").Deliveries[0].Attempts)
	require.WithinDuration(t, time.Now().Add(farDelay), u.await(u.IDs["far"], "waiting", "scheduled").Deliveries[0].NextAt, time.Hour)

	u.call(http.MethodPatch, "/v1/config/consumers/2", `{"paused": false}`)
	for label, state := range map[string]string{"dead": "dead", "far": "waiting", "delivered": "delivered", "cancelled": "cancelled"} {
		var answer struct{ Replayed int }
		require.NoError(t, json.Unmarshal([]byte(u.call(http.MethodPost, "/v1/replay", `{"id": "`+u.IDs[label]+`", "state": "`+state+`"}`)), &answer))
		require.Equal(t, 1, answer.Replayed, label)
	}
	u.awaitDelivered(held...)
	require.ElementsMatch(t, slices.Concat(due, held), u.arrivals())
}

func (u *upgrade) awaitDelivered(labels ...string) {
	for _, label := range labels {
		id := u.IDs[label]
		testrig.WaitFor(u.t, "the message "+label, func() bool { return u.consumer.Seen(id) > 0 })
		u.await(id, "delivered", "")
		assert.Equal(u.t, bodyOf(label), u.call(http.MethodGet, "/v1/messages/"+id+"/body", ""))
	}
}

// arrivals returns the labels of the messages that the consumer got, oldest first, and checks that each came whole.
func (u *upgrade) arrivals() (labels []string) {
	verifier, err := webhooks.NewWebhook(signingSecret)
	require.NoError(u.t, err)
	for _, request := range u.consumer.Requests() {
		if request.Path == "/end" {
			continue
		}
		label, _, _ := strings.Cut(string(request.Body), " ")
		labels = append(labels, label)
		assert.Equal(u.t, u.IDs[label], request.ID(), label)
		assert.Equal(u.t, bodyOf(label), string(request.Body))
		assert.Equal(u.t, request.Path, "/"+request.Header.Get("Jmsg-Name"), label)
		assert.NoError(u.t, verifier.Verify(request.Body, request.Header), label)
		for _, header := range envelope {
			name, value, _ := strings.Cut(header, ": ")
			assert.Equal(u.t, value, request.Header.Get(name), "%s of %s", name, label)
		}
	}
	return labels
}

// requireOrder relies on labels such as a1 and a2, whose letter is their order key.
func (u *upgrade) requireOrder() {
	byKey := map[string][]string{}
	for _, request := range u.consumer.Requests() {
		if key := request.Header.Get("Jmsg-Order-Key"); key != "" {
			byKey[key] = append(byKey[key], string(request.Body[:2]))
		}
	}
	require.Equal(u.t, []string{"b1", "b2", "b3"}, byKey["b"])
	require.Subset(u.t, byKey["a"], []string{"a1", "a2", "a3", "a9"})
	require.IsIncreasing(u.t, byKey["a"])
}

func (u *upgrade) endTask(id, endURL string) {
	u.report(endURL, `{"queue": "`+workerQueue+`", "result": "`+id+`.csv"}`)
}

func (u *upgrade) awaitEndCallbacks(ids ...string) {
	ended := map[string]task{}
	testrig.WaitFor(u.t, "the tasks' callbacks", func() bool {
		for _, request := range u.consumer.Requests() {
			if request.Path == "/end" {
				told := decode[task](u.t, string(request.Body))
				ended[told.MissionID] = told
			}
		}
		return len(ended) >= len(ids)
	})
	for _, id := range ids {
		assert.Equal(u.t, "succeeded", ended[id].State, id)
		assert.Equal(u.t, id+".csv", ended[id].Result)
	}
}
