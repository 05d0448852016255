package compat

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// The API's forms are written out here, and not taken from model, so that they stay those of the release.

type receipt struct{ ID, Status string }

type message struct {
	State      string
	Deliveries []struct {
		State, Reason string
		NextAt        time.Time
		Attempts      []attempt
	}
}

type attempt struct {
	Status   int
	Response string
}

const adminToken = "the-admin-token-of-these-tests"

// backEnds says where a node keeps things. The zero value is the embedded back ends.
type backEnds struct{ amqpURL, dsn string }

func newServers(t *testing.T) backEnds { return backEnds{testrig.AMQP(t), testrig.MySQL(t)} }

// node is a run of the binary, and the test that talks to it.
type node struct {
	*testrig.Node
	t *testing.T
}

// prepare returns a node that has not started, so that its data folder can be filled first.
func (v version) prepare(t *testing.T, b backEnds) *node {
	t.Helper()
	n, err := testrig.PrepareNode(testrig.NodeOptions{
		Binary: v.binary, AMQPURL: b.amqpURL, MySQLDSN: b.dsn, Name: "first",
		// However old a stored history is, nothing in it has expired.
		Flags: []string{"--admin-token", adminToken, "--retention", "36500d", "--dead-retention", "36500d"},
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the node's log ends:\n%s", n.LogTail())
		}
		n.Close()
	})
	return &node{n, t}
}

func (v version) start(t *testing.T, b backEnds) *node {
	t.Helper()
	n := v.prepare(t, b)
	require.NoError(t, n.Start())
	return n
}

var apiClient = &http.Client{Timeout: testrig.Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// try makes a request as the admin, with headers such as "Jmsg-Delay: 3".
func (n *node) try(method, path, body string, headers ...string) (status int, answer string) {
	n.t.Helper()
	request, err := http.NewRequest(method, n.URL+path, strings.NewReader(body))
	require.NoError(n.t, err)
	request.Header.Set("Authorization", "Bearer "+adminToken)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := apiClient.Do(request)
	require.NoError(n.t, err)
	defer response.Body.Close()
	read, err := io.ReadAll(response.Body)
	require.NoError(n.t, err)
	return response.StatusCode, string(read)
}

// call makes a request that must succeed.
func (n *node) call(method, path, body string, headers ...string) string {
	n.t.Helper()
	status, answer := n.try(method, path, body, headers...)
	require.Less(n.t, status, 300, "%s %s: %s", method, path, answer)
	return answer
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func (n *node) send(name, body string, headers ...string) receipt {
	n.t.Helper()
	return decode[receipt](n.t, n.call(http.MethodPost, "/v1/send/"+name, body, headers...))
}

// subscribe adds a consumer, with fields such as `"paused": true`.
func (n *node) subscribe(name, url string, fields ...string) {
	n.t.Helper()
	fields = append(fields, fmt.Sprintf(`"messageName": %q, "url": %q`, name, url))
	n.call(http.MethodPost, "/v1/config/consumers", "{"+strings.Join(fields, ", ")+"}")
}

// await waits until a message's one delivery is in a state and, if one is given, has that reason.
func (n *node) await(id, state, reason string) (m message) {
	n.t.Helper()
	var answer string
	reached := testrig.Reached(func() bool {
		_, answer = n.try(http.MethodGet, "/v1/messages/"+id, "")
		m = decode[message](n.t, answer)
		return len(m.Deliveries) == 1 && m.Deliveries[0].State == state && (reason == "" || m.Deliveries[0].Reason == reason)
	})
	require.True(n.t, reached, "the delivery is not %s %s: %s", state, reason, answer)
	return m
}
