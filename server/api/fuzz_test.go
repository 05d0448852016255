package api

import (
	"bytes"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func requireClientsFault(t *testing.T, err error) {
	require.Contains(t, []model.Code{model.CodeInvalid, model.CodeTooLarge}, model.CodeOf(err), "%v", err)
}

// The streaming decoder accepts only what the standard one reads the same way.
func FuzzBatch(f *testing.F) {
	f.Add([]byte(`{"messages": [{"name": "a", "body": [1, {}], "meta": {"a": "b"}}, {"bodyBase64": "AA=="}]}`))
	f.Add([]byte(`{"messages": [null], "messages": []}`))
	f.Add([]byte(`{"messages": [{} {}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		batch, err := decodeBatch(body)
		if err != nil {
			requireClientsFault(t, err)
			return
		}
		var whole model.BatchRequest
		require.NoError(t, json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &whole))
		require.Equal(t, whole.Messages, append([]model.BatchMessage{}, batch...))
	})
}

func FuzzSendHeaders(f *testing.F) {
	f.Add("Jmsg-Deliver-At", "0000-01-01T00:00:00+02:00")
	f.Add("Jmsg-Delay", "1.5")
	f.Add("Jmsg-Delay", "1e300")
	f.Add("Jmsg-Deliver-At", "2030-01-01 10:00:00+02:00")
	f.Add("Jmsg-Meta-", "\x00")
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, name, value string) {
		m := &model.Message{Name: "a"}
		err := readSendHeaders(http.Header{name: {value}}, now, m)
		if err == nil {
			err = m.Prepare(now, 1)
		}
		if err != nil {
			requireClientsFault(t, err)
			return
		}
		require.False(t, m.DeliverAt.After(now.Add(model.MaxDelay)))
		_, err = json.Marshal(m.DeliverAt)
		require.NoError(t, err, "the history stores it as JSON")
	})
}

func FuzzListQuery(f *testing.F) {
	f.Add("limit=5&cursor=9&since=2030-01-01T00:00:00+02:00")
	f.Add("limit=%zz;&&=")
	f.Fuzz(func(t *testing.T, raw string) {
		query, err := parseList(raw, 50, "since", "until")
		if err == nil {
			require.True(t, query.limit >= 1 && query.limit <= model.MaxPageSize)
			_, _, err = query.span()
		}
		if err != nil {
			requireClientsFault(t, err)
		}
	})
}
