package e2e

import (
	"database/sql"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// application is a database that is not jmsg's.
type application struct {
	*sql.DB
	dsn string
	t   *testing.T
}

func newApplication(t *testing.T) application {
	t.Helper()
	dsn := testrig.MySQL(t)
	db, err := sql.Open("mysql", dsn+"?interpolateParams=true")
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return application{db, dsn, t}
}

func (a application) number(query string) (n int) {
	a.t.Helper()
	require.NoError(a.t, a.QueryRow(query).Scan(&n))
	return n
}

func (a application) awaitEmptyOutbox() {
	a.t.Helper()
	testrig.WaitFor(a.t, "an empty outbox", func() bool { return a.number("SELECT EXISTS (SELECT 1 FROM jmsg_outbox)") == 0 })
}

// newProcess prepares a program that ends with the test.
func newProcess(t *testing.T, env []string, command ...string) *testrig.Process {
	p := &testrig.Process{Command: command, Env: env, LogFile: filepath.Join(t.TempDir(), "output.log")}
	t.Cleanup(func() {
		p.Kill()
		assert.NotContains(t, p.Log(), testrig.Password)
		if t.Failed() {
			t.Logf("the log of %s ends:\n%s", command[:2], p.LogTail())
		}
	})
	return p
}

// forwarder is the binary, running jmsg outbox.
type forwarder struct {
	*testrig.Process
	url string
}

func (a application) startForwarder(to *node, flags ...string) forwarder {
	a.t.Helper()
	binary, err := testrig.BuildBinary()
	require.NoError(a.t, err)
	address := testrig.FreeAddr()
	command := append([]string{binary, "outbox", "--url", to.URL, "--listen", address}, flags...)
	f := forwarder{newProcess(a.t, []string{"JMSG_OUTBOX_DSN=" + a.dsn}, command...), "http://" + address}
	require.NoError(a.t, f.Launch())
	testrig.WaitFor(a.t, "the forwarder", func() bool {
		require.True(a.t, f.Running())
		code, _ := f.get("/readyz")
		return code == http.StatusOK
	})
	return f
}

// get returns the status 0 if there is no answer.
func (f forwarder) get(path string) (code int, body string) {
	response, err := apiClient.Get(f.url + path)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(content)
}

func TestTheForwarderSendsPlainRowsAndShowsWhatStays(t *testing.T) {
	t.Parallel()
	app, n := newApplication(t), backEnds{}.start(t, "first")
	consumer := n.route()
	pending := func() string {
		script, err := testrig.Jmsg(t, "outbox", "--dsn", app.dsn, "--print").Output()
		require.NoError(t, err)
		return string(script)
	}
	require.Contains(t, pending(), "CREATE TABLE")
	refusal, err := testrig.Jmsg(t, "outbox", "--dsn", app.dsn, "--url", n.URL, "--migrate=false").CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(refusal), "there is no table jmsg_outbox")
	f := app.startForwarder(n)
	require.Contains(t, pending(), "up to date")

	// Only the node knows that the first is too large, and it would take the second from the same batch.
	runSQL(t, "mysql", app.dsn, `INSERT INTO jmsg_outbox (name, body, order_key) VALUES
('order.created', REPEAT('x', 70000), 'k'), ('order.created', 'behind', 'k'), ('order.created', '{"order": 42}', NULL)`)
	request := consumer.Wait(t, 1)[0]
	assert.Equal(t, `{"order": 42}`, string(request.Body))
	assert.Equal(t, "application/json", request.Header.Get("Content-Type"))
	testrig.WaitFor(t, "the reason", func() bool {
		return app.number("SELECT COUNT(*) FROM jmsg_outbox WHERE last_error LIKE '%70000 bytes%'") == 1
	})
	_, metrics := f.get("/metrics")
	assert.Contains(t, metrics, "\njmsg_outbox_rows 2\n")
	assert.Contains(t, metrics, "\njmsg_outbox_failing_rows 1\n")

	n.Kill()
	runSQL(t, "mysql", app.dsn, "DELETE FROM jmsg_outbox WHERE last_error IS NOT NULL")
	testrig.WaitFor(t, "the forwarder to be unready", func() bool {
		code, _ := f.get("/readyz")
		return code == http.StatusServiceUnavailable
	})
	code, _ := f.get("/healthz")
	assert.Equal(t, http.StatusOK, code)
	_, metrics = f.get("/metrics")
	assert.Contains(t, metrics, "\njmsg_outbox_up 0\n")
	assert.Contains(t, metrics, "\njmsg_outbox_sent_total 1\n")
	require.NoError(t, f.Stop())
}

