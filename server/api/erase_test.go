package api_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// tables reads a node's database as an administrator would.
type tables struct {
	*sql.DB
	t        *testing.T
	embedded bool
}

func openTables(t *testing.T, settings conf.Settings) tables {
	driver, source := "mysql", settings.MySQLDSN
	if settings.Embedded() {
		driver, source = "sqlite", filepath.Join(settings.DataDir, "jmsg.db")+"?_pragma=busy_timeout(30000)"
	}
	db, err := sql.Open(driver, source)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return tables{db, t, settings.Embedded()}
}

func (db tables) each(query string, visit func(cells []sql.RawBytes)) {
	rows, err := db.QueryContext(db.t.Context(), query)
	require.NoError(db.t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(db.t, err)
	cells, targets := make([]sql.RawBytes, len(columns)), make([]any, len(columns))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for rows.Next() {
		require.NoError(db.t, rows.Scan(targets...))
		visit(cells)
	}
	require.NoError(db.t, rows.Err())
}

// blocks returns all that they hold, decompressed.
func (db tables) blocks() string {
	var frames []byte
	db.each("SELECT data FROM jmsg_blocks ORDER BY recorded_at, section, part", func(cells []sql.RawBytes) { frames = append(frames, cells[0]...) })
	decoder, err := zstd.NewReader(nil)
	require.NoError(db.t, err)
	defer decoder.Close()
	plain, err := decoder.DecodeAll(frames, nil)
	require.NoError(db.t, err)
	return string(plain)
}

// holding lists the tables in which some cell has the text.
func (db tables) holding(text string) map[string]bool {
	list, found := "SHOW TABLES", map[string]bool{}
	if db.embedded {
		list = "SELECT name FROM sqlite_schema WHERE type = 'table'"
	}
	var names []string
	db.each(list, func(cells []sql.RawBytes) { names = append(names, string(cells[0])) })
	for _, name := range names {
		db.each("SELECT * FROM "+name, func(cells []sql.RawBytes) {
			for _, cell := range cells {
				if strings.Contains(string(cell), text) {
					found[name] = true
				}
			}
		})
	}
	return found
}

// seedMillion adds delivered orders of 100,000 other customers, all newer than any so far.
func (db tables) seedMillion() {
	const digits = "(SELECT 0 AS d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	id, tag := "LPAD(n, 16, '0')", "CONCAT('customer:', n % 100000)"
	if db.embedded {
		id, tag = "CAST(printf('%016d', n) AS BLOB)", "'customer:' || (n % 100000)"
	}
	now := time.Now().UnixMicro()
	for from := 0; from < 1_000_000; from += 10_000 {
		numbers := fmt.Sprintf(" FROM (SELECT %d + a.d * 1000 + b.d * 100 + c.d * 10 + e.d AS n FROM %[2]s a, %[2]s b, %[2]s c, %[2]s e) numbers ORDER BY n", from, digits)
		for _, statement := range []string{
			fmt.Sprintf(`INSERT INTO jmsg_messages SELECT %d + n, %s, 'order', 'order', 2, %[1]d, 1, '{}', '[{"c":1,"u":"http://a/","t":1,"s":200}]', '{}'`, now, id),
			fmt.Sprintf("INSERT INTO jmsg_tags SELECT %s, %d + n, %s", tag, now, id),
		} {
			_, err := db.ExecContext(db.t.Context(), statement+numbers)
			require.NoError(db.t, err)
		}
	}
}

func TestAnErasedCustomerIsInNoAnswerTableOrBlock(t *testing.T) {
	const marker = "M4RKER"
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n, db := nodetest.Start(t, settings), openTables(t, settings)
		n.Subscribe("order", testrig.NewConsumer(t).URL)
		n.Subscribe("refund", testrig.NewConsumer(t).Answer(testrig.Status(500, "who is "+marker)).URL)
		n.Call("PATCH /v1/config/messages/order", `{"tags": {"customer": "body.customer"}}`).Is(200)
		n.Call("PATCH /v1/config/messages/refund", `{"tags": {"customer": "meta.who"}, "ordered": true}`).Is(200)
		n.Call("PATCH /v1/config/consumers/2", `{"holdOnDead": true}`).Is(200)

		var targets []model.ID
		neighbours := map[model.ID]string{}
		sendOrders := func(marked int) {
			bodies, lines := make([]string, 60), make([]string, 60)
			for i := range lines {
				who := fmt.Sprint("neighbour-", i)
				if i%7 == 3 && i/7 < marked {
					who = marker
				}
				bodies[i] = `{"customer":"` + who + `"}`
				lines[i] = fmt.Sprintf(`{"name": "order", "body": %s, "meta": {"who": %q}}`, bodies[i], who)
			}
			for i, result := range nodetest.Decode[model.BatchResponse](n.Call("POST /v1/send", `{"messages": [`+strings.Join(lines, ",")+`]}`)).Results {
				if n.Await(result.ID, model.StateDelivered); strings.Contains(bodies[i], marker) {
					targets = append(targets, result.ID)
				} else {
					neighbours[result.ID] = bodies[i]
				}
			}
		}
		testrig.WaitFor(t, "a node that packs", func() bool { sendOrders(0); return db.blocks() != "" })
		clear(neighbours)
		testrig.WaitFor(t, "a marker in a block", func() bool { sendOrders(8); return strings.Contains(db.blocks(), marker) })
		headers := []string{"Jmsg-Meta-Who: " + marker, "Jmsg-Order-Key: " + marker}
		targets = append(targets, n.Await(n.Send("refund", marker, append(headers, "Idempotency-Key: "+marker)...).ID, model.StateDead).ID,
			n.Await(n.Send("refund", marker, headers...).ID, model.StateWaiting).ID)
		n.Call("POST /v1/replay", `{"tag": "customer:`+marker+`", "orderKey": "`+marker+`", "state": "cancelled"}`).Is(200)
		require.Subset(t, db.holding(marker), map[string]bool{"jmsg_messages": true, "jmsg_deliveries": true, "jmsg_tags": true})
		if testrig.Full() {
			db.seedMillion()
		}

		began := time.Now()
		found := nodetest.Get[model.Page[model.MessageInfo]](n, "/v1/messages?limit=1000&tag=customer:"+marker)
		if took := time.Since(began); testrig.Full() {
			t.Logf("%d messages of one tag among a million were listed in %v", len(found.Items), took)
			assert.Less(t, took, 300*time.Millisecond)
		}
		require.Len(t, found.Items, len(targets))
		require.Empty(t, found.Next)
		assert.Equal(t, []model.Tag{"customer:" + marker}, found.Items[0].Tags)
		n.Call("POST /v1/erase", `{"tag": "", "name": "order", "since": "2020-01-01T00:00:00Z"}`).Fails(400, model.CodeInvalid)
		want := fmt.Sprintf(`{"erased": %d, "cancelled": 1}`, len(targets))
		assert.JSONEq(t, want, n.Call("POST /v1/erase", `{"tag": "customer:`+marker+`", "dryRun": true}`).Body)
		assert.JSONEq(t, want, n.Call("POST /v1/erase", `{"tag": "customer:`+marker+`"}`).Body)

		paths := []string{"/v1/messages?name=refund", "/v1/deliveries?name=refund", "/v1/dead", "/v1/held-keys", "/v1/status", "/v1/audit", "/metrics"}
		for _, id := range targets {
			paths = append(paths, "/v1/messages/"+id.String())
			n.Call("GET /v1/messages/"+id.String()+"/body", "").Fails(404, model.CodeNotFound)
			n.Call("POST /v1/replay", `{"id": "`+id.String()+`"}`).Fails(409, model.CodeConflict)
		}
		for _, path := range paths {
			assert.NotContains(t, n.Call("GET "+path, "").Is(200).Body, marker, path)
		}
		assert.Empty(t, nodetest.Get[model.Page[model.MessageInfo]](n, "/v1/messages?tag=customer:"+marker).Items)
		testrig.WaitFor(t, "the embedded queue to let go", func() bool { return len(db.holding(marker)) == 0 })
		assert.NotContains(t, db.blocks()+n.Log(), marker)
		assert.Contains(t, db.blocks(), "neighbour-")
		for id, body := range neighbours {
			require.Equal(t, body, n.Call("GET /v1/messages/"+id.String()+"/body", "").Body)
		}
		deed := nodetest.Get[model.Page[model.AuditEntry]](n, "/v1/audit").Items[0]
		assert.Equal(t, fmt.Sprint("erase|tag customer|messages: ", len(targets)), deed.Action+"|"+deed.Target+"|"+deed.Detail)
		assert.Contains(t, n.Call("GET /metrics", "").Body, fmt.Sprint("\njmsg_erased_total ", len(targets)))
	})
}

