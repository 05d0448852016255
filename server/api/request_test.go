package api_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestBadRequestsAreRefusedByName(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, nodetest.Embedded(t))
	n.Call("PUT /v1/config/messages/a", "{}").Is(201)
	for _, c := range []struct {
		call, body string
		headers    []string
		status     int
		detail     string
	}{
		{"POST /v1/send/a", "", []string{"Jmsg-Delay: soon"}, 400, "Jmsg-Delay"},
		{"POST /v1/send/a", "", []string{"Jmsg-Delay: NaN"}, 400, "Jmsg-Delay"},
		{"POST /v1/send/a", "", []string{"Jmsg-Delay: -1"}, 400, "Jmsg-Delay"},
		{"POST /v1/send/a", "", []string{"Jmsg-Delay: 1", "Jmsg-Deliver-At: 2030-01-01T00:00:00Z"}, 400, "both"},
		{"POST /v1/send/a", "", []string{"Jmsg-Deliver-At: 2999-01-01T00:00:00Z"}, 400, "year"},
		{"POST /v1/send/a", "", []string{"Jmsg-Dealy: 5"}, 400, "Jmsg-Dealy"},
		{"POST /v1/send/a", "", []string{"Idempotency-Key: 1", "Idempotency-Key: 2"}, 400, "2 times"},
		{"POST /v1/send/a", "", []string{"Jmsg-Meta-A: " + strings.Repeat("x", 9000)}, 400, "8192"},
		{"POST /v1/send/a%00", "", nil, 400, "control character"},
		{"POST /v1/send/" + strings.Repeat("n", 201), "", nil, 400, "200"},
		{"POST /v1/send/a/b", "", nil, 404, "%2F"},
		{"GET /v1/send/a", "", nil, 405, "POST"},
		{"POST /v1/send", "", nil, 400, "JSON object"},
		{"POST /v1/send", "{}", nil, 400, "messages"},
		{"POST /v1/send", `{"mesages": []}`, nil, 400, `"mesages"`},
		{"POST /v1/send", `{"messages": [{}, {"title": "a"}]}`, nil, 400, "messages[1].title"},
		{"POST /v1/send", `{"messages": [{"name": 1}]}`, nil, 400, "messages[0].name must be a string"},
		{"POST /v1/send", `{"messages": [{"name": "a"}]} {}`, nil, 400, "goes on"},
		{"POST /v1/send", `{"messages": [{"name": "a"}`, nil, 400, "not JSON"},
		{"POST /v1/send", `{"messages": [{"name": "` + "\xe9" + `"}]}`, nil, 400, "UTF-8"},
		{"POST /v1/send", `{"messages": [` + strings.Repeat("{},", 1000) + `{}]}`, nil, 413, "1000"},
		{"POST /v1/send", `{"messages": [{"body": ` + strings.Repeat("[", 20_000), nil, 400, "depth"},
		{"PUT /v1/config/messages/a", `{"delay": 1}`, nil, 400, `"delay"`},
		{"PUT /v1/config/messages/a", `{"delayTime": "1"}`, nil, 400, "delayTime must be a whole number"},
		{"PUT /v1/config/messages/a", `{"messageName": "b"}`, nil, 400, "path"},
		{"POST /v1/config/consumers", `{"headers": {"A": 1}}`, nil, 400, "headers"},
		{"POST /v1/config/apply", `{"queues": [{"qos": true}]}`, nil, 400, "queues.qos must"},
		{"POST /v1/config/apply", `{"prune": true}`, nil, 400, "every row"},
		{"POST /v1/config/apply", `{"queues": [` + strings.Repeat("1,", 400_001), nil, 413, "values"},
		{"POST /v1/replay", `{}`, nil, 400, "name"},
		{"POST /v1/replay", `{"name": "a", "since": "yesterday"}`, nil, 400, "RFC 3339"},
		{"POST /v1/replay", `{"id": "42"}`, nil, 400, "UUID"},
		{"GET /v1/messages?title=a", "", nil, 400, "title"},
		{"GET /v1/messages?limit=1001", "", nil, 400, "limit"},
		{"GET /v1/messages?state=lost", "", nil, 400, "lost"},
		{"GET /v1/deliveries?until=1", "", nil, 400, "until"},
		{"GET /v1/audit?cursor=x", "", nil, 400, "cursor"},
		{"GET /v1/config/consumers/x", "", nil, 400, "id"},
		{"GET /debug/pprof/profile?seconds=9999", "", nil, 400, "seconds"},
	} {
		answer := n.Call(c.call, c.body, c.headers...).Is(c.status)
		assert.Equal(t, "application/problem+json", answer.Header.Get("Content-Type"))
		assert.Contains(t, nodetest.Decode[model.Error](answer).Detail, c.detail, "%.60s %.60s", c.call, c.body)
	}
}

