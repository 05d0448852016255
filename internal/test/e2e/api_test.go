package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// The API's forms are written out here, and not taken from model, so that a renamed field fails a test.

type receipt struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Code   string `json:"code"`
}

type message struct {
	ID         string     `json:"id"`
	Name       string     `json:"name"`
	Size       int        `json:"size"`
	State      string     `json:"state"`
	Reason     string     `json:"reason"`
	Deliveries []delivery `json:"deliveries"`
}

type delivery struct {
	MessageID string    `json:"messageId"`
	URL       string    `json:"url"`
	State     string    `json:"state"`
	NextAt    time.Time `json:"nextAt"`
	Attempts  []struct {
		Status   int    `json:"status"`
		Response string `json:"response"`
		Node     string `json:"node"`
	} `json:"attempts"`
}

type status struct {
	Broker struct {
		Up bool `json:"up"`
	} `json:"broker"`
	Nodes    []json.RawMessage `json:"nodes"`
	Problems []struct {
		Table  string `json:"table"`
		ID     int    `json:"id"`
		Detail string `json:"detail"`
	} `json:"problems"`
}

// fields is a JSON object.
type fields map[string]any

// answer is an HTTP answer, read to its end.
type answer struct {
	code   int
	header http.Header
	body   []byte
}

var apiClient = &http.Client{Timeout: testrig.Patience, Transport: &http.Transport{DisableKeepAlives: true}}

// try makes a request, with headers such as "Jmsg-Delay: 3". It may be called on any goroutine.
func (n *node) try(method, path string, body []byte, headers ...string) (answer, error) {
	req, err := http.NewRequest(method, n.URL+path, bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	resp, err := apiClient.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer resp.Body.Close()
	read, err := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, read}, err
}

func (n *node) request(method, path string, body []byte, headers ...string) answer {
	n.t.Helper()
	a, err := n.try(method, path, body, headers...)
	require.NoError(n.t, err)
	return a
}

// call makes a JSON request that must succeed. Either of request and into may be nil.
func (n *node) call(method, path string, request fields, into any) {
	n.t.Helper()
	var body []byte
	if request != nil {
		body, _ = json.Marshal(request)
	}
	a := n.request(method, path, body, "Content-Type: application/json")
	require.Less(n.t, a.code, 300, "%s %s: %s", method, path, a.body)
	if into != nil {
		require.NoError(n.t, json.Unmarshal(a.body, into), "%s", a.body)
	}
}

// requireRefusal checks an answer for the status and the code of an error.
func (n *node) requireRefusal(a answer, status int, code string) {
	n.t.Helper()
	require.Equal(n.t, status, a.code, "%s", a.body)
	require.Contains(n.t, a.header.Get("Content-Type"), "application/problem+json")
	var problem struct{ Code, Detail string }
	require.NoError(n.t, json.Unmarshal(a.body, &problem))
	require.Equal(n.t, code, problem.Code)
	require.NotEmpty(n.t, problem.Detail)
}

// The message that most tests send, and the queue that the API gives it.
const order, orderQueue = "order.created", "main.default"

func (n *node) putMessage(name string, row fields) {
	n.t.Helper()
	if row == nil {
		row = fields{}
	}
	n.call(http.MethodPut, "/v1/config/messages/"+name, row, nil)
}

func (n *node) putQueue(row fields) {
	n.t.Helper()
	n.call(http.MethodPut, "/v1/config/queues/"+orderQueue, row, nil)
}

// subscribe starts a consumer of a message, and adds its row.
func (n *node) subscribe(name string, row fields) *testrig.Consumer {
	n.t.Helper()
	consumer := testrig.NewConsumer(n.t)
	if row == nil {
		row = fields{}
	}
	row["messageName"], row["url"] = name, consumer.URL
	n.call(http.MethodPost, "/v1/config/consumers", row, nil)
	return consumer
}

// route configures order with the defaults and one consumer.
func (n *node) route() *testrig.Consumer {
	n.t.Helper()
	n.putMessage(order, nil)
	return n.subscribe(order, nil)
}

