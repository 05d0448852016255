package testrig_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

func post(url, body string) <-chan error {
	done := make(chan error, 1)
	go func() {
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		resp, err := client.Post(url, "text/plain", strings.NewReader(body))
		if err == nil {
			err = resp.Body.Close()
		}
		done <- err
	}()
	return done
}

func TestProxyRefusesUntilHealed(t *testing.T) {
	t.Parallel()
	proxy, url := testrig.ProxyURL(t, testrig.NewConsumer(t).URL)
	proxy.Refuse()
	require.ErrorContains(t, <-post(url, ""), "refused")
	require.NoError(t, proxy.Heal())
	require.NoError(t, <-post(url, ""))
}

func TestProxyCutsOpenRequests(t *testing.T) {
	t.Parallel()
	consumer := testrig.NewConsumer(t).Answer(testrig.Hang)
	proxy, url := testrig.ProxyURL(t, consumer.URL)
	done := post(url, "")
	consumer.Wait(t, 1)
	proxy.Cut()
	require.Error(t, <-done)
	require.Zero(t, proxy.Open())
}

func TestProxyHoldsDataWhileStalled(t *testing.T) {
	t.Parallel()
	consumer := testrig.NewConsumer(t)
	proxy, url := testrig.ProxyURL(t, consumer.URL)
	proxy.Stall()
	done := post(url, "")
	require.Never(t, func() bool { return consumer.Count() > 0 }, 200*time.Millisecond, 20*time.Millisecond)
	require.NoError(t, proxy.Heal())
	require.NoError(t, <-done)
}

func TestProxyLosesOneAnswer(t *testing.T) {
	t.Parallel()
	consumer := testrig.NewConsumer(t)
	proxy, url := testrig.ProxyURL(t, consumer.URL)
	lost := proxy.LoseAnswerTo("COMMIT")
	require.NoError(t, <-post(url, "BEGIN"))
	require.Error(t, <-post(url, "COMMIT"))
	<-lost
	require.Equal(t, 2, consumer.Count(), "the request itself arrives")
	require.NoError(t, <-post(url, "COMMIT"))
}
