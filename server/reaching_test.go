package server_test

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/peers"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func accept(http.ResponseWriter, *http.Request) {}

func TestConsumersAreReachedThroughAProxyByEveryProtocol(t *testing.T) {
	t.Parallel()
	settings, authority := nodetest.Embedded(t), peers.NewAuthority(t)
	settings.ConsumerCA, settings.ConsumerProxy = filepath.Join(t.TempDir(), "ca.pem"), peers.NewProxy(t, nil)
	authority.WriteRoot(t, settings.ConsumerCA)
	n := nodetest.Start(t, settings)
	for _, consumer := range []peers.Consumer{{}, {HTTP2: true}, {Authority: authority}, {Authority: authority, HTTP2: true}} {
		n.Subscribe("a", peers.Hidden(consumer.Start(t, accept)))
	}
	assert.Len(t, n.Await(n.Send("a", "").ID, model.StateDelivered).Deliveries, 4)
	assert.NotContains(t, n.Log(), "pr0xy")
}

func TestAClientCertificateIsShownAndRenewed(t *testing.T) {
	t.Parallel()
	settings, authority, dir := nodetest.Embedded(t), peers.NewAuthority(t), t.TempDir()
	settings.ConsumerCA, settings.ConsumerCert, settings.ConsumerKey = filepath.Join(dir, "ca.pem"), filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	authority.WriteRoot(t, settings.ConsumerCA)
	authority.WritePair(t, "old", settings.ConsumerCert, settings.ConsumerKey)
	var shown atomic.Value
	n := nodetest.Start(t, settings)
	n.Subscribe("a", peers.Consumer{Authority: authority, ClientAuth: tls.RequireAndVerifyClientCert}.Start(t, func(w http.ResponseWriter, r *http.Request) {
		shown.Store(r.TLS.PeerCertificates[0].Subject.CommonName)
		w.Header().Set("Connection", "close")
	}))
	shownNow := func() any {
		n.Await(n.Send("a", "").ID, model.StateDelivered)
		return shown.Load()
	}
	assert.Equal(t, "old", shownNow())
	authority.WritePair(t, "new", settings.ConsumerCert, settings.ConsumerKey)
	testrig.WaitFor(t, "the new certificate", func() bool { return shownNow() == "new" })
}

func subscribeWithToken(t *testing.T, n nodetest.Node, tokens *peers.OAuthServer) {
	client, err := json.Marshal(tokens.Client)
	require.NoError(t, err)
	n.Call("PUT /v1/config/messages/a", `{"maxRetryCount": 1, "delayTime": 1}`).Is(201)
	url := peers.Consumer{}.Start(t, tokens.Protect(accept))
	n.Call("POST /v1/config/consumers", fmt.Sprintf(`{"messageName": "a", "url": %q, "breakAfter": 1, "oauth": %s}`, url, client)).Is(201)
}

func TestTokensOfTwoSecondsFailNoAttempt(t *testing.T) {
	t.Parallel()
	n, tokens := nodetest.Start(t, nodetest.Embedded(t)), peers.NewOAuthServer(t, 2*time.Second)
	subscribeWithToken(t, n, tokens)
	start := time.Now()
	testrig.WaitFor(t, "the first token to be over", func() bool {
		last := time.Since(start) > 3*time.Second
		assert.Len(t, n.Await(n.Send("a", "").ID, model.StateDelivered).Deliveries[0].Attempts, 1)
		return last
	})
	assert.Greater(t, int(tokens.Issued.Load()), 1)
	assert.LessOrEqual(t, int(tokens.Issued.Load()), 2+int(time.Since(start)/time.Second), "tokens are shared")
}

func TestMessagesWaitForATokenServerAndItsSecretIsNeverShown(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n, tokens := nodetest.Start(t, settings), peers.NewOAuthServer(t, time.Hour)
		tokens.Down.Store(true)
		subscribeWithToken(t, n, tokens)
		id := n.Send("a", "").ID
		n.AwaitStatus("the breaker to open", func(s model.Status) bool {
			return len(s.Consumers) == 1 && strings.Contains(s.Consumers[0].Diagnosis, "unreachable (OAuth token server: answered 503") &&
				strings.Contains(s.Consumers[0].Diagnosis, "probe")
		})

		// What is read back is written again, with one change.
		read := n.Call("GET /v1/config", "").Is(200).Body
		assert.Contains(t, read, `"clientSecret":"xxxxx"`)
		shown := read + n.Call("POST /v1/config/apply", strings.Replace(read, `"clientId"`, `"scopes":["a","b"],"clientId"`, 1)).Is(200).Body
		assert.Contains(t, shown, `"scopes":"a b"`)
		tokens.Down.Store(false)
		n.Await(id, model.StateDelivered)

		for _, path := range []string{"/v1/audit", "/v1/status", "/v1/config/consumers", "/v1/messages/" + id.String()} {
			shown += n.Call("GET "+path, "").Is(200).Body
		}
		assert.NotContains(t, shown+n.Log(), "s3cr")
	})
}
