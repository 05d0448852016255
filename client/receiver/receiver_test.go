package receiver_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client/receiver"
)

func accept(context.Context, receiver.Delivery) error { return nil }

func post(t *testing.T, options receiver.Options, handle receiver.Func, body string, header http.Header) *httptest.ResponseRecorder {
	options.Logger = slog.New(slog.DiscardHandler)
	handler, err := receiver.New(options, handle)
	require.NoError(t, err)
	request, answer := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Jmsg-Id", "id")
	for name, values := range header {
		request.Header[name] = values
	}
	handler.ServeHTTP(answer, request)
	return answer
}

func TestAnErrorBecomesItsStatus(t *testing.T) {
	cause := errors.New("cause")
	for _, c := range []struct {
		err        error
		status     int
		retryAfter string
	}{
		{cause, 500, ""},
		{fmt.Errorf("wrapped: %w", receiver.GiveUp(cause)), 422, ""},
		{receiver.GiveUp(nil), 422, ""},
		{receiver.RetryAfter(1500*time.Millisecond, cause), 503, "2"},
		{receiver.RetryAfter(0, nil), 503, "1"},
	} {
		answer := post(t, receiver.Options{}, func(context.Context, receiver.Delivery) error { return c.err }, "", nil)
		require.Equal(t, c.status, answer.Code)
		require.Equal(t, c.retryAfter, answer.Header().Get("Retry-After"))
		require.Contains(t, answer.Body.String(), c.err.Error())
	}
	require.Equal(t, 500, post(t, receiver.Options{}, func(context.Context, receiver.Delivery) error { panic("bug") }, "", nil).Code)
}

func TestBadRequestsDoNotReachTheFunction(t *testing.T) {
	typed := receiver.JSON(func(context.Context, receiver.Delivery, int) error { return nil })
	require.Equal(t, 422, post(t, receiver.Options{}, typed, `"text"`, nil).Code)
	require.Equal(t, 413, post(t, receiver.Options{MaxBodyBytes: 2}, accept, "123", nil).Code)
	require.Equal(t, 400, post(t, receiver.Options{}, accept, "", http.Header{"Jmsg-Id": nil}).Code)
	require.Equal(t, 400, post(t, receiver.Options{}, accept, "", http.Header{"Jmsg-Attempt": {"x"}}).Code)
	for _, secret := range []string{" ", "whsec_!"} {
		_, err := receiver.New(receiver.Options{Secret: secret}, accept)
		require.ErrorContains(t, err, "Secret")
	}
}

func TestTheNameIsUnescaped(t *testing.T) {
	var got receiver.Delivery
	post(t, receiver.Options{}, func(_ context.Context, d receiver.Delivery) error { got = d; return nil }, "",
		http.Header{"Jmsg-Name": {"a+b%C3%A9"}, "Jmsg-Replay": {"2"}})
	require.Equal(t, "a+bé", got.Name)
	require.Equal(t, 2, got.Replay)
}

func TestSignaturesOfTheStandardWebhooksLibrary(t *testing.T) {
	const old, current, other = "whsec_b2xkLW9sZC1vbGQ=", "whsec_bmV3LW5ldy1uZXc=", "whsec_b3RoZXItb3RoZXI="
	signed := func(id string, age time.Duration, secrets ...string) http.Header {
		at := time.Now().Add(-age)
		var signatures []string
		for _, secret := range secrets {
			signer, err := webhooks.NewWebhook(secret)
			require.NoError(t, err)
			signature, err := signer.Sign(id, at, []byte("body"))
			require.NoError(t, err)
			signatures = append(signatures, signature)
		}
		return http.Header{"Webhook-Id": {id}, "Webhook-Timestamp": {strconv.FormatInt(at.Unix(), 10)}, "Webhook-Signature": {strings.Join(signatures, " ")}}
	}
	for name, c := range map[string]struct {
		body   string
		header http.Header
		status int
	}{
		"the old secret":   {"body", signed("id", 0, old), 204},
		"one of two":       {"body", signed("id", time.Minute, other, current), 204},
		"another secret":   {"body", signed("id", 0, other), 401},
		"another body":     {"BODY", signed("id", 0, current), 401},
		"another ID":       {"body", signed("id2", 0, current), 401},
		"too old":          {"body", signed("id", 10*time.Minute, current), 401},
		"too far ahead":    {"body", signed("id", -10*time.Minute, current), 401},
		"no signature":     {"body", signed("id", 0), 401},
		"no header at all": {"body", nil, 401},
	} {
		require.Equal(t, c.status, post(t, receiver.Options{Secret: current + " " + old}, accept, c.body, c.header).Code, name)
	}
}
