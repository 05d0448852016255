package caller

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/jmsg-relay/jmsg/internal/test/peers"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

var h2c = way{consumer: peers.Consumer{HTTP2: true}}

func postAtOnce(t *testing.T, n int, caller *Caller, call Call) (bodies map[string]int) {
	answers := make(chan Answer)
	for range n {
		go func() { answers <- caller.Post(t.Context(), call) }()
	}
	bodies = map[string]int{}
	for range n {
		got := <-answers
		assert.Empty(t, got.Detail)
		bodies[string(got.Body)]++
	}
	return bodies
}

func TestRequestsShareAConnectionUpToItsLimit(t *testing.T) {
	t.Parallel()
	const atOnce = 20
	for maxStreams, wantConnections := range map[int]int{100: 1, 1: atOnce} {
		var all sync.WaitGroup
		all.Add(atOnce)
		var warm atomic.Bool
		caller, call := way{consumer: peers.Consumer{HTTP2: true, MaxStreams: maxStreams}}.to(t, func(w http.ResponseWriter, r *http.Request) {
			if warm.Swap(true) {
				all.Done()
				all.Wait()
			}
			_, _ = io.WriteString(w, r.RemoteAddr)
		})
		postAtOnce(t, 1, caller, call)
		assert.Len(t, postAtOnce(t, atOnce, caller, call), wantConnections)
	}
}

func TestAConsumerThatEndsItsConnectionsFailsNoRequest(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	caller, call := way{consumer: peers.Consumer{HTTP2: true, MaxStreams: 3}}.to(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1)%7 == 0 {
			w.Header().Set("Connection", "close") // sent as GOAWAY
		}
	})
	for range 10 {
		postAtOnce(t, 20, caller, call)
	}
}

func TestRequestsThatEachDialledLeaveOneConnection(t *testing.T) {
	caller, call := h2c.to(t, func(http.ResponseWriter, *http.Request) {})
	for range 5 {
		request, err := call.request(t.Context())
		require.NoError(t, err)
		response, err := caller.pool.dialAndSend(request, true)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
	}
	assert.Len(t, caller.pool.shared.open[keyOf(call.Consumer.URL)], 1)
}

func TestAConsumerThatReadsNothingDoesNotStopItsNeighbour(t *testing.T) {
	t.Parallel()
	stuck := make(chan struct{})
	caller, call := h2c.to(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/stuck" {
			close(stuck)
			<-r.Context().Done()
		}
		_, _ = io.Copy(io.Discard, r.Body)
	})
	go caller.Post(t.Context(), largeCall(t, call.Consumer.ShownURL+"/stuck"))
	<-stuck
	assert.Empty(t, caller.Post(t.Context(), largeCall(t, call.Consumer.ShownURL+"/well")).Failure)
}

// serveFrames speaks HTTP/2 by hand, and HTTP/1.1 as usual. After a request's head it calls act, which may keep the connection.
func serveFrames(t *testing.T, act func(framer *http2.Framer, stream uint32)) (*Caller, Call) {
	authority := peers.NewAuthority(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{authority.Issue(t, "consumer")}, NextProtos: []string{"h2", "http/1.1"}}
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
		framer := http2.NewFramer(conn, conn)
		// With windows this wide, it is the socket that fills.
		_ = framer.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: 1 << 30})
		_ = framer.WriteWindowUpdate(0, 1<<30)
		for frame, err := framer.ReadFrame(); err == nil; frame, err = framer.ReadFrame() {
			if frame.Header().Type == http2.FrameHeaders {
				act(framer, frame.Header().StreamID)
			}
		}
	}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return testCaller(t, authority.Roots), callTo(t, model.ConsumerRow{URL: server.URL})
}

func writeStatus(framer *http2.Framer, stream uint32, status string, end bool) {
	var block strings.Builder
	_ = hpack.NewEncoder(&block).WriteField(hpack.HeaderField{Name: ":status", Value: status})
	_ = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: stream, BlockFragment: []byte(block.String()), EndHeaders: true, EndStream: end})
}

