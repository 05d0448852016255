package server_test

import (
	"crypto/rand"
	"database/sql"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func replaceFile(t *testing.T, dir, name, content string) {
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path+".new", []byte(content+"\n"), 0o600))
	require.NoError(t, os.Rename(path+".new", path))
}

// dump returns every cell of every table.
func dump(t *testing.T, settings conf.Settings) string {
	db, tables := nodetest.OpenDatabase(t, settings), "SHOW TABLES"
	if settings.Embedded() {
		tables = "SELECT name FROM sqlite_master WHERE type = 'table'"
	}
	cells := func(query string) (all []string) {
		rows, err := db.QueryContext(t.Context(), query)
		require.NoError(t, err)
		defer rows.Close()
		columns, err := rows.Columns()
		require.NoError(t, err)
		for rows.Next() {
			targets := make([]any, len(columns))
			for i := range targets {
				targets[i] = new(sql.NullString)
			}
			require.NoError(t, rows.Scan(targets...))
			for _, target := range targets {
				all = append(all, target.(*sql.NullString).String)
			}
		}
		require.NoError(t, rows.Err())
		return all
	}
	var all []string
	for _, table := range cells(tables) {
		all = append(all, cells("SELECT * FROM `"+table+"`")...)
	}
	return strings.Join(all, "\n")
}

func TestASecretIsRotatedUnderLoadAndAppearsNowhere(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		settings.SecretsDir = t.TempDir()
		rotations, perValue := 1, 20
		if testrig.Full() {
			rotations, perValue = 5, 2000
		}
		var values []string
		rotate := func() string {
			value := rand.Text()
			values = append(values, value, base64.StdEncoding.EncodeToString([]byte(value)))
			replaceFile(t, settings.SecretsDir, "shop/signing", "whsec_"+values[len(values)-1])
			replaceFile(t, settings.SecretsDir, "shop/key", value)
			return value
		}
		rotate()
		n, good := nodetest.Start(t, settings), testrig.NewConsumer(t)
		echo := testrig.NewConsumer(t).Answer(func(w http.ResponseWriter, r testrig.Request) {
			http.Error(w, fmt.Sprint(r.Path, r.Header), http.StatusForbidden)
		})
		replaceFile(t, settings.SecretsDir, "shop/url", echo.URL+"/"+values[0])
		n.Call("POST /v1/config/apply", fmt.Sprintf(`{
			"messages": [{"messageName": "order", "ordered": true, "maxRetryCount": 0}, {"messageName": "echo", "maxRetryCount": 0}],
			"consumers": [
				{"messageName": "order", "team": "shop", "url": "%s/${secret:key}", "secret": "${secret:signing}", "headers": {"X-Key": "Bearer ${secret:key}"}},
				{"messageName": "echo", "team": "shop", "url": "${secret:url}", "headers": {"X-Key": "${secret:key}", "Content-Type": "${secret:key}"}}]}`,
			good.URL)).Is(http.StatusOK)

		const keys = 8
		sent := map[string][]string{}
		sendUntilInForce := func(value string) {
			count, before := 0, good.Count()
			testrig.WaitFor(t, "requests with the new value", func() bool {
				for range perValue / 10 {
					key := fmt.Sprint(count % keys)
					sent[key] = append(sent[key], n.Send("order", "{}", "Jmsg-Order-Key: "+key).ID.String())
					count++
				}
				return count >= perValue && slices.ContainsFunc(good.Requests()[before:], func(r testrig.Request) bool {
					signature := model.Sign([]byte(value), r.ID(), r.Header.Get("Webhook-Timestamp"), r.Body)
					return r.Path == "/"+value && r.Header.Get("X-Key") == "Bearer "+value && r.Header.Get("Webhook-Signature") == signature
				})
			})
		}
		sendUntilInForce(values[0])
		for range rotations {
			sendUntilInForce(rotate())
		}
		total, got := 0, map[string][]string{}
		for _, ids := range sent {
			total += len(ids)
		}
		for _, r := range good.Wait(t, total) {
			assert.Equal(t, "1", r.Header.Get("Jmsg-Attempt"))
			got[r.Header.Get("Jmsg-Order-Key")] = append(got[r.Header.Get("Jmsg-Order-Key")], r.ID())
		}
		assert.Equal(t, sent, got, "each once, and in order")
		t.Logf("%d messages across %d rotations", total, rotations)

		quoted := n.Await(n.Send("echo", "{}").ID, model.StateDead)
		assert.Contains(t, quoted.Deliveries[0].Attempts[0].Response, "X-Key:[xxxxx]")
		echo.Close()
		unreached := n.Await(n.Send("echo", "{}").ID, model.StateDead)
		assert.Equal(t, "${secret:shop/url}", unreached.Deliveries[0].URL)

		shown := map[string]string{"the preview": n.Call("POST /v1/config/try", `{"consumer": {"id": 2}}`).Is(http.StatusOK).Body}
		for _, path := range []string{"/v1/config", "/v1/status", "/v1/audit", "/v1/dead", "/v1/deliveries", "/metrics"} {
			shown[path] = n.Call("GET "+path, "").Is(http.StatusOK).Body
		}
		require.NoError(t, n.Stop())
		shown["the log"], shown["the database"] = n.Log(), dump(t, settings)
		lastGood, _ := os.ReadFile(filepath.Join(settings.DataDir, "last-good.json")) // the embedded back ends have none
		shown["the last good configuration"] = string(lastGood)
		for _, where := range []string{"/v1/config", "/v1/audit", "the database"} {
			assert.True(t, strings.Contains(shown[where], "Bearer ${secret:key}"), "%s lacks the reference", where)
		}
		for where, text := range shown {
			for _, value := range append(values, strings.TrimPrefix(echo.URL, "http://")) {
				assert.False(t, strings.Contains(text, value), "%s holds %s", where, value)
			}
		}
	})
}

