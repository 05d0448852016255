package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/jmsg-relay/jmsg/internal/access"
)

var (
	tokenRefusalsDesc = prometheus.NewDesc("jmsg_token_refusals_total", "Requests that were refused for their token.", []string{"reason"}, nil)
	tokenExpiryDesc   = prometheus.NewDesc("jmsg_token_next_expiry_timestamp_seconds", "When the next token expires, if any will.", nil, nil)
)

// WatchTokens adds the series of a node that asks for tokens.
func (m *Metrics) WatchTokens(keyring *access.Keyring) { m.keyring.Store(keyring) }

func (m *Metrics) collectTokens(to scrape) {
	keyring := m.keyring.Load()
	if keyring == nil {
		return
	}
	to = to.keepingZeros(true)
	to.counter(tokenRefusalsDesc, &keyring.Refusals.Wrong, "wrong")
	to.counter(tokenRefusalsDesc, &keyring.Refusals.Expired, "expired")
	to.counter(tokenRefusalsDesc, &keyring.Refusals.RateLimited, "rate_limited")
	if next := keyring.NextExpiry(); !next.IsZero() {
		gauge(to, tokenExpiryDesc, next.Unix())
	}
}
