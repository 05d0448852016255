package api_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/binding"
	"github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	"github.com/cloudevents/sdk-go/v2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client/receiver"
	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// sampleEvents are a full one, one with other data than JSON, and the least that an event can be.
func sampleEvents(t *testing.T, mode string) []event.Event {
	events := make([]event.Event, 3)
	for i := range events {
		events[i] = event.New()
		events[i].SetID(fmt.Sprint(mode, i))
		events[i].SetSource("https://shop.example/tills?n=1")
		events[i].SetType("Order.Paid")
	}
	full := &events[0]
	full.SetSubject("order 42")
	full.SetTime(time.Date(2020, 2, 3, 4, 5, 6, 789, time.UTC))
	full.SetDataSchema("https://shop.example/order.json")
	full.SetExtension("partitionkey", 7)
	full.SetExtension("urgent", true)
	full.SetExtension("region", "007")
	require.NoError(t, full.SetData(event.ApplicationJSON, map[string]int{"order": 42}))
	require.NoError(t, events[1].SetData("image/png", []byte{0, 255}))
	if mode == "binary" {
		// The SDK does not decode headers, so only one that it wrote itself can come back with these.
		events[1].SetSubject(`größe "100%"`)
		events[1].SetSource("/a%20b")
	}
	return events
}

// comparableForm leaves out jmsg's extensions. Headers have no types, so without typed every extension is its text.
func comparableForm(t *testing.T, e event.Event, typed bool) string {
	require.NoError(t, e.Validate())
	e = e.Clone()
	for name, value := range e.Extensions() {
		text, err := types.Format(value)
		require.NoError(t, err)
		if strings.HasPrefix(name, "jmsg") {
			e.SetExtension(name, nil)
		} else if !typed {
			e.SetExtension(name, text)
		}
	}
	return fmt.Sprintf("%s%#v %q", e.Context, e.Extensions(), e.Data())
}

func asRequest(r testrig.Request) *http.Request {
	return &http.Request{Method: http.MethodPost, Header: r.Header, Body: io.NopCloser(bytes.NewReader(r.Body))}
}

func TestTheCloudEventsSDKSendsInEachModeAndReadsEqualEvents(t *testing.T) {
	nodetest.Each(t, func(t *testing.T, settings conf.Settings) {
		n, single, batches := nodetest.Start(t, settings), testrig.NewConsumer(t), testrig.NewConsumer(t)
		n.Call("POST /v1/config/apply", fmt.Sprintf(`{"messages": [{"messageName": "order.paid", "ordered": true}], "consumers": [
{"messageName": "order.paid", "url": %q, "format": "cloudevents"},
{"messageName": "order.paid", "url": %q, "format": "cloudevents", "batchSize": 10, "batchWait": 0.01}]}`, single.URL, batches.URL)).Is(200)
		post := func(request *http.Request, err error) {
			require.NoError(t, err)
			request.Close = true
			response, err := http.DefaultClient.Do(request)
			require.NoError(t, err)
			defer response.Body.Close()
			answer, _ := io.ReadAll(response.Body)
			require.Equal(t, http.StatusAccepted, response.StatusCode, "%s", answer)
		}
		sent := map[string]event.Event{}
		for mode, ctx := range map[string]context.Context{
			"binary": binding.WithForceBinary(t.Context()), "structured": binding.WithForceStructured(t.Context()), "batch": t.Context(),
		} {
			events := sampleEvents(t, mode)
			for _, e := range events {
				if sent[e.ID()] = e; mode != "batch" {
					post(cehttp.NewHTTPRequestFromEvent(ctx, n.URL+"/v1/events", e))
				}
			}
			if mode == "batch" {
				post(cehttp.NewHTTPRequestFromEvents(ctx, n.URL+"/v1/events", events))
			}
		}

		for _, request := range single.Wait(t, len(sent)) {
			got, err := cehttp.NewEventFromHTTPRequest(asRequest(request))
			require.NoError(t, err)
			assert.Equal(t, comparableForm(t, sent[got.ID()], false), comparableForm(t, *got, false))
			assert.Equal(t, model.KeyedID("order.paid", got.Source()+" "+got.ID()).String(), request.ID())
			if got.Subject() == "order 42" {
				assert.Equal(t, "7", request.Header.Get(model.HeaderOrderKey))
			}
		}
		require.Equal(t, len(sent), single.Distinct())
		var inBatches []event.Event
		testrig.WaitFor(t, "the batches", func() bool {
			inBatches = nil
			for _, request := range batches.Requests() {
				events, err := cehttp.NewEventsFromHTTPRequest(asRequest(request))
				require.NoError(t, err)
				inBatches = append(inBatches, events...)
			}
			return len(inBatches) >= len(sent)
		})
		for _, got := range inBatches {
			typed := !strings.HasPrefix(got.ID(), "binary")
			assert.Equal(t, comparableForm(t, sent[got.ID()], typed), comparableForm(t, got, typed))
		}

		// The Go receiver, and so its inbox, goes by jmsg's ID.
		handler, err := receiver.NewBatch(receiver.Options{}, func(_ context.Context, batch []receiver.Delivery) error {
			for _, d := range batch {
				assert.Positive(t, single.Seen(d.ID))
				assert.Greater(t, d.SentAt.Year(), 2020)
			}
			return nil
		})
		require.NoError(t, err)
		for _, request := range batches.Requests() {
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, asRequest(request))
			assert.Equal(t, http.StatusNoContent, answer.Code, answer.Body)
		}
	})
}

