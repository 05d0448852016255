package compat

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// This file makes a release store unfinished work, and formats_test.go finishes it. What stands here about a
// message must stay true of the formats that are written already: add labels, and change none.

// manifest is what only the writer of a database knew.
type manifest struct {
	Commit    string
	WrittenAt time.Time
	// Consumer is the URL at which the writer listened for deliveries and callbacks.
	Consumer    string
	SenderToken string
	// IDs are the messages' by their labels.
	IDs map[string]string
	// EndPath is the signed path with which the worker of the task "running" reports its end.
	EndPath string `json:",omitempty"`
}

const (
	signingSecret = "whsec_dGhlIHNlY3JldCBvZiB0aGVzZSB0ZXN0cw=="
	signed        = `"secret": "` + signingSecret + `"`
	farDelay      = 300 * 24 * time.Hour
	workerQueue   = "state.first"
)

// envelope is sent with each message, and must arrive with it.
var envelope = []string{
	"Content-Type: application/x-order", "Content-Encoding: identity", "Jmsg-Meta-Shop: berlin",
	"Traceparent: 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01", "Tracestate: shop=1",
}

// bodyOf has bytes that a conversion between character sets would spoil.
func bodyOf(label string) string { return label + " \x00\xff'\\é😀" }

// writer sends messages to a released node, and notes their IDs.
type writer struct {
	*node
	manifest
}

func writeFormat(t *testing.T, released version, dir string) {
	require.NoDirExists(t, dir, "a format is written once")
	writeSQLite(t, released, filepath.Join(dir, "sqlite"))
	writeMySQLAndSpool(t, released, filepath.Join(dir, "mysql"))
}

func writeSQLite(t *testing.T, released version, dir string) {
	w := newWriter(released.start(t, backEnds{}))
	w.fillHistory()
	w.fillQueues()
	w.finish(dir)
	require.NoFileExists(t, filepath.Join(w.DataDir, "jmsg.db-wal"))
	writeFile(t, filepath.Join(dir, "jmsg.db.gz"), readFile(t, filepath.Join(w.DataDir, "jmsg.db")))
}

func writeMySQLAndSpool(t *testing.T, released version, dir string) {
	servers := newServers(t)
	broker, throughProxy := testrig.ProxyURL(t, servers.amqpURL)
	w := newWriter(released.start(t, backEnds{throughProxy, servers.dsn}))
	w.fillTasks(servers.channel(t))
	w.fillHistory()
	broker.Refuse()
	w.fillSpool()
	w.submit("unpublished")
	w.finish(dir)
	writeFile(t, filepath.Join(dir, "dump.sql"), []byte(dumpMySQL(t, openMySQL(t, servers.dsn))))
	for _, path := range append(glob(t, w.DataDir, "spool", "*.spool"), filepath.Join(w.DataDir, "last-good.json")) {
		writeFile(t, filepath.Join(dir, "data", strings.TrimPrefix(path, w.DataDir)), readFile(t, path))
	}
}

// newWriter gives each name one consumer, whose path is the name.
func newWriter(n *node) *writer {
	consumer := testrig.NewConsumer(n.t).Answer(func(w http.ResponseWriter, r testrig.Request) {
		switch r.Path {
		case "/plain":
		case "/refused":
			testrig.Status(http.StatusUnprocessableEntity, "no such order")(w, r)
		default:
			testrig.Status(http.StatusInternalServerError, "not now")(w, r)
		}
	})
	n.call(http.MethodPut, "/v1/config/messages/plain", `{}`)
	n.call(http.MethodPut, "/v1/config/messages/paused", `{}`)
	n.call(http.MethodPut, "/v1/config/messages/refused", `{}`)
	n.call(http.MethodPut, "/v1/config/messages/failing", `{"delayTime": 30}`)
	n.call(http.MethodPut, "/v1/config/messages/ordered", `{"delayTime": 30, "ordered": true}`)
	n.subscribe("plain", consumer.URL+"/plain", signed)
	n.subscribe("paused", consumer.URL+"/paused", signed, `"paused": true`)
	n.subscribe("refused", consumer.URL+"/refused", signed, `"noRetryStatus": "422"`)
	n.subscribe("failing", consumer.URL+"/failing", signed)
	n.subscribe("ordered", consumer.URL+"/ordered", signed)
	token := decode[struct{ Token string }](n.t, n.call(http.MethodPost, "/v1/tokens", `{"name": "shop", "role": "sender"}`))
	return &writer{n, manifest{Commit: *releaseFlag, Consumer: consumer.URL, SenderToken: token.Token, IDs: map[string]string{}}}
}

