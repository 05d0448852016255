package cli_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/jmsg-relay/jmsg/internal/test/nodetest"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func utf16(t *testing.T, text string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func gzipped(t *testing.T, text string) string {
	var packed strings.Builder
	writer := gzip.NewWriter(&packed)
	fmt.Fprint(writer, text)
	require.NoError(t, writer.Close())
	return packed.String()
}

func TestSendTakesAnArgumentAFileOrInput(t *testing.T) {
	term, consumer := newTerminal(t, nodetest.Embedded), testrig.NewConsumer(t)
	term.Subscribe("a/b+é", consumer.URL)
	for i, c := range []struct {
		args              []string
		body, contentType string
	}{
		{[]string{`{"a": 1}`}, `{"a": 1}`, "application/json"},
		{[]string{"-f", term.file("\xff\xfe\x00")}, "\xff\xfe\x00", "application/octet-stream"},
		{[]string{"--content-type", "text/plain"}, "piped\n", "text/plain"},
	} {
		term.piping("piped\n").ok(append([]string{"send", "a/b+é", "--meta", "shop=a=b", "--order-key", "o"}, c.args...)...)
		got := consumer.Wait(t, i+1)[i]
		assert.Equal(t, []string{c.body, c.contentType, "a=b", "o"},
			[]string{string(got.Body), got.Header.Get("Content-Type"), got.Header.Get("Jmsg-Meta-Shop"), got.Header.Get("Jmsg-Order-Key")})
	}
}

func TestLinesArriveUnchangedHoweverTheFileWasSaved(t *testing.T) {
	term, consumer := newTerminal(t, nodetest.Embedded), testrig.NewConsumer(t)
	term.Subscribe("order", consumer.URL)
	const first, second = `{"id": 12345678901234567890,  "who": "<Zoë>"}`, `{"id": "b"}`
	for _, content := range []string{first + "\n" + second, "\uFEFF" + first + "\r\n\r\n \uFEFF" + second + " \r\n", utf16(t, first+"\r\n"+second)} {
		results := strings.Split(term.ok("send", "order", "--lines", "--key-field", "id", "--json", "-f", term.file(content)), "\n")
		assert.Equal(t, model.KeyedID("order", "12345678901234567890"), parsed[model.SendResult](t, results[0]).ID)
		assert.Equal(t, model.KeyedID("order", "b"), parsed[model.SendResult](t, results[1]).ID)
	}
	got := consumer.Wait(t, 2)
	assert.ElementsMatch(t, []string{first, second}, []string{string(got[0].Body), string(got[1].Body)})
}

func TestABadLineInAFileStopsAllOfIt(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	const good = `{"name": "order"}` + "\n"
	for line, want := range map[string]string{
		"[":                            "jq -c",
		"{}\r{}":                       "CR alone",
		`"caf` + "\xe9\"":              "is not UTF-8",
		`{"order": 1}`:                 `has an unknown field "order"`,
		`{"name": "a", "orderKey": 1}`: `a JSON number in "orderKey", which must be a string`,
		`{"name": "a", "deliverAt": "2030-01-31"}`: "a time with its zone",
		`{"name": "a", "bodyBase64": "a_b"}`:       "not standard base64",
		`{"body": 1}`:                              "name is empty",
		strings.Repeat("1", 6<<20+1000):            "longer than the limit",
	} {
		assert.Regexp(t, `^\S+: line 2 .*`+want+`.*Nothing was sent$`, term.fails("send", "--lines", "-f", term.file(good+line)))
	}
	assert.Contains(t, term.fails("send", "--lines", "-f", term.file("\n")), "it is empty")
	assert.Contains(t, term.piping(`{"id": null}`).fails("send", "order", "--lines", "--key-field", "id"), `line 1 has no string or number in the field "id"`)
}

func TestAFileThatIsNotJSONLinesIsToldWhatItIs(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	const line = `{"name": "order", "id": 1}`
	for content, want := range map[string]string{
		gzipped(t, line):                              "compressed with gzip",
		"[" + line + "," + line + "]\n":               "array of messages",
		"[" + strings.Repeat(line+",", 1<<18) + "{}]": "array of messages",
		strings.Repeat(line+"\r", 1<<18):              "not in CR alone",
		"[1]\r[2]\r":                                  "not in CR alone",
	} {
		file := term.file(content)
		assert.Contains(t, term.fails("send", "--lines", "-f", file), want)
		assert.Contains(t, term.fails("send", "order", "--lines", "--key-field", "id", "-f", file), want)
		assert.Contains(t, term.fails("send", "order", "--lines", "-f", file), want)
	}
	term.Subscribe("order", testrig.NewConsumer(t).URL)
	assert.Equal(t, "Sent 2 messages.\n", term.ok("send", "order", "--lines", "-f", term.file("[{}]\n[{}]")))
}

func TestManyLinesGoInBatchesAndRefusalsAreListed(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	term.Call("PUT /v1/config/messages/order", "{}").Is(201)
	term.Call("PUT /v1/config/queues/main.default", `{"parallelCount": 0}`).Is(201)
	lines := strings.Repeat(`{"name": "order"}`+"\n", 1001) + `{"name": "nameless"}` + "\n" + `{"name": "order"}`
	assert.Regexp(t, `^line 1002: .*unknown_message.*\nSent 1002 messages.\n.*refused 1 line$`, term.fails("send", "--lines", "-f", term.file(lines)))
	assert.Regexp(t, `main.default +1002 `, term.ok("status"))
}

func TestAStreamIsSentAsItComesUpToABadLine(t *testing.T) {
	term, consumer := newTerminal(t, nodetest.Embedded), testrig.NewConsumer(t)
	term.Subscribe("order", consumer.URL)
	in, feed := io.Pipe()
	ended := make(chan error, 1)
	go func() { ended <- term.execute(t.Context(), in, io.Discard, io.Discard, "send", "order", "--lines") }()
	fmt.Fprintln(feed, `{"n": 1}`)
	consumer.Wait(t, 1)
	fmt.Fprintln(feed, "2\noops\n4")
	require.ErrorContains(t, <-ended, "line 3 is not JSON")
	assert.Equal(t, "2", string(consumer.Wait(t, 2)[1].Body))
}

func TestAFileOnStandardInputIsCheckedFirst(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	file, err := os.Open(term.file("1\noops"))
	require.NoError(t, err)
	assert.ErrorContains(t, term.execute(t.Context(), file, io.Discard, io.Discard, "send", "order", "--lines"), "Nothing was sent")
}

func TestAnInterruptEndsTheWaitForInput(t *testing.T) {
	term := newTerminal(t, nodetest.Embedded)
	for _, command := range []string{"send order", "send order --lines", "apply -f -"} {
		in, feed := io.Pipe()
		ctx, interrupt := context.WithCancel(t.Context())
		go func() {
			fmt.Fprint(feed, "[1, 2") // returns once the command reads
			interrupt()
		}()
		assert.ErrorContains(t, term.execute(ctx, in, io.Discard, io.Discard, strings.Fields(command)...), "interrupted", command)
		feed.Close()
	}
}