func TestACancelHoldsWhileItsMessageIsInAHeldQueue(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n, consumer := startGuarded(t, settings), testrig.NewConsumer(t)
		n.Call("PUT /v1/config/queues/main.default", `{"parallelCount": 0}`).Is(201)
		n.Subscribe("order.unpaid", consumer.URL)
		n.Subscribe("invoice", consumer.URL)
		n.Call("PATCH /v1/config/messages/invoice", `{"retention": 1, "tags": {"missing": "body.id"}}`).Is(200)
		shop := n.As(newToken(n, `{"name": "shop", "role": "sender", "messages": ["order.*"]}`).Token)
		keyed, other := shop.Send("order.unpaid", "", "Idempotency-Key: 42").ID, n.Send("invoice", "", "Idempotency-Key: 42").ID
		due, later := shop.Send("order.unpaid", "", "Jmsg-Delay: 0.001").ID, shop.Send("order.unpaid", "", "Jmsg-Delay: 600").ID

		result := nodetest.Decode[model.CancelResult](shop.Call("POST /v1/cancel", `{"name": " Order.Unpaid", "key": "42"}`).Is(http.StatusAccepted))
		assert.WithinDuration(t, time.Now().AddDate(0, 0, 7), result.HoldsUntil, 2*time.Hour)
		n.Call("POST /v1/cancel", `{"name": "invoice", "key": "42", "dryRun": true}`).Is(http.StatusAccepted)
		for _, id := range []model.ID{due, later} {
			n.Call("DELETE /v1/messages/"+id.String(), "").Is(http.StatusAccepted)
		}
		n.Call("PUT /v1/config/messages/unheard", `{}`).Is(201)
		n.Call("DELETE /v1/messages/"+n.Send("unheard", "").ID.String(), "").Fails(404, model.CodeNotFound) // no cancel would hold for it
		for _, body := range []string{
			`{"name": "invoice", "key": "42"}`, `{"name": "order.unpaid"}`, `{"id": "` + other.String() + `"}`, `{"name": "order.unpaid", "key": "42", "state": "dead"}`,
		} {
			shop.Call("POST /v1/cancel", body).Fails(403, model.CodeForbidden)
		}
		shop.Call("POST /v1/cancel", `{"name": "order.unpiad", "key": "42"}`).Fails(404, model.CodeUnknownMessage)
		n.Call("POST /v1/cancel", `{"key": "42"}`).Fails(400, model.CodeInvalid)
		n.Call("POST /v1/cancel", `{"name": "invoice", "key": " "}`).Fails(400, model.CodeInvalid)
		n.Call("POST /v1/cancel", `{"name": "invoice", "key": ""}`).Fails(400, model.CodeInvalid)

		n.Call("PATCH /v1/config/queues/main.default", `{"parallelCount": 4}`).Is(200)
		for _, id := range []model.ID{keyed, due, later} {
			assert.Empty(t, n.Await(id, model.StateCancelled).Deliveries[0].Attempts)
		}
		assert.Equal(t, other.String(), consumer.Wait(t, 1)[0].ID())
		testrig.WaitFor(t, "the counts", func() bool {
			metrics := n.Call("GET /metrics", "").Body
			return strings.Contains(metrics, `jmsg_early_cancels_total{name="order.unpaid"} 3`) && strings.Contains(metrics, `jmsg_untagged_total{name="invoice"} 1`)
		})
		testrig.WaitFor(t, "the invoice's own retention", func() bool { return n.Call("GET /v1/messages/"+other.String(), "").Status == 404 })
		n.Await(keyed, model.StateCancelled)
		assert.Equal(t, 1, consumer.Count())

		n.Await(shop.Send("order.unpaid", "", "Idempotency-Key: 43", "Jmsg-Delay: 600").ID, model.StateWaiting)
		assert.JSONEq(t, `{"cancelled": 1}`, shop.Call("POST /v1/cancel", `{"name": "order.unpaid", "key": "43"}`).Is(200).Body)
	})
}
