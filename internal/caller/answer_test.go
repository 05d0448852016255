package caller

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/model"
)

func TestHowAnswersAreJudged(t *testing.T) { eachWay(t, howAnswersAreJudged) }

func howAnswersAreJudged(t *testing.T, way way) {
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		failure model.Reason
	}{
		"a redirect is not followed": {func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/moved" {
				http.Redirect(w, r, "/moved", http.StatusFound)
			}
		}, model.ReasonBadStatus},
		"early hints are skipped": {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusEarlyHints) }, ""},
		"an endless body is cut": {func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 4096))
			}
		}, ""},
		"huge headers are refused": {func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("A", strings.Repeat("x", 70_000)) }, model.ReasonNoConnection},
		"a hang-up is a failure":   {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, model.ReasonNoConnection},
	} {
		assert.Equal(t, c.failure, way.post(t, c.handler).Failure, name)
	}
}

func TestTheStatusStandsIfTheBodyNeverEnds(t *testing.T) {
	eachWay(t, theStatusStandsIfTheBodyNeverEnds)
}

func theStatusStandsIfTheBodyNeverEnds(t *testing.T, way way) {
	var waiting sync.WaitGroup
	for status, want := range map[int]Answer{
		200: {Status: 200, Body: []byte("so far")},
		500: {Status: 500, Body: []byte("so far"), Failure: model.ReasonBadStatus, Detail: "answered 500 Internal Server Error"},
	} {
		caller, call := way.to(t, stall(status, "so far"))
		waiting.Go(func() {
			assert.Equal(t, want, caller.Post(t.Context(), call))
			assert.True(t, time.Now().Before(call.Deadline), "it does not wait for the timeout")
		})
	}
	waiting.Wait()
}

func TestARedirectShowsWhereItPoints(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.URL.Query().Get("to"))
		w.WriteHeader(http.StatusPermanentRedirect)
	})
	for location, want := range map[string]string{
		"https://example.com/new":       ", pointing to https://example.com/new",
		"/new":                          ", pointing to " + server.URL + "/new",
		"https://example.com/?a%C2%9Bb": ", pointing to https://example.com/?a b",
		"":                              "",
	} {
		got := post(t, model.ConsumerRow{URL: strings.Replace(server.URL, "//", "//me:pw@", 1) + "/old?to=" + location})
		assert.Equal(t, "answered 308 Permanent Redirect"+want, got.Detail)
	}
}

func TestRetryAfterIsSecondsOrADateUpToAnHour(t *testing.T) {
	now := time.Now().UTC().Truncate(time.Second)
	for value, want := range map[string]time.Duration{
		"3": 3 * time.Second, "1e300": time.Hour, "Inf": time.Hour, "NaN": 0, "-1": 0, "soon": 0, "": 0,
		now.Add(time.Minute).Format(http.TimeFormat): time.Minute, now.Add(-time.Minute).Format(http.TimeFormat): 0,
	} {
		assert.Equal(t, want, retryAfter(http.Header{"Retry-After": {value}}, now), value)
	}
}

func TestRetryAfterIsReadOnTheConsumersClock(t *testing.T) {
	for _, off := range []time.Duration{-2 * time.Minute, 2 * time.Minute} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			theirs := time.Now().Add(off).UTC()
			w.Header().Set("Date", theirs.Format(http.TimeFormat))
			w.Header().Set("Retry-After", theirs.Add(4*time.Second).Format(http.TimeFormat))
			w.WriteHeader(http.StatusTooManyRequests)
		})
		assert.Equal(t, 4*time.Second, post(t, model.ConsumerRow{URL: server.URL}).RetryAfter)
	}
}

func TestRetryAfterCountsThoughTheBodyIsCut(t *testing.T) {
	eachWay(t, func(t *testing.T, way way) {
		got := way.post(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "4")
			w.Header().Set("Content-Length", "100")
			w.WriteHeader(http.StatusTooManyRequests)
			_, _ = io.WriteString(w, "slow d")
		})
		assert.Equal(t, 4*time.Second, got.RetryAfter)
		assert.Equal(t, model.ReasonBadStatus, got.Failure)
	})
}
