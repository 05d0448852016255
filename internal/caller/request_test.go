package caller

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestOutsideLibrariesReadARequest(t *testing.T) {
	secrets := []string{"whsec_" + strings.Repeat("b2xk", 8), "whsec_" + strings.Repeat("bmV3", 8)}
	consumer := testrig.NewConsumer(t)
	call := callTo(t, model.ConsumerRow{
		URL: strings.Replace(consumer.URL, "//", "//me:pw@", 1), Secret: strings.Join(secrets, " "), Format: "cloudevents", Headers: `{"x-api-key": "k"}`,
	})
	call.Attempt, call.Replay = 3, 2
	require.Empty(t, testCaller(t, nil).Post(t.Context(), call).Failure)
	got := consumer.Requests()[0]

	for _, secret := range secrets {
		verifier, err := webhooks.NewWebhook(secret)
		require.NoError(t, err)
		require.NoError(t, verifier.Verify(got.Body, got.Header))
		require.Error(t, verifier.Verify([]byte(`{"id":43}`), got.Header))
	}
	event, err := cehttp.NewEventFromHTTPRequest(&http.Request{Header: got.Header, Body: io.NopCloser(bytes.NewReader(got.Body))})
	require.NoError(t, err)
	require.NoError(t, event.Validate())
	assert.Equal(t, call.Message.ID.String(), event.ID())
	assert.Equal(t, call.Message.Body, event.Data())
	assert.True(t, call.Message.SentAt.Equal(event.Time()))
	for name, want := range map[string]string{
		"Jmsg-Name": "Order.Cr%C3%A9%C3%A9", "Jmsg-Attempt": "3", "Jmsg-Replay": "2", "Jmsg-Order-Key": "42",
		"Jmsg-Meta-Tenant": "a", "X-Api-Key": "k", "Authorization": "Basic bWU6cHc=", "Content-Type": "application/json",
	} {
		assert.Equal(t, want, got.Header.Get(name), name)
	}
}

// urlPart is a piece of a path or a query, as it is typed and as it is meant.
type urlPart struct{ typed, meant string }

// randomPart types each character raw or encoded, and always encodes those that would end the part.
func randomPart(random *rand.Rand, delimiters string) (part urlPart) {
	characters := []rune("aZ7Ff02 !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~öß€中😀\t\n")
	for range random.IntN(6) {
		meant := string(characters[random.IntN(len(characters))])
		typed := meant
		if strings.Contains(delimiters+"#%\t\n", meant) || random.IntN(3) == 0 {
			typed = ""
			for _, b := range []byte(meant) {
				typed += fmt.Sprintf([]string{"%%%02X", "%%%02x"}[random.IntN(2)], b)
			}
		}
		part.typed, part.meant = part.typed+typed, part.meant+meant
	}
	return part
}

// randomTarget returns a path and a query as they are typed, and the segments and parameters that are meant.
func randomTarget(random *rand.Rand) (typed string, segments []string, query url.Values) {
	for range 1 + random.IntN(3) {
		segment := randomPart(random, "/?")
		typed, segments = typed+"/"+segment.typed, append(segments, segment.meant)
	}
	query, delimiter := url.Values{}, "?"
	for range random.IntN(4) {
		name, value := randomPart(random, "&=+;"), randomPart(random, "&+;")
		if random.IntN(8) == 0 {
			value = urlPart{value.typed + "%", value.meant + "%"}
		}
		typed, delimiter = typed+delimiter+name.typed+"="+value.typed, "&"
		query.Add(name.meant, value.meant)
	}
	// The fragment is never sent, and keeps a last space from being trimmed.
	if strings.HasSuffix(typed, " ") || random.IntN(8) == 0 {
		typed += "#note"
	}
	return typed, segments, query
}

func TestAnAcceptedURLArrivesWithThePathAndQueryThatWereMeant(t *testing.T) {
	allowed := regexp.MustCompile(`^([\w.~!$&'()*+,;=:@/?-]|%[[:xdigit:]]{2})+$`) // by RFC 3986
	codes := regexp.MustCompile(`%[[:xdigit:]]{2}`)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) })
	caller, random := testCaller(t, nil), rand.New(rand.NewPCG(1, 2))
	for i := range 2000 {
		typed, segments, query := randomTarget(random)
		call := callTo(t, model.ConsumerRow{URL: server.URL + typed})
		if i%2 == 1 {
			// A callback's URL goes through the database as text.
			call.URL = model.NewCallback(call.Message, call.Consumer.URL, call.Message.SentAt).Deliveries[0].URL
			call.Consumer.URL = nil
		}
		answer := caller.Post(t.Context(), call)
		require.Empty(t, answer.Detail, typed)
		arrived := string(answer.Body)
		require.Regexp(t, allowed, arrived, typed)
		require.Subset(t, codes.FindAllString(strings.ToUpper(arrived), -1), codes.FindAllString(strings.ToUpper(typed), -1), typed)

		path, rawQuery, _ := strings.Cut(arrived, "?")
		gotSegments := strings.Split(path, "/")[1:]
		for i, segment := range gotSegments {
			gotSegments[i], _ = url.PathUnescape(segment)
		}
		require.Equal(t, segments, gotSegments, typed)
		gotQuery, err := url.ParseQuery(rawQuery)
		require.NoError(t, err, typed)
		require.Equal(t, query, gotQuery, typed)
	}
}