func TestAStalledConnectionIsLeftAfterOneTimeOut(t *testing.T) {
	t.Parallel()
	for name, last := range map[string]func(*http2.Framer, uint32){
		"silent": func(*http2.Framer, uint32) {},
		// Taking the body makes the client write, which it cannot.
		"in an answer": func(framer *http2.Framer, stream uint32) {
			writeStatus(framer, stream, "200", false)
			_ = framer.WriteData(stream, false, make([]byte, 16<<10))
		},
		"after an early success": func(framer *http2.Framer, stream uint32) { writeStatus(framer, stream, "200", true) },
	} {
		var stalled atomic.Bool
		caller, call := serveFrames(t, func(framer *http2.Framer, stream uint32) {
			if stream == 1 {
				writeStatus(framer, stream, "200", true)
				return
			}
			stalled.Store(true)
			last(framer, stream)
			<-t.Context().Done()
		})
		require.Empty(t, caller.Post(t.Context(), call).Failure, name)
		large := largeCall(t, call.Consumer.ShownURL)
		// On a busy machine, the time can be up before anything is sent.
		for sent := false; !sent; sent = len(caller.pool.shared.open) == 0 || stalled.Load() {
			large.Deadline = time.Now().Add(300 * time.Millisecond)
			require.Equal(t, model.ReasonTimeout, caller.Post(t.Context(), large).Failure, name)
		}
		assert.Empty(t, caller.Post(t.Context(), call).Failure, name)
	}
}

func TestARefusalOnAStalledConnectionCountsAtOnce(t *testing.T) {
	t.Parallel()
	caller, call := serveFrames(t, func(framer *http2.Framer, stream uint32) {
		time.Sleep(100 * time.Millisecond) // lets the socket fill; the test holds without that too
		writeStatus(framer, stream, "413", false)
		_ = framer.WriteData(stream, true, make([]byte, 16<<10))
		<-t.Context().Done()
	})
	call = largeCall(t, call.Consumer.ShownURL)
	assert.Equal(t, 413, caller.Post(t.Context(), call).Status)
	assert.True(t, time.Now().Before(call.Deadline))
}

// HTTP/2 forbids renegotiation, so IIS asks for HTTP/1.1 where it needs one.
func TestAConsumerMayAskForHTTP1(t *testing.T) {
	for name, ask := range map[string]func(*http2.Framer, uint32){
		"for a stream": func(framer *http2.Framer, stream uint32) {
			_ = framer.WriteRSTStream(stream, http2.ErrCodeHTTP11Required)
		},
		"for a connection": func(framer *http2.Framer, _ uint32) { _ = framer.WriteGoAway(0, http2.ErrCodeHTTP11Required, nil) },
	} {
		caller, call := serveFrames(t, ask)
		for range 2 {
			assert.Equal(t, Answer{Status: 200, Body: call.Message.Body}, caller.Post(t.Context(), call), name)
		}
	}
}

func TestSharedConnectionsAreClosedOnceTheirRequestsEnd(t *testing.T) {
	for name, closeThem := range map[string]func(*Caller){
		"when old": func(c *Caller) { c.pool.shared.closeOld(-1) }, "at the end": (*Caller).Close,
	} {
		var caller *Caller
		var warm atomic.Bool
		caller, call := h2c.to(t, func(http.ResponseWriter, *http.Request) {
			if warm.Swap(true) {
				closeThem(caller)
			}
		})
		require.Empty(t, caller.Post(t.Context(), call).Failure, name)
		conn := caller.pool.shared.open[keyOf(call.Consumer.URL)][0]
		require.Empty(t, caller.Post(t.Context(), call).Failure, name)
		assert.Error(t, conn.link.socket.SetDeadline(time.Time{}), name)
	}
}

func TestH2CDoesNotFallBackToHTTP1(t *testing.T) {
	got := post(t, model.ConsumerRow{URL: strings.Replace(testrig.NewConsumer(t).URL, "http", "h2c", 1)})
	assert.True(t, got.Down(), got)
}
