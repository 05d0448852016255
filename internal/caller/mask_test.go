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
