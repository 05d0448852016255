package caller

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestATokenThatTheConsumerQuotesIsMasked(t *testing.T) {
	value := strings.Repeat("0123456789abcdefghij/+", 100) // longer than a detail
	oauth := clientOf(serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token": %q}`, value)
	}).URL)
	caller, consumer := testCaller(t, nil), testrig.NewConsumer(t)

	consumer.Answer(testrig.Status(401, "bad: "+value+", "+strings.ReplaceAll(value, "/", `\/`)+", "+value[:30]+"..."))
	assert.Equal(t, "bad: xxxxx, xxxxx, xxxxx...", string(caller.Post(t.Context(), callWithToken(t, consumer.URL, oauth)).Body))

	consumer.Answer(func(w http.ResponseWriter, _ testrig.Request) {
		w.Header().Set("Location", "/login?token="+url.QueryEscape(value))
		w.WriteHeader(http.StatusFound)
	})
	assert.Contains(t, caller.Post(t.Context(), callWithToken(t, consumer.URL, oauth)).Detail, "/login?token=xxxxx")

	cell, err := json.Marshal(oauth)
	require.NoError(t, err)
	call := batchTo(t, model.ConsumerRow{URL: consumer.URL, OAuth: string(cell)}, "1")
	id := call.Batch[0].Message.ID
	consumer.Answer(testrig.Status(200, fmt.Sprintf(`{"failed": [{"id": %q, "error": "bad: %s"}]}`, id, value)))
	assert.Equal(t, "bad: xxxxx", string(caller.Post(t.Context(), call).For(id).Body))
}

func TestAHeaderOrPasswordThatTheConsumerQuotesIsMasked(t *testing.T) {
	consumer := testrig.NewConsumer(t).Answer(func(w http.ResponseWriter, r testrig.Request) {
		w.WriteHeader(http.StatusForbidden)
		key := strings.TrimPrefix(r.Header.Get("X-Key"), "Token ")
		_ = json.NewEncoder(w).Encode([]string{key, r.Header.Get("Authorization"), "p<ss word", r.Header.Get("Accept"), r.Header.Get("X-Version")})
	})
	call := callTo(t, model.ConsumerRow{
		URL:     strings.Replace(consumer.URL, "://", "://me:p%3Css%20word@", 1),
		Headers: `{"X-Key": "Token 0123456789", "Accept": "application/json", "X-Version": "2"}`,
	})
	assert.JSONEq(t, `["xxxxx", "Basic xxxxx", "xxxxx", "application/json", "2"]`, string(testCaller(t, nil).Post(t.Context(), call).Body))
}

func TestNoPartOfAURLThatIsASecretIsQuoted(t *testing.T) {
	const value = "https://hooks.example.com:8443/T1/B2/0123456789?sig=a%2Fb"
	answer := failed(model.ReasonNoConnection, "lookup hooks.example.com on dns: no such host")
	answer.Body = []byte("Cannot POST /T1/B2/0123456789?sig=a%2Fb, key 0123456789")
	answer = answer.without(&model.Consumer{SecretValues: []string{value}}, nil)
	assert.Equal(t, "lookup xxxxx on dns: no such host", answer.Detail)
	assert.Equal(t, "Cannot POST xxxxx?xxxxx, key xxxxx", string(answer.Body))

	filler := strings.Repeat("-", model.MaxKeptResponseBytes-6)
	cut := failed(model.ReasonRejected, filler+"0123456789").without(&model.Consumer{SecretValues: []string{value}}, nil)
	assert.Equal(t, filler+"xxxxx", cut.Detail)
}
