package caller

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client/receiver"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

const batchSecret = "whsec_bmV3bmV3bmV3bmV3bmV3bmV3bmV3bmV3"

// batchTo is callTo with a message for each body.
func batchTo(t *testing.T, row model.ConsumerRow, bodies ...string) Call {
	call := callTo(t, row)
	for _, body := range bodies {
		m := *call.Message
		m.ID, m.Body = model.NewID(), []byte(body)
		call.Batch = append(call.Batch, Part{Message: &m, Attempt: 3, Replay: 2})
	}
	call.Message = nil
	return call
}

func TestABatchHasTheDocumentedFormAndIsSigned(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	call := batchTo(t, model.ConsumerRow{URL: consumer.URL, Secret: batchSecret, Headers: `{"x-api-key": "k"}`}, `{"id": 42}`, "text")
	require.Empty(t, testCaller(t, nil).Post(t.Context(), call).Failure)
	got := consumer.Requests()[0]

	common := fmt.Sprintf(`"name": "Order.Créé", "sentAt": %q, "attempt": 3, "replay": 2, "orderKey": "42", "meta": {"tenant": "a"}, "contentType": "application/json"`,
		call.Batch[0].Message.SentAt.Format(time.RFC3339Nano))
	assert.JSONEq(t, fmt.Sprintf(`{"messages": [{"id": "%s", %s, "body": {"id": 42}}, {"id": "%s", %[2]s, "bodyBase64": "dGV4dA=="}]}`,
		call.Batch[0].Message.ID, common, call.Batch[1].Message.ID), string(got.Body))
	assert.Equal(t, []string{"application/json", "2", "k", ""},
		[]string{got.Header.Get("Content-Type"), got.Header.Get("Jmsg-Batch"), got.Header.Get("X-Api-Key"), got.ID()})
	verifier, err := webhooks.NewWebhook(batchSecret)
	require.NoError(t, err)
	assert.NoError(t, verifier.Verify(got.Body, got.Header))
}

func TestTheCloudEventsLibraryReadsABatch(t *testing.T) {
	consumer := testrig.NewConsumer(t)
	call := batchTo(t, model.ConsumerRow{URL: consumer.URL, Format: "cloudevents"}, `{"id":42}`, `"quoted"`, "\xff\x00", "")
	call.Batch[1].Message.ContentType = "text/plain"
	require.Empty(t, testCaller(t, nil).Post(t.Context(), call).Failure)
	got := consumer.Requests()[0]

	events, err := cehttp.NewEventsFromHTTPRequest(&http.Request{Header: got.Header, Body: io.NopCloser(bytes.NewReader(got.Body))})
	require.NoError(t, err)
	require.Len(t, events, 4)
	for i, event := range events {
		m := call.Batch[i].Message
		assert.NoError(t, event.Validate())
		assert.Equal(t, []string{m.ID.String(), m.Name, m.ContentType, string(m.Body)}, []string{event.ID(), event.Type(), event.DataContentType(), string(event.Data())})
		assert.Equal(t, "42", event.Extensions()["partitionkey"])
	}
}

func TestTheReceiverGetsEveryBodyAndFieldOfABatch(t *testing.T) {
	deep := strings.Repeat("[", 9999) + strings.Repeat("]", 9999)
	bodies := []string{`{"a": "<\u00e9>"}`, "", "null", `"text"`, "\xff\xfe", "\"\xff\"", "\uFEFF{}", `{"a":1}]}`, deep, `["` + strings.Repeat(`\"[`, 100) + `"]`}
	for _, format := range []string{"raw", "cloudevents"} {
		var got []receiver.Delivery
		handler, err := receiver.NewBatch(receiver.Options{Secret: batchSecret}, func(_ context.Context, batch []receiver.Delivery) error {
			got = batch
			return nil
		})
		require.NoError(t, err)
		call := batchTo(t, model.ConsumerRow{URL: serve(t, handler.ServeHTTP).URL, Secret: batchSecret, Format: format}, bodies...)
		m := call.Batch[0].Message
		m.ContentEncoding, m.TraceParent, m.TraceState, m.OrderKey = "identity", "parent", "state", `"\é`
		require.Empty(t, testCaller(t, nil).Post(t.Context(), call).Detail)
		require.Len(t, got, len(bodies))
		for i, d := range got {
			assert.Equal(t, bodies[i], string(d.Body))
		}
		assert.Equal(t, receiver.Delivery{
			ID: m.ID.String(), Name: m.Name, Body: m.Body, Attempt: 3, Replay: 2, SentAt: m.SentAt, ContentType: m.ContentType, ContentEncoding: "identity",
			OrderKey: m.OrderKey, Meta: m.Meta, TraceParent: "parent", TraceState: "state", Header: got[0].Header,
		}, got[0])
	}
}

func TestTheReceiverCanFailTheLargestBatchMessageByMessage(t *testing.T) {
	handler, err := receiver.NewBatch(receiver.Options{}, func(_ context.Context, batch []receiver.Delivery) error {
		failed := receiver.Failed{batch[0].ID: nil, batch[1].ID: receiver.GiveUp(errors.New("no such order"))}
		for _, d := range batch[2:] {
			failed[d.ID] = errors.New(strings.Repeat("\x01", 2000))
		}
		return failed
	})
	require.NoError(t, err)
	for size, kept := range map[int]string{3: "no such order", model.MaxBatchSize: ""} {
		call := batchTo(t, model.ConsumerRow{URL: serve(t, handler.ServeHTTP).URL}, make([]string, size)...)
		a := testCaller(t, nil).Post(t.Context(), call)
		require.Len(t, a.Failed, size-1, a.Detail)
		assert.Empty(t, a.For(call.Batch[0].Message.ID).Failure)
		givenUp := a.For(call.Batch[1].Message.ID)
		assert.Equal(t, []int{422, 500}, []int{givenUp.Status, a.For(call.Batch[2].Message.ID).Status})
		assert.Equal(t, kept, string(givenUp.Body))
	}
}

