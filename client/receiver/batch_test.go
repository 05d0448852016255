package receiver_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client/receiver"
	"github.com/jmsg-relay/jmsg/model"
)

const twoMessages = `{"messages": [{"id": "a", "body": 1}, {"id": "b", "body": 0}]}`

func ExampleNewBatch() {
	handler, err := receiver.NewBatch(receiver.Options{}, func(_ context.Context, batch []receiver.Delivery) error {
		failed := receiver.Failed{}
		for _, d := range batch {
			if string(d.Body) == "0" {
				failed[d.ID] = errors.New("out of stock")
			}
		}
		return failed
	})
	if err != nil {
		log.Fatal(err)
	}

	request, answer := httptest.NewRequest(http.MethodPost, "/orders", strings.NewReader(twoMessages)), httptest.NewRecorder()
	request.Header.Set("Jmsg-Batch", "2")
	handler.ServeHTTP(answer, request)
	fmt.Println(answer.Code, answer.Body)
	// Output: 200 {"failed":[{"id":"b","status":500,"error":"out of stock"}]}
}

func postBatch(t *testing.T, secret string, handle receiver.BatchFunc, body string, header http.Header) int {
	handler, err := receiver.NewBatch(receiver.Options{Secret: secret, Logger: slog.New(slog.DiscardHandler)}, handle)
	require.NoError(t, err)
	request, answer := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	request.Header = header
	handler.ServeHTTP(answer, request)
	return answer.Code
}

func returning(err error) receiver.BatchFunc {
	return func(context.Context, []receiver.Delivery) error { return err }
}

func TestABatchFunctionsErrorBecomesItsStatus(t *testing.T) {
	cause := errors.New("cause")
	for _, c := range []struct {
		handle        receiver.BatchFunc
		batch, single int
	}{
		{returning(nil), 204, 204},
		{returning(receiver.Failed{}), 200, 204},
		{returning(receiver.Failed{"a": receiver.GiveUp(cause)}), 200, 422},
		{returning(errors.Join(receiver.Failed{"a": cause}, cause)), 500, 500},
		{returning(receiver.RetryAfter(time.Second, cause)), 503, 503},
		{func(context.Context, []receiver.Delivery) error { panic("bug") }, 500, 500},
	} {
		require.Equal(t, c.batch, postBatch(t, "", c.handle, twoMessages, http.Header{"Jmsg-Batch": {"2"}}))
		require.Equal(t, c.single, postBatch(t, "", c.handle, "1", http.Header{"Jmsg-Id": {"a"}}))
	}
}

func TestWhatIsNoBatchDoesNotReachTheFunction(t *testing.T) {
	for _, body := range []string{"", "{}", "[]", `{"messages": [{}]}`, `{"messages": [{"id": "a", "bodyBase64": "!"}]}`, `[{"id": "a", "jmsgmeta": "x"}]`} {
		require.Equal(t, 400, postBatch(t, "", returning(nil), body, http.Header{"Jmsg-Batch": {"1"}}), body)
	}
	answer := post(t, receiver.Options{}, accept, twoMessages, http.Header{"Jmsg-Batch": {"2"}})
	require.Equal(t, 400, answer.Code)
	require.Contains(t, answer.Body.String(), "NewBatch")
}

func TestAMessagesSignatureIsNoGoodForABatch(t *testing.T) {
	now := strconv.FormatInt(time.Now().Unix(), 10)
	for id, status := range map[string]int{"batch_1": 204, "1": 401} {
		header := http.Header{
			"Jmsg-Batch": {"2"}, "Jmsg-Id": {id}, "Webhook-Id": {id}, "Webhook-Timestamp": {now},
			"Webhook-Signature": {model.Sign([]byte("new"), id, now, []byte(twoMessages))},
		}
		require.Equal(t, status, postBatch(t, "whsec_bmV3", returning(nil), twoMessages, header))
	}
}
