package caller

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/peers"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func callWithToken(t *testing.T, url string, oauth model.OAuth) Call {
	cell, err := json.Marshal(oauth)
	require.NoError(t, err)
	return callTo(t, model.ConsumerRow{URL: url, OAuth: string(cell)})
}

func clientOf(tokenURL string) model.OAuth {
	return model.OAuth{TokenURL: tokenURL, ClientID: "jmsg", ClientSecret: peers.ClientSecret}
}

func TestATokenIsSharedAndReplacedOnceAfterA401(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		tokens := peers.NewOAuthServer(t, time.Hour)
		caller, call := w.to(t, tokens.Protect(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
		for round := range 3 {
			// Each round has another row.
			call = callWithToken(t, call.Consumer.ShownURL+"/more", tokens.Client)
			assert.Equal(t, map[string]int{`{"id":42}`: 5}, postAtOnce(t, 5, caller, call))
			assert.EqualValues(t, round+1, tokens.Issued.Load())
			tokens.Revoke()
		}
	})
}

func TestAConsumerThatRefusesEveryTokenCostsFewOfThem(t *testing.T) {
	tokens, consumer := peers.NewOAuthServer(t, time.Hour), testrig.NewConsumer(t).Answer(testrig.Status(401, "no"))
	caller, call := testCaller(t, nil), callWithToken(t, consumer.URL, tokens.Client)
	assert.Equal(t, Answer{Status: 401, Body: []byte("no"), Failure: model.ReasonBadStatus, Detail: "answered 401 Unauthorized"}, caller.Post(t.Context(), call))
	assert.Equal(t, 2, consumer.Count())
	assert.EqualValues(t, 2, tokens.Issued.Load())

	start := time.Now()
	for range 20 {
		assert.Equal(t, 401, caller.Post(t.Context(), call).Status)
	}
	assert.LessOrEqual(t, int(tokens.Issued.Load()), 3+int(time.Since(start)/fetchPause))
}

func TestTheTokenServerIsAskedAsConsumersAre(t *testing.T) {
	eachWay(t, func(t *testing.T, w way) {
		caller, call := w.to(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/token" {
				_, _ = io.WriteString(w, strings.ToUpper(r.Header.Get("Authorization"))) // as it is, it would be masked
				return
			}
			id, _, _ := r.BasicAuth()
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"access_token": "%s|%s|%s"}`, id, r.PostFormValue("scope"), r.PostFormValue("audience"))
		})
		client := clientOf(call.Consumer.ShownURL + "/token")
		client.Scopes, client.Audience = "read write", "https://billing"
		got := caller.Post(t.Context(), callWithToken(t, call.Consumer.ShownURL, client))
		assert.Equal(t, Answer{Status: 200, Body: []byte("BEARER JMSG|READ WRITE|HTTPS://BILLING")}, got)
	})
}

func TestWithoutATokenTheConsumerIsDown(t *testing.T) {
	t.Parallel()
	consumer := testrig.NewConsumer(t)
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Retry-After", "7")
			w.Header().Set("Location", consumer.URL)
			w.WriteHeader(status)
			form, _ := io.ReadAll(r.Body)
			_, _ = io.WriteString(w, strings.NewReplacer("FORM", string(form), "SECRET", peers.ClientSecret).Replace(body))
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"answered 401 Unauthorized: invalid_client: not xxxxx":                                       answer(401, `{"error": "invalid_client", "error_description": "not SECRET"}`),
		"answered 400 Bad Request: client_id=jmsg&client_secret=xxxxx&grant_type=client_credentials": answer(400, `{"error": "FORM"}`),
		"answered 503 Service Unavailable":                                                           answer(503, "FORM"),
		"answered 307 Temporary Redirect":                                                            answer(307, ""),
		"its answer is not JSON with an access_token":                                                answer(200, "SECRET"),
		"its token is longer than 32 KiB, or not fit for a header":                                   answer(200, `{"access_token": "a\nb"}`),
		"the connection closed before the end of the answer": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			panic(http.ErrAbortHandler)
		},
	} {
		got := testCaller(t, nil).Post(t.Context(), callWithToken(t, consumer.URL, clientOf(serve(t, handler).URL+"?key=abc")))
		assert.Equal(t, "OAuth token server: "+want, got.Detail)
		assert.True(t, got.Down() && FailedOnTheWay(got.Detail), want)
		assert.Equal(t, strings.Contains(want, "503"), got.RetryAfter == 7*time.Second, want)
	}

	call := callWithToken(t, consumer.URL, clientOf(testrig.NewConsumer(t).Answer(testrig.Hang).URL))
	call.Deadline = time.Now().Add(200 * time.Millisecond)
	assert.Equal(t, Answer{Failure: model.ReasonTimeout, Detail: "OAuth token server: no whole answer within 10s"}, testCaller(t, nil).Post(t.Context(), call))
	assert.Zero(t, consumer.Count())
}

func TestTheTokenServerPassesTheGuard(t *testing.T) {
	server := testrig.NewConsumer(t)
	got := testCaller(t, nil, netip.MustParsePrefix("127.0.0.0/8")).Post(t.Context(), callWithToken(t, server.URL, clientOf(server.URL)))
	assert.Equal(t, Answer{Failure: model.ReasonDenied, Detail: "OAuth token server: refused to call 127.0.0.1: jmsg never calls 127.0.0.0/8"}, got)
	assert.Zero(t, server.Count())
}

func TestATokenIsRenewedEarlyAndOutlastsAShortOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fetches atomic.Int32
		var down atomic.Bool
		source := &tokenSource{fetch: func() (*token, error) {
			n := fetches.Add(1)
			time.Sleep(time.Second)
			if down.Load() {
				return nil, errors.New("down")
			}
			return newToken(strconv.Itoa(int(n)), time.Now(), time.Hour), nil
		}}
		after := func(wait time.Duration) string {
			time.Sleep(wait)
			asked := time.Now()
			got, err := source.get(t.Context(), nil)
			synctest.Wait()
			if err != nil {
				return err.Error()
			}
			return fmt.Sprint(got.value, " in ", time.Since(asked))
		}
		assert.Equal(t, "1 in 1s", after(0))
		assert.Equal(t, "1 in 0s", after(54*time.Minute))
		assert.EqualValues(t, 1, fetches.Load())
		assert.Equal(t, "1 in 0s", after(time.Minute), "the renewal holds nobody up")
		assert.Equal(t, "2 in 0s", after(2*time.Second))

		down.Store(true)
		assert.Equal(t, "2 in 0s", after(56*time.Minute))
		assert.Equal(t, "2 in 0s", after(1500*time.Millisecond))
		assert.EqualValues(t, 3, fetches.Load(), "a failed renewal is followed by a pause")
		assert.Equal(t, "down", after(3*time.Minute+40*time.Second), "the last seconds go unused")
		down.Store(false)
		assert.Equal(t, "5 in 1s", after(0))
	})
}