// send sends a message that must be accepted.
func (n *node) send(name, body string, headers ...string) (r receipt) {
	n.t.Helper()
	a := n.request(http.MethodPost, "/v1/send/"+name, []byte(body), headers...)
	require.Equal(n.t, http.StatusAccepted, a.code, "%s", a.body)
	require.NoError(n.t, json.Unmarshal(a.body, &r))
	return r
}

// sendWhenKnown sends a message whose row was just added with SQL.
func (n *node) sendWhenKnown(name, body string) (r receipt) {
	n.t.Helper()
	began := time.Now()
	var a answer
	testrig.WaitFor(n.t, "the node to know "+name, func() bool {
		a = n.request(http.MethodPost, "/v1/send/"+name, []byte(body))
		return a.code != http.StatusNotFound
	})
	requirePrompt(n.t, time.Since(began), 5*time.Second, "a new row takes effect")
	require.Equal(n.t, http.StatusAccepted, a.code, "%s", a.body)
	require.NoError(n.t, json.Unmarshal(a.body, &r))
	return r
}

// sendBatch sends messages that must all be accepted, and returns their IDs.
func (n *node) sendBatch(messages []fields) (ids []string) {
	n.t.Helper()
	var batch struct {
		Results []receipt `json:"results"`
	}
	n.call(http.MethodPost, "/v1/send", fields{"messages": messages}, &batch)
	require.Len(n.t, batch.Results, len(messages))
	for _, r := range batch.Results {
		require.Empty(n.t, r.Code)
		ids = append(ids, r.ID)
	}
	return ids
}

// sendMany sends so many of order, in batches.
func (n *node) sendMany(count int) (ids []string) {
	n.t.Helper()
	for len(ids) < count {
		batch := make([]fields, min(500, count-len(ids)))
		for i := range batch {
			batch[i] = fields{"name": order, "body": len(ids) + i}
		}
		ids = append(ids, n.sendBatch(batch)...)
	}
	return ids
}

// awaitState waits until the history shows a message in a state.
func (n *node) awaitState(id, state string) (m message) {
	n.t.Helper()
	var a answer
	reached := testrig.Reached(func() bool {
		a = n.request(http.MethodGet, "/v1/messages/"+id, nil)
		return a.code == http.StatusOK && json.Unmarshal(a.body, &m) == nil && m.State == state
	})
	require.True(n.t, reached, "the message is not %s: %s", state, a.body)
	return m
}

// list reads every page of a list. Deliveries can resume before the API sees that the database is back, so it waits for that.
func list[T any](n *node, pathAndQuery string) (items []T) {
	n.t.Helper()
	for cursor := ""; ; {
		var page struct {
			Items []T    `json:"items"`
			Next  string `json:"next"`
		}
		var a answer
		testrig.WaitFor(n.t, "the database", func() bool {
			a = n.request(http.MethodGet, pathAndQuery+"&limit=500&cursor="+cursor, nil)
			return a.code != http.StatusServiceUnavailable
		})
		require.Equal(n.t, http.StatusOK, a.code, "%s: %s", pathAndQuery, a.body)
		require.NoError(n.t, json.Unmarshal(a.body, &page), "%s", a.body)
		items = append(items, page.Items...)
		if cursor = page.Next; cursor == "" {
			return items
		}
	}
}

// awaitAllDelivered waits until the history has just so many messages, all delivered.
func (n *node) awaitAllDelivered(count int) {
	n.t.Helper()
	var delivered int
	reached := testrig.Reached(func() bool {
		if delivered = len(list[message](n, "/v1/messages?state=delivered")); delivered < count {
			time.Sleep(time.Second) // the list is costly
		}
		return delivered >= count
	})
	require.True(n.t, reached && delivered == count, "the history shows %d messages as delivered, not %d", delivered, count)
	require.Empty(n.t, list[delivery](n, "/v1/deliveries?state=dead"))
}

func (n *node) status() (s status) {
	n.t.Helper()
	n.call(http.MethodGet, "/v1/status", nil, &s)
	return s
}

// deliveryTo is the message's one delivery to the consumer.
func (n *node) deliveryTo(m message, consumer *testrig.Consumer) delivery {
	n.t.Helper()
	var found []delivery
	for _, d := range m.Deliveries {
		if d.URL == consumer.URL {
			found = append(found, d)
		}
	}
	require.Len(n.t, found, 1, "%+v", m)
	return found[0]
}
