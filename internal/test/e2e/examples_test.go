//go:build linux

package e2e

import (
	"database/sql"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// Where Debian's packages put the drivers.
const jdbcDriver, nodeModules = "/usr/share/java/mariadb-java-client.jar", "/usr/share/nodejs"

func needsExample(t *testing.T, program, driver string) {
	needsFull(t)
	t.Parallel()
	_, noProgram := exec.LookPath(program)
	if _, noDriver := os.Stat(driver); noProgram != nil || noDriver != nil {
		testrig.Missing(t, program+" with its MySQL driver (.ci/install examples)")
	}
}

func TestTheJavaExample(t *testing.T) {
	needsExample(t, "javac", jdbcDriver)
	app := newApplication(t)
	db, err := mysql.ParseDSN(app.dsn)
	require.NoError(t, err)
	url := fmt.Sprintf("jdbc:mariadb://%s/%s?user=%s&password=%s&allowPublicKeyRetrieval=true", db.Addr, db.DBName, db.User, db.Passwd)
	runExample(t, app, []string{"DATABASE_URL=" + url}, "java", "-cp", jdbcDriver, "java/Shop.java")
}

func TestTheNodeExample(t *testing.T) {
	needsExample(t, "node", nodeModules+"/mysql")
	// Debian has only the driver "mysql", which needs a way to log in that MySQL 8.4 has switched off.
	server := testrig.PrivateDatabase(t, testrig.DatabaseOptions{Relaxed: true, Flags: []string{"--loose-mysql-native-password=ON"}})
	db, err := sql.Open("mysql", server.DSN())
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	app := application{db, server.DSN(), t}
	if app.number("SELECT VERSION() LIKE '%MariaDB%'") == 0 {
		runSQL(t, "mysql", app.dsn, "ALTER USER CURRENT_USER() IDENTIFIED WITH mysql_native_password BY '"+testrig.Password+"'")
	}
	url := fmt.Sprintf("mysql://%s:%s@%s/jmsg", testrig.User, testrig.Password, server.Addr)
	runExample(t, app, []string{"DATABASE_URL=" + url, "DRIVER=mysql", "NODE_PATH=" + nodeModules}, "node", "node/shop.js")
}

// runExample does what docs/examples.md says, with a command that runs in the folder "examples".
func runExample(t *testing.T, app application, env []string, command ...string) {
	n, address := backEnds{}.start(t, "first"), testrig.FreeAddr()
	key, otherKey := []byte(strings.Repeat("k", 32)), []byte(strings.Repeat("o", 32))
	secret := func(key []byte) string { return "whsec_" + base64.StdEncoding.EncodeToString(key) }
	runSQL(t, "mysql", app.dsn, "CREATE TABLE orders (id SERIAL, shipped BOOL NOT NULL DEFAULT FALSE)")
	n.putMessage("order.paid", nil)
	// With two secrets, as during a rotation, a request has two signatures.
	n.call(http.MethodPost, "/v1/config/consumers", fields{"messageName": "order.paid", "url": "http://" + address + "/hook", "secret": secret(otherKey) + " " + secret(key)}, nil)
	app.startForwarder(n)

	root, err := testrig.Root()
	require.NoError(t, err)
	_, port, _ := net.SplitHostPort(address)
	shop := newProcess(t, append(env, "PORT="+port, "JMSG_URL="+n.URL, "SECRET="+secret(key)), command...)
	shop.Dir, shop.Ready = filepath.Join(root, "examples"), func() error { return testrig.Listening(address) }
	require.NoError(t, shop.Start())
	post := func(path, body string, header http.Header) int {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+path, strings.NewReader(body))
		require.NoError(t, err)
		request.Header = header
		response, err := apiClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}

	t.Log("an order goes through the outbox, and comes back signed")
	for range 3 {
		require.Equal(t, http.StatusCreated, post("/orders", "", http.Header{}))
	}
	testrig.WaitFor(t, "three shipped orders", func() bool { return app.number("SELECT COUNT(*) FROM orders WHERE shipped") == 3 })

	t.Log("no order is placed without its message")
	runSQL(t, "mysql", app.dsn, "RENAME TABLE jmsg_outbox TO away")
	assert.Equal(t, http.StatusInternalServerError, post("/orders", "", http.Header{}))
	assert.Equal(t, 3, app.number("SELECT COUNT(*) FROM orders"))

	t.Log("only a right and recent signature is taken")
	const body = `{"order": 1}`
	signed := func(key []byte, age time.Duration) http.Header {
		at := strconv.FormatInt(time.Now().Add(-age).Unix(), 10)
		return http.Header{"Webhook-Id": {"1"}, "Webhook-Timestamp": {at}, "Webhook-Signature": {model.Sign(key, "1", at, []byte(body))}}
	}
	assert.Equal(t, []int{204, 401, 401, 401, 401}, []int{
		post("/hook", body, signed(key, 0)), post("/hook", `{"order": 2}`, signed(key, 0)),
		post("/hook", body, signed(otherKey, 0)), post("/hook", body, signed(key, time.Hour)), post("/hook", body, http.Header{}),
	})

	t.Log("it works on tasks, and obeys instructions")
	for _, task := range []fields{{"missionID": "short", "stateParam": fields{"pages": 2}}, {"missionID": "long", "stateParam": fields{"pages": 9999}}} {
		task["mission"] = "invoice"
		n.call(http.MethodPost, "/v1/tasks", task, nil)
	}
	assert.JSONEq(t, `{"pages": 2}`, string(n.awaitTask("short", model.TaskSucceeded, 1).Result))
	n.awaitTask("long", model.TaskRunning, 1)
	for _, step := range [][2]string{{"pause", "paused"}, {"resume", "running"}, {"cancel", "cancelled"}} {
		n.call(http.MethodPost, "/v1/tasks/long/instructions", fields{"instruction": step[0]}, nil)
		n.awaitTask("long", model.TaskState(step[1]), 1)
	}
}