// sendLabelled sends the message of a label, which is also its idempotency key.
func (n *node) sendLabelled(name, label string, headers ...string) receipt {
	n.t.Helper()
	return n.send(name, bodyOf(label), slices.Concat(envelope, headers, []string{"Idempotency-Key: " + label})...)
}

func (w *writer) add(name, label string, headers ...string) (id string) {
	w.t.Helper()
	w.IDs[label] = w.sendLabelled(name, label, headers...).ID
	return w.IDs[label]
}

func (w *writer) fillHistory() {
	w.await(w.add("plain", "delivered"), "delivered", "")
	w.await(w.add("refused", "dead"), "dead", "no_retry_status")
	w.await(w.add("paused", "paused"), "waiting", "paused")
	w.await(w.add("failing", "retried"), "waiting", "retry")
	w.await(w.add("plain", "soon", "Jmsg-Delay: 30"), "waiting", "scheduled")
	w.await(w.add("plain", "far", fmt.Sprint("Jmsg-Delay: ", int(farDelay.Seconds()))), "waiting", "scheduled")
	w.await(w.add("plain", "cancelled", "Jmsg-Delay: 30"), "waiting", "scheduled")
	w.call(http.MethodDelete, "/v1/messages/"+w.IDs["cancelled"], "")
	for step, reason := range []string{"retry", "order", "order"} {
		for _, key := range []string{"a", "b"} {
			w.await(w.add("ordered", fmt.Sprint(key, step+1), "Jmsg-Order-Key: "+key), "waiting", reason)
		}
	}
}

// fillQueues leaves messages in the embedded broker, also behind those of their key in the backlog.
func (w *writer) fillQueues() {
	w.call(http.MethodPut, "/v1/config/queues/main.default", `{"parallelCount": 0}`)
	require.NoError(w.t, w.Restart())
	for _, id := range []string{w.add("plain", "queued"), w.add("ordered", "a4", "Jmsg-Order-Key: a"), w.add("ordered", "a5", "Jmsg-Order-Key: a")} {
		status, _ := w.try(http.MethodGet, "/v1/messages/"+id, "")
		require.Equal(w.t, http.StatusNotFound, status, "a message left a held queue")
	}
}

func (w *writer) fillSpool() {
	for _, label := range []string{"spooled1", "spooled2", "spooled3"} {
		receipt := w.sendLabelled("plain", label)
		require.Equal(w.t, "spooled", receipt.Status)
		w.IDs[label] = receipt.ID
	}
}

func (w *writer) submit(id string) {
	w.call(http.MethodPost, "/v1/tasks", fmt.Sprintf(
		`{"mission": "export", "missionID": %q, "stateParam": {"file": %[1]q}, "stateCallBack": {"endMissionUrl": %q}}`, id, w.Consumer+"/end"))
}

// fillTasks leaves one task whose end is not called back yet, two that run, and one queued with an instruction.
func (w *writer) fillTasks(channel *amqp.Channel) {
	start := func(id, queue string) task {
		declareWorker(w.t, channel, queue)
		w.submit(id)
		taken := decode[task](w.t, take(w.t, channel, "task.export"))
		w.report(taken.StateCallBack.StartMissionURL, `{"queue": "`+queue+`"}`)
		return taken
	}
	w.report(start("succeeded", workerQueue).StateCallBack.EndMissionURL, `{"queue": "`+workerQueue+`", "result": "succeeded.csv"}`)
	w.EndPath = pathOf(w.t, start("running", workerQueue).StateCallBack.EndMissionURL)
	start("abandoned", "state.second")
	w.submit("queued")
	w.call(http.MethodPost, "/v1/tasks/queued/instructions", `{"instruction": "hurry", "param": 2}`)
}

// finish stops the node, and writes the manifest.
func (w *writer) finish(dir string) {
	require.NoError(w.t, w.Stop())
	w.WrittenAt = time.Now().UTC().Truncate(time.Second)
	content, err := json.MarshalIndent(w.manifest, "", "  ")
	require.NoError(w.t, err)
	writeFile(w.t, filepath.Join(dir, "manifest.json"), append(content, '\n'))
}
