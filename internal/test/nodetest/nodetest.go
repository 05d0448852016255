// Package nodetest runs a node inside a test's process, and calls its API.
package nodetest

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/server"
)

// Embedded returns the settings of a node on a free port, with a folder of its own.
func Embedded(t testing.TB) conf.Settings {
	settings := conf.Defaults()
	settings.Listen, settings.DataDir, settings.Node = "127.0.0.1:0", t.TempDir(), "node-1"
	return settings
}

// Servers is Embedded with a new virtual host and database on the shared servers.
func Servers(t testing.TB) conf.Settings {
	settings := Embedded(t)
	settings.AMQPURLs, settings.MySQLDSN = []string{testrig.AMQP(t)}, testrig.MySQL(t)
	return settings
}

// Each runs the test with the settings of both back ends, as parallel subtests.
func Each(t *testing.T, test func(*testing.T, conf.Settings)) {
	t.Parallel()
	for name, settings := range map[string]func(testing.TB) conf.Settings{"embedded": Embedded, "servers": Servers} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, settings(t))
		})
	}
}

// Node is a running node, and a caller of its API.
type Node struct {
	URL string
	// Token is sent with each call. It starts as the admin-token.
	Token  string
	Client *http.Client
	// Stop shuts the node down, and returns what Wait did. The end of the test calls it too.
	Stop    func() error
	t       testing.TB
	logFile string
}

// Start is Launch, and waits until the node is ready.
func Start(t testing.TB, settings conf.Settings) Node {
	t.Helper()
	n := Launch(t, settings)
	testrig.WaitFor(t, "a ready node", func() bool { return n.Call("GET /readyz", "").Status == http.StatusOK })
	return n
}

// Launch starts a node. The test fails if its log comes to hold a panic or a secret of its settings.
func Launch(t testing.TB, settings conf.Settings) Node {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "node.log"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	node, err := server.Start(server.Options{Settings: settings, Version: "test", Logger: slog.New(slog.NewTextHandler(log, nil))})
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error, 1)
	go func() { stopped <- node.Wait(ctx) }()
	n := Node{URL: node.URL(), Token: settings.AdminToken, Client: &http.Client{Transport: &http.Transport{}}, t: t, logFile: log.Name()}
	n.Stop = sync.OnceValue(func() error {
		n.Client.CloseIdleConnections()
		cancel()
		return <-stopped
	})
	t.Cleanup(func() {
		_ = n.Stop()
		for _, sign := range []string{"panic", testrig.Password, settings.AdminToken} {
			if sign != "" && strings.Contains(n.Log(), sign) {
				t.Errorf("the node's log holds %q", sign)
			}
		}
		if t.Failed() {
			t.Logf("the log of %s:\n%s", n.URL, n.Log())
		}
	})
	return n
}

// At only calls a node that runs elsewhere.
func At(t testing.TB, url string) Node {
	client := &http.Client{Transport: &http.Transport{}}
	t.Cleanup(client.CloseIdleConnections)
	return Node{URL: url, Client: client, t: t}
}

// Log returns what the node has logged.
func (n Node) Log() string {
	content, err := os.ReadFile(n.logFile)
	require.NoError(n.t, err)
	return string(content)
}

// As returns the same node, called with another token.
func (n Node) As(token string) Node {
	n.Token = token
	return n
}

// Answer is a node's answer.
type Answer struct {
	Status int
	Header http.Header
	Body   string
	t      testing.TB
	call   string
}

// Call makes a request such as "GET /v1/status". Headers are given as "Name: value".
func (n Node) Call(call, body string, headers ...string) Answer {
	n.t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(n.t.Context(), method, n.URL+path, strings.NewReader(body))
	require.NoError(n.t, err)
	if n.Token != "" {
		request.Header.Set("Authorization", "Bearer "+n.Token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Add(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := n.Client.Do(request)
	require.NoError(n.t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(n.t, err)
	return Answer{response.StatusCode, response.Header, string(content), n.t, call}
}

// Is requires a status.
func (a Answer) Is(status int) Answer {
	a.t.Helper()
	require.Equal(a.t, status, a.Status, "%.200s: %.500s", a.call, a.Body)
	return a
}

// Fails requires an error with a status and a code, and returns it.
func (a Answer) Fails(status int, code model.Code) model.Error {
	a.t.Helper()
	require.Equal(a.t, "application/problem+json", a.Is(status).Header.Get("Content-Type"))
	failure := Decode[model.Error](a)
	require.Equal(a.t, code, failure.Code, "%.200s: %s", a.call, a.Body)
	require.NotEmpty(a.t, failure.Detail)
	return failure
}

// Decode reads an answer's JSON.
func Decode[T any](a Answer) (value T) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal([]byte(a.Body), &value), a.Body)
	return value
}

// Get requires a 200, and reads its JSON.
func Get[T any](n Node, path string) T {
	n.t.Helper()
	return Decode[T](n.Call("GET "+path, "").Is(http.StatusOK))
}

// Subscribe adds a name whose deliveries are dead at their first failure, and a consumer of it.
func (n Node) Subscribe(name, url string) model.ConsumerEntry {
	n.t.Helper()
	body, err := json.Marshal(model.Configuration{
		Messages:  []model.MessageEntry{{MessageName: name, UseDelayRetry: new(false)}},
		Consumers: []model.ConsumerEntry{{MessageName: name, URL: url}},
	})
	require.NoError(n.t, err)
	n.Call("POST /v1/config/apply", string(body)).Is(http.StatusOK)
	return Get[model.Page[model.ConsumerEntry]](n, "/v1/config/consumers").Items[0]
}

// Send requires that a message is accepted.
func (n Node) Send(name, body string, headers ...string) model.SendResult {
	n.t.Helper()
	return Decode[model.SendResult](n.Call("POST /v1/send/"+name, body, headers...).Is(http.StatusAccepted))
}

// Await waits until the history has the message in a state.
func (n Node) Await(id model.ID, state model.State) (info model.MessageInfo) {
	n.t.Helper()
	testrig.WaitFor(n.t, "a message that is "+string(state), func() bool {
		if answer := n.Call("GET /v1/messages/"+id.String(), ""); answer.Status == http.StatusOK {
			info = Decode[model.MessageInfo](answer)
		}
		return info.State == state
	})
	return info
}

// AwaitStatus waits until the node's status meets a condition.
func (n Node) AwaitStatus(what string, condition func(model.Status) bool) (status model.Status) {
	n.t.Helper()
	testrig.WaitFor(n.t, what, func() bool {
		status = Get[model.Status](n, "/v1/status")
		return condition(status)
	})
	return status
}