func TestWhatAnAnswerToABatchTakes(t *testing.T) {
	long := strings.Repeat("x", maxAnswerBytes)
	// $A and $B stand for the two IDs, and $UPPER for the first in capitals.
	for _, c := range []struct {
		status                   int
		body, successWhen, taken string
	}{
		{204, "", "", "AB"},
		{200, "nothing failed", "", "AB"},
		{200, "{ok}", "", "AB"},
		{200, `{"ok": true}`, "", "AB"},
		{200, `{"failed": []}`, "", "AB"},
		{200, `{"failed": null}`, "", "AB"},
		{200, `{"failed": 0}`, "", "AB"},
		{200, "<html>" + long, "", "AB"},
		{200, `{"failed": ["$A"]}`, "", "B"},
		{207, "\uFEFF\r\n" + `{"Failed": [" $UPPER ", "$A"]}`, "", "B"},
		{200, `{"failed": ["$A", {"id": "$B", "error": "full"}]}`, "", ""},
		{200, `{"ok": true, "failed": ["$B"]}`, "body.ok", "A"},
		{200, `{"ok": false, "failed": ["$B"]}`, "body.ok", ""},
		{500, `{"failed": ["$A"]}`, "", ""},
		{409, "", "status < 300 || status == 409", ""},
		// None of these says clearly what was taken.
		{200, `{"failed": 1}`, "", ""},
		{200, `{"failed": "$A"}`, "", ""},
		{200, `{"failed": [0]}`, "", ""},
		{200, `{"failed": [null]}`, "", ""},
		{200, `{"failed": ["order-7"]}`, "", ""},
		{200, `{"failed": ["` + model.NewID().String() + `"]}`, "", ""},
		{200, `{"failed": [{"id": "$A", "status": 7}]}`, "", ""},
		{200, `{'failed': ['$A']}`, "", ""},
		{200, `{"failed": ["$A"`, "", ""},
		{200, `{"log": "` + long + `", "failed": ["$A"]}`, "", ""},
	} {
		consumer := testrig.NewConsumer(t)
		call := batchTo(t, model.ConsumerRow{URL: consumer.URL, SuccessWhen: c.successWhen}, "1", "2")
		first, second := call.Batch[0].Message.ID, call.Batch[1].Message.ID
		ids := strings.NewReplacer("$A", first.String(), "$B", second.String(), "$UPPER", strings.ToUpper(first.String()))
		consumer.Answer(testrig.Status(c.status, ids.Replace(c.body)))
		a, taken := testCaller(t, nil).Post(t.Context(), call), ""
		for i, id := range []model.ID{first, second} {
			if own := a.For(id); own.Failure == "" {
				taken += "AB"[i : i+1]
			} else {
				assert.NotEmpty(t, own.Detail)
			}
		}
		assert.Equal(t, c.taken, taken, "%.80s", c.body)
	}
}

func TestAnAnswerThatBreaksOffTakesNothingOfABatch(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "100") })
	assert.Equal(t, model.ReasonNoConnection, testCaller(t, nil).Post(t.Context(), batchTo(t, model.ConsumerRow{URL: server.URL}, "1")).Failure)
}

func FuzzFailedList(f *testing.F) {
	id := model.KeyedID("order", "1")
	for _, seed := range []string{`{"failed": ["$"]}`, `{"failed": [{"id": "$", "status": 422, "error": "x"}]}`, `{"failed": 3}`, `{"failed`, "ok"} {
		f.Add([]byte(strings.ReplaceAll(seed, "$", id.String())))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		failures, err := parseFailed(body, 200, []Part{{Message: &model.Message{ID: id}}})
		for listed, a := range failures {
			require.Equal(t, id, listed)
			require.NotEmpty(t, a.Failure)
		}
		var plain struct{ Failed []json.RawMessage }
		if json.Unmarshal(body, &plain) == nil && len(plain.Failed) > 0 && bytes.Count(bytes.ToLower(body), []byte("failed")) == 1 {
			require.True(t, err != nil || len(failures) > 0, "a list was taken for none")
		}
	})
}

func FuzzBatchBody(f *testing.F) {
	f.Add([]byte(`{"a": [1]}`), "plain")
	f.Add([]byte("\xff"), strings.Repeat("\"\\\u2028", 50))
	f.Fuzz(func(t *testing.T, body []byte, text string) {
		m := &model.Message{Name: "order", Body: body, OrderKey: text, ContentType: text, Meta: map[string]string{"a": text, "b": ""}}
		if m.Prepare(time.Now(), len(body)) != nil {
			return
		}
		for _, cloudEvents := range []bool{false, true} {
			_, encoded := Call{Consumer: &model.Consumer{CloudEvents: cloudEvents}, Batch: []Part{{Message: m, Attempt: 1 << 30, Replay: 1 << 30}}}.content()
			require.True(t, json.Valid(encoded), "%s", encoded)
			require.LessOrEqual(t, len(encoded), BytesInBatch(m))
		}
	})
}