// exchange writes a raw request, and reads the status of the answer.
func exchange(t *testing.T, n nodetest.Node, request string) int {
	// An answer that has waited for the server's read timeout is too late.
	return exchangeWithin(t, n, request, 25*time.Second)
}

func exchangeWithin(t *testing.T, n nodetest.Node, request string, limit time.Duration) int {
	conn, err := net.Dial("tcp", strings.TrimPrefix(n.URL, "http://"))
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(limit)))
	_, err = io.WriteString(conn, request)
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	return response.StatusCode
}

func TestOversizedRequestsAreRefusedBeforeTheyEnd(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, nodetest.Embedded(t))
	n.Call("PUT /v1/config/messages/a", "{}").Is(201)
	head := func(path string) string { return "POST " + path + " HTTP/1.1\r\nHost: localhost\r\n" }
	chunk := func(size int) string {
		return fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n", size, strings.Repeat("x", size))
	}
	assert.Equal(t, 413, exchange(t, n, head("/v1/send/a")+"Content-Length: 99999999999\r\n\r\n"))
	assert.Equal(t, 413, exchange(t, n, head("/v1/send")+"Content-Length: 8388609\r\n\r\n"))
	assert.Equal(t, 413, exchange(t, n, head("/v1/replay")+"Content-Length: 999999\r\n\r\n"))
	assert.Equal(t, 413, exchange(t, n, head("/v1/send/a")+chunk(65537)))
	assert.Equal(t, 202, exchange(t, n, head("/v1/send/a")+chunk(65536)+"0\r\n\r\n"))
	assert.Equal(t, 431, exchange(t, n, head("/v1/send/a")+"A: "+strings.Repeat("x", 40<<10)))
}

func TestASenderThatWritesAllBeforeItReadsGetsItsRefusal(t *testing.T) {
	t.Parallel()
	settings := nodetest.Embedded(t)
	settings.AdminToken = "the-admin-token"
	n := nodetest.Start(t, settings)
	body := strings.Repeat("x", 12<<20) // more than the sockets' buffers hold
	for headers, status := range map[string]int{
		"Authorization: Bearer the-admin-token":                      413,
		"Authorization: Bearer the-admin-token\r\nConnection: close": 413,
		"Authorization: Bearer mistyped":                             401,
	} {
		request := fmt.Sprintf("POST /v1/send/a HTTP/1.1\r\nHost: localhost\r\n%s\r\nContent-Length: %d\r\n\r\n%s", headers, len(body), body)
		assert.Equal(t, status, exchange(t, n, request), headers)
	}
}

func TestLargeBodiesGiveTheirRoomBack(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, nodetest.Embedded(t))
	// Each takes a buffer of 8 MiB, so the sixth would find no room.
	for range 6 {
		body := strings.Repeat("x", 4<<20+1)
		request := fmt.Sprintf("POST /v1/send HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(body), body)
		assert.Equal(t, 400, exchange(t, n, request))
	}
}

func TestABodyThatStopsIsGivenUpOn(t *testing.T) {
	if !testrig.Full() {
		t.Skip("takes 30 s; set JMSG_TEST_FULL")
	}
	t.Parallel()
	n := nodetest.Start(t, nodetest.Embedded(t))
	assert.Equal(t, 408, exchangeWithin(t, n, "POST /v1/send/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\nabc", 2*time.Minute))
}