func TestCommittedRowsArriveInOrderWhileForwardersAreKilled(t *testing.T) {
	if !testrig.Full() {
		t.Skip("it runs only with JMSG_TEST_FULL=1")
	}
	const rows, keys, kills = 10_000, 37, 5
	app, n := newApplication(t), newServers(t).start(t, "first")
	n.putMessage(order, fields{"ordered": true})
	consumer := n.subscribe(order, nil)
	victim := app.startForwarder(n)

	want, inserted := map[string][]int{}, make(chan error, 1)
	for i := range rows {
		if key := strconv.Itoa(i % keys); i%10 != 9 {
			want[key] = append(want[key], i)
		}
	}
	start := time.Now()
	for kill := 1; kill <= kills; kill++ {
		go func() { inserted <- app.insertNumbers((kill-1)*rows/kills, kill*rows/kills, keys) }()
		// A kill is meant to meet rows that are sent and not yet deleted.
		testrig.WaitFor(t, "a round that is under way", func() bool { return app.holdsOldestRow() || len(inserted) > 0 })
		time.Sleep(time.Duration(kill) * 3 * time.Millisecond)
		victim.Kill()
		require.NoError(t, victim.Launch())
		if kill == kills-1 {
			app.startForwarder(n)
		}
		require.NoError(t, <-inserted)
	}
	app.awaitEmptyOutbox()
	forwarded := time.Since(start)
	awaitGrowth(t, "deliveries", rows*9/10, consumer.Distinct)
	time.Sleep(quietTime)

	got := map[string][]int{}
	for _, request := range consumer.Requests() {
		var number int
		require.NoError(t, json.Unmarshal(request.Body, &number))
		key := request.Header.Get("Jmsg-Order-Key")
		got[key] = append(got[key], number)
	}
	require.Equal(t, want, got)
	require.Equal(t, rows*9/10, consumer.Distinct())
	t.Logf("forwarded in %v, delivered in %v; the node dropped these copies: %s", forwarded, time.Since(start)-quietTime,
		regexp.MustCompile(`(?m)^jmsg_\w*repeat.*order.*`).Find(n.request(http.MethodGet, "/metrics", nil).body))
}

// insertNumbers uses nothing but the driver, and rolls back every tenth row.
func (a application) insertNumbers(from, to, keys int) error {
	for i := from; i < to; i++ {
		tx, err := a.BeginTx(a.t.Context(), nil)
		if err != nil {
			return err
		}
		if _, err := tx.Exec("INSERT INTO jmsg_outbox (name, body, order_key) VALUES (?, ?, ?)", order, i, i%keys); err != nil {
			return err
		}
		end := tx.Commit
		if i%10 == 9 {
			end = tx.Rollback
		}
		if err := end(); err != nil {
			return err
		}
	}
	return nil
}

func (a application) holdsOldestRow() bool {
	oldest := strconv.Itoa(a.number("SELECT COALESCE(MIN(id), 0) FROM jmsg_outbox"))
	const count = "SELECT COUNT(*) FROM jmsg_outbox WHERE id = "
	return a.number(count+oldest+" FOR UPDATE SKIP LOCKED") == 0 && a.number(count+oldest) == 1
}

// awaitGrowth waits until a count reaches its goal, for as long as it keeps rising.
func awaitGrowth(t *testing.T, what string, goal int, count func() int) {
	t.Helper()
	for last := count(); last < goal; {
		testrig.WaitFor(t, "more "+what+" than "+strconv.Itoa(last), func() bool {
			time.Sleep(200 * time.Millisecond)
			before := last
			last = count()
			return last > before
		})
	}
}