func TestATeamReachesNoSecretButItsOwn(t *testing.T) {
	t.Parallel()
	settings := nodetest.Embedded(t)
	settings.SecretsDir, settings.AdminToken = t.TempDir(), rand.Text()
	replaceFile(t, settings.SecretsDir, "key", "of the admins")
	replaceFile(t, settings.SecretsDir, "billing/key", "of billing")
	admin, consumer := nodetest.Start(t, settings), testrig.NewConsumer(t)
	shop := admin.As(nodetest.Decode[model.Token](admin.Call("POST /v1/tokens", `{"name": "ci", "role": "editor", "team": "shop"}`)).Token)
	shop.Call("PUT /v1/config/messages/order", `{}`).Is(http.StatusCreated)
	row := func(name string) string {
		return fmt.Sprintf(`{"messageName": "order", "url": %q, "headers": {"X-Key": "${secret:%s}"}}`, consumer.URL, name)
	}
	for _, name := range []string{"../billing/key", "../key", "..", `..\\key`, "billing/key", "/key", "%2e%2e%2fkey", filepath.Join(settings.SecretsDir, "key")} {
		assert.Equal(t, "headers", shop.Call("POST /v1/config/consumers", row(name)).Fails(http.StatusBadRequest, model.CodeInvalid).Field, name)
	}

	shop.Call("POST /v1/config/consumers", row("key")).Is(http.StatusCreated)
	shop.Call("PATCH /v1/config/consumers/1", `{"team": "billing"}`).Is(http.StatusForbidden)
	assert.Contains(t, shop.Call("PATCH /v1/config/consumers/1", `{"team": null}`).Is(http.StatusOK).Body, `"team":"shop"`)
	id := shop.Send("order", "{}").ID
	assert.Equal(t, model.ReasonBadConfig, admin.Await(id, model.StateWaiting).Deliveries[0].Reason)
	assert.Equal(t, "Headers has ${secret:key}, whose file is not in secrets-dir/shop", nodetest.Get[model.Status](admin, "/v1/status").Problems[0].Detail)

	viewer := admin.As(nodetest.Decode[model.Token](admin.Call("POST /v1/tokens", `{"name": "wall", "role": "viewer"}`)).Token)
	assert.Contains(t, shop.Call("GET /v1/config/consumers/1", "").Body, `"X-Key":"${secret:key}"`)
	assert.Contains(t, viewer.Call("GET /v1/config/consumers/1", "").Body, `"X-Key":"xxxxx"`)

	replaceFile(t, settings.SecretsDir, "shop/key", "of shop")
	assert.Len(t, admin.Await(id, model.StateDelivered).Deliveries[0].Attempts, 1)
	assert.Equal(t, "of shop", consumer.Requests()[0].Header.Get("X-Key"))
}

func TestBesideOtherNodesAReferenceIsSafeOrReported(t *testing.T) {
	t.Parallel()
	settings := nodetest.Servers(t)
	settings.SecretsDir = t.TempDir()
	replaceFile(t, settings.SecretsDir, "key", "here")
	n := nodetest.Start(t, settings)
	n.Subscribe("order", "http://consumer.invalid/${secret:key}")
	report := func(text string) {
		nodetest.SQL(t, settings, "REPLACE INTO jmsg_node_reports (id, report) VALUES ('0123456789abcdef', '"+text+"')",
			fmt.Sprint("REPLACE INTO jmsg_nodes (id, name, seen_at) VALUES ('0123456789abcdef', 'other', ", time.Now().Add(time.Hour).UnixMicro(), ")"))
	}
	awaitProblem := func(part string) {
		n.AwaitStatus(part, func(s model.Status) bool {
			return slices.ContainsFunc(s.Problems, func(p model.Problem) bool { return strings.Contains(p.Detail, part) })
		})
	}
	report(`{"format":99,"status":{"name":"other"},"secretProblems":[{"table":"MessageConsumersConfig","id":1,"detail":"not in secrets-dir"}]}`)
	awaitProblem("not in secrets-dir on the node other")

	report(`{"status":{"name":"other"}}`)
	awaitProblem("${secret:…} in row 1")
	testrig.WaitFor(t, "the refusal of a new reference", func() bool {
		answer := n.Call("POST /v1/config/apply", `{"dryRun": true, "consumers": [{"messageName": "order", "url": "http://new.invalid/${secret:key}"}]}`)
		return answer.Status == http.StatusConflict && strings.Contains(answer.Body, "the node other is of the first release")
	})
	n.Call("PATCH /v1/config/consumers/1", `{"paused": true}`).Is(http.StatusOK)
}
