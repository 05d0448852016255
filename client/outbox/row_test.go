package outbox

import (
	"database/sql"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func micros(n int64) sql.NullInt64 { return sql.NullInt64{Int64: n, Valid: true} }

func TestTheDerivedKeyNeverChanges(t *testing.T) {
	c := cells{id: 7, name: []byte("a"), body: []byte("abc"), createdAt: micros(1700000000000001)}
	m, err := c.toMessage()
	require.NoError(t, err)
	require.Equal(t, "outbox-7-1700000000000001-ba7816bf8f01cfea", m.IdempotencyKey)
}

func TestABadCellIsNamed(t *testing.T) {
	for want, c := range map[string]cells{
		"headers, which":        {headers: []byte("{")},
		"created_at is NULL":    {},
		"meta must be":          {meta: []byte("[]")},
		`"a" in meta`:           {meta: []byte(`{"a": {}}`)},
		"delay_seconds must be": {delaySeconds: sql.NullFloat64{Float64: -1}},
		"cannot both":           {delaySeconds: sql.NullFloat64{Float64: 1}, deliverAt: micros(1)},
		"order key is not UTF":  {orderKey: []byte{0xff}},
	} {
		c.name = []byte("a")
		_, err := c.toMessage()
		require.ErrorContains(t, err, want)
	}
}

func FuzzRow(f *testing.F) {
	f.Add("a", "k", "", "{}", "", `{"a": 1, "b": "x", "c": null}`, int64(0), 1.5)
	f.Add(" A", "", `{"idempotencyKey": "k", "meta": {"a": "b"}}`, "", "key", "\uFEFF{}", int64(1), 0.0)
	f.Fuzz(func(t *testing.T, name, orderKey, encoded, body, key, meta string, deliverAt int64, delay float64) {
		c := cells{
			id: 1, name: []byte(name), orderKey: []byte(orderKey), headers: []byte(encoded), body: []byte(body), idempotencyKey: []byte(key),
			meta: []byte(meta), deliverAt: micros(deliverAt), delaySeconds: sql.NullFloat64{Float64: delay}, createdAt: micros(1700000000000000),
		}
		m, err := c.toMessage()
		require.Equal(t, model.Trim(orderKey), m.OrderKey, "a bad row must hold its key too")
		if err != nil {
			require.False(t, isOutage(err), "a bad row must not stop the others")
			return
		}
		require.Equal(t, body, string(m.Body))
		require.NotEmpty(t, model.Trim(m.IdempotencyKey))
		require.False(t, m.DeliverAt.After(time.Now().Add(model.MaxDelay)))
		again, err := c.toMessage()
		require.NoError(t, err)
		require.Equal(t, m, again)
	})
}
