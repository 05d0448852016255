package cloudevent

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

const required = `"specversion": "1.0", "id": "1", "source": "/shop", "type": "order"`

func TestDataBecomesTheBody(t *testing.T) {
	for members, want := range map[string][2]string{
		`"data": {"a":  1}`: {`{"a":  1}`, "application/json"},
		`"data": "x", "datacontenttype": "application/a+json"`: {`"x"`, "application/a+json"},
		`"data": "<a/>\n", "DataContentType": "text/xml"`:      {"<a/>\n", "text/xml"},
		`"data_base64": "AP8=", "data": null`:                  {"\x00\xff", ""},
		`"subject": null, "dataschema": ""`:                    {"", ""},
	} {
		e, err := ReadStructured([]byte("\uFEFF{" + required + ", " + members + "}\r\n"))
		require.NoError(t, err, members)
		m := e.Message(model.Message{})
		assert.Equal(t, want, [2]string{string(m.Body), m.ContentType}, members)
		assert.Equal(t, "/shop 1", m.IdempotencyKey)
	}
}

func TestABadEventIsRefusedByName(t *testing.T) {
	for body, want := range map[string]string{
		`[]`: "must be a JSON object", `{` + required: "not JSON", `{` + required + `} {}`: "goes on after",
		`{"specversion": "0.3", "id": "1", "source": "s", "type": "t"}`: "must be 1.0",
		`{"specversion": "1.0", "id": " ", "source": "s", "type": "t"}`: "id is missing",
		`{"id": 1}`: "id must be a string", `{"id": "1", "ID": "2"}`: "id is given twice", `{"my-ext": 1}`: "my-ext is not",
		`{"ext": {}}`: "ext must be a string, a number", `{"time": "noon"}`: "time must be", `{"source": "%zz"}`: "source must be a URI",
		`{"data": 1, "data_base64": ""}`: "cannot be given after", `{"data_base64": 1234}`: "base64", "{\"id\": \"\xff\"}": "UTF-8",
	} {
		_, err := ReadStructured([]byte(body))
		require.ErrorIs(t, err, model.ErrInvalid, body)
		assert.ErrorContains(t, err, want, body)
	}
	_, err := ReadBatch([]byte(`[{` + required + `}, {}]`))
	assert.ErrorContains(t, err, "events[1]: specversion is missing")
	_, err = ReadBatch([]byte("[" + strings.Repeat("{"+required+"},", model.MaxBatchMessages) + "{"))
	assert.ErrorIs(t, err, model.ErrTooLarge)
}

func TestAHeaderIsDecodedOnlyIfItWasEncoded(t *testing.T) {
	for header, want := range map[string]string{
		"Euro%20%E2%82%AC": "Euro €", "a b": "a b", "100%": "100%", "größe%20": "größe%20", `"a \"b\""`: `a "b"`, "%FF": "%FF", "%0A": "%0A",
	} {
		assert.Equal(t, want, decodeHeader("subject", header))
	}
	assert.Equal(t, "/a%20b", decodeHeader("source", "/a%20b"))
	assert.Equal(t, "/a%20b", decodeHeader("source", "/a%2520b"))
}

func TestKeysTellEventsApart(t *testing.T) {
	assert.NotEqual(t, key("a b", "c"), key("a", "b c"))
	long := strings.Repeat("s", 300)
	assert.NotEqual(t, key(long, "1"), key(long, "2"))
	assert.LessOrEqual(t, len(key(long, "1")), model.MaxKeyBytes)
}

func TestMetaThatIsNoValidAttributeIsLeftOut(t *testing.T) {
	m := &model.Message{Name: "order", Meta: map[string]string{
		"ce-id": "1", "ce-id-header": "2", "ce-source": "/s", "ce-type": "other", "ce-time": "noon", "ce-data": "x", "ce-jmsgid": "x",
		"ce-n": `1, "id": "x"`, "ce-not-strings": "n id", "region": "eu",
	}}
	require.Equal(t, []Attribute{{Name: "id", Value: "1"}, {Name: "source", Value: "/s"}, {Name: "type", Value: "order"}}, Attributes(m))
	delete(m.Meta, "ce-source")
	require.Nil(t, Attributes(m))
}

// requireKept holds that an accepted event is found in its message again, and survives binary mode.
func requireKept(t *testing.T, e *Event, err error) {
	if err != nil {
		require.Contains(t, []model.Code{model.CodeInvalid, model.CodeTooLarge}, model.CodeOf(err), "%v", err)
		return
	}
	m := e.Message(model.Message{})
	if m.Prepare(time.Now(), model.MaxMessageBytes) != nil {
		return
	}
	found := Event{attributes: Attributes(m)}
	for _, a := range e.attributes {
		if a.Name != "specversion" && a.Name != "datacontenttype" && !strings.HasPrefix(a.Name, "jmsg") {
			require.True(t, Has(found.attributes, a.Name), a.Name)
			require.Equal(t, a.Value, found.value(a.Name))
		}
	}
	for _, a := range found.attributes {
		if !isURI(a.Name) { // one with raw letters outside ASCII comes back encoded, as the same URI
			require.Equal(t, strings.ToUpper(a.Value), strings.ToUpper(model.Trim(decodeHeader(a.Name, a.Header()))))
		}
	}
}

func FuzzStructured(f *testing.F) {
	f.Add([]byte(`{` + required + `, "n": -1.5, "b": true, "subject": "ä \"%41", "time": "2030-01-31t09:00:00z", "data": [1]}`))
	f.Add([]byte(`{` + required + `, "data_base64": "AA==", "partitionkey": 7}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		e, err := ReadStructured(body)
		requireKept(t, e, err)
		batch, batchErr := ReadBatch([]byte("[" + strings.TrimPrefix(string(body), "\uFEFF") + "]"))
		if err == nil {
			require.True(t, json.Valid([]byte(strings.TrimPrefix(string(body), "\uFEFF"))))
			require.NoError(t, batchErr)
			require.Equal(t, []*Event{e}, batch)
		}
	})
}

func FuzzBinary(f *testing.F) {
	f.Add("/a%20b", "Subject", `"a\"%20"`)
	f.Add("s", "Time", "2030-01-31T09:00:00%2B01:00")
	f.Fuzz(func(t *testing.T, source, name, value string) {
		e, err := ReadBinary(http.Header{"Ce-Specversion": {"1.0"}, "Ce-Id": {"1"}, "Ce-Type": {"t"}, "Ce-Source": {source}, "Ce-" + name: {value}}, nil)
		requireKept(t, e, err)
	})
}