func TestEventsAreRefusedAsSendsAre(t *testing.T) {
	t.Parallel()
	n := startGuarded(t, nodetest.Embedded(t))
	picky := testrig.NewConsumer(t).Answer(func(w http.ResponseWriter, r testrig.Request) {
		if bytes.Contains(r.Body, []byte(`"id":"bad"`)) {
			fmt.Fprint(w, `{"failed": [{"id": "bad", "status": 422}]}`)
		}
	})
	n.Call("POST /v1/config/apply", `{"messages": [{"messageName": "order.paid"}, {"messageName": "user.left"}], "consumers": [
{"messageName": "order.paid", "url": "`+picky.URL+`", "format": "cloudevents", "batchSize": 2, "noRetryStatus": [422]}]}`).Is(200)
	shop := n.As(newToken(n, `{"name": "shop", "role": "sender", "messages": ["order.*"]}`).Token)
	one := func(id, name string) string {
		return fmt.Sprintf(`{"specversion": "1.0", "source": "/s", "id": %q, "type": %q}`, id, name)
	}
	post := func(format, body string) nodetest.Answer {
		return shop.Call("POST /v1/events", body, "Content-Type: application/"+format)
	}
	batch := func(events ...string) nodetest.Answer {
		return post("cloudevents-batch+json; charset=utf-8", "["+strings.Join(events, ",")+"]")
	}
	post("cloudevents+json", one("1", "user.left")).Fails(403, model.CodeForbidden)
	post("cloudevents+json", one("1", "order.lost")).Fails(404, model.CodeUnknownMessage)
	post("cloudevents+avro", "").Fails(415, model.CodeInvalid)
	assert.Contains(t, post("json", one("1", "order.paid")).Fails(400, model.CodeInvalid).Detail, "no CloudEvent")
	assert.Contains(t, batch(one("unsent", "order.paid"), one("1", "user.left")).Fails(403, model.CodeForbidden).Detail, "events[1]: ")
	assert.JSONEq(t, `{"results": []}`, batch().Is(202).Body)

	partly := batch(one("good", "order.paid"), one("1", "order.lost"), one("bad", "order.paid")).Fails(404, model.CodeUnknownMessage)
	assert.Contains(t, partly.Detail, "accepted except those at [1]")
	again := nodetest.Decode[model.BatchResponse](batch(one("good", "order.paid"), one("bad", "order.paid")).Is(202)).Results
	n.Await(again[0].ID, model.StateDelivered)
	assert.Equal(t, "bad", n.Await(again[1].ID, model.StateDead).Meta["ce-id"])
	assert.False(t, slices.ContainsFunc(picky.Requests(), func(r testrig.Request) bool { return bytes.Contains(r.Body, []byte("unsent")) }))
}
