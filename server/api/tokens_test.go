package api_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestATokenHasARateLimitALastUseAndAnEnd(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		settings.AdminToken = adminToken
		n := nodetest.Start(t, settings)
		n.Subscribe("order", testrig.NewConsumer(t).URL)
		for request, field := range map[string]string{
			`"role": "sender", "expiresAt": "2020-01-01T00:00:00Z"`: "expiresAt", `"role": "sender", "expiresAt": "tomorrow"`: "expiresAt",
			`"role": "sender", "expiresAt": ""`: "expiresAt", `"role": "sender", "rateLimit": 0`: "rateLimit", `"role": "reader", "rateLimit": 5`: "rateLimit",
		} {
			assert.Equal(t, field, n.Call("POST /v1/tokens", `{"name": "a", `+request+`}`).Fails(400, model.CodeInvalid).Field, request)
		}
		end := time.Now().Add(24 * time.Hour).UTC().Truncate(time.Second)
		loop := newToken(n, fmt.Sprintf(`{"name": "loop", "role": "sender", "rateLimit": 0.001, "expiresAt": %q}`, end.Format(time.RFC3339)))
		other := newToken(n, `{"name": "other", "role": "sender", "rateLimit": 0.001}`)
		newToken(n, `{"name": "unused", "role": "reader"}`)

		n.As(loop.Token).Call("POST /v1/send", `{"messages": [{"name": "order"}, {"name": "order"}, {"name": "order"}]}`).Is(200)
		for _, call := range []string{"POST /v1/send/order", "POST /v1/send", "POST /v1/tasks"} {
			refusal := n.As(loop.Token).Call(call, "{}")
			refusal.Fails(429, model.CodeRateLimited)
			wait, err := strconv.Atoi(refusal.Header.Get("Retry-After"))
			require.NoError(t, err)
			assert.InDelta(t, 3000, wait, 900, "each message of the batch counts")
		}
		n.As(other.Token).Send("order", "{}")
		login := logIn(t, n, loop.Token)
		n.As("").Call("POST /v1/send/order", "{}", login).Is(429)
		scrape := n.Call("GET /metrics", "").Body
		assert.Contains(t, scrape, `jmsg_token_refusals_total{reason="rate_limited"} 4`)
		assert.Contains(t, scrape, fmt.Sprint("jmsg_token_next_expiry_timestamp_seconds ", float64(end.Unix())))

		require.NoError(t, n.Stop())
		db := nodetest.OpenDatabase(t, settings)
		var role string
		require.NoError(t, db.QueryRowContext(t.Context(), "SELECT role FROM jmsg_tokens WHERE id = ?", loop.ID).Scan(&role))
		assert.NotEqual(t, "sender", role, "an older node would take the token for ever")
		_, err := db.ExecContext(t.Context(), "UPDATE jmsg_tokens SET expires_at = 1000000 WHERE id = ?", loop.ID)
		require.NoError(t, err)
		n = nodetest.Start(t, settings)
		assert.Equal(t, `the token "loop" expired at 1970-01-01T00:00:01Z`, n.As(loop.Token).Call("GET /v1/whoami", "").Fails(401, model.CodeUnauthorized).Detail)
		n.As("").Call("GET /v1/whoami", "", login).Is(401)
		listed := nodetest.Get[model.Page[model.Token]](n, "/v1/tokens").Items
		assert.Zero(t, listed[0].LastUsedAt)
		assert.WithinDuration(t, time.Now(), listed[1].LastUsedAt, time.Hour)
		assert.Equal(t, model.RoleSender, listed[2].Role)
	})
}
