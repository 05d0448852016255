package expression

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/jmsg-relay/jmsg/model"
)

// gzipped makes a member of each part.
func gzipped(parts ...[]byte) []byte {
	var packed bytes.Buffer
	for _, part := range parts {
		writer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, _ = writer.Write(part)
		_ = writer.Close()
	}
	return packed.Bytes()
}

// repacked returns the same JSON as another sender might send it.
func repacked(t *testing.T, random *rand.Rand, body string) *model.Message {
	var spaced bytes.Buffer
	space := func() string { return pick(random, "", " ", "\t", "\r\n", "\n\n") }
	require.NoError(t, json.Indent(&spaced, []byte(body), space(), space()))
	text := space() + spaced.String() + space()
	if random.IntN(2) == 0 {
		text = strings.NewReplacer("ö", `\u00f6`, "😀", `\ud83d\ude00`, `"a"`, `"\u0061"`, "789,", "789.00,", "790,", "7900e-1,").Replace(text)
	}
	raw, err := pick(random, unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		unicode.UTF16(unicode.BigEndian, unicode.UseBOM)).NewEncoder().Bytes([]byte(text))
	require.NoError(t, err)
	switch cut := random.IntN(len(raw)); random.IntN(4) {
	case 0:
		raw = gzipped(raw)
	case 1:
		raw = gzipped(raw[:cut], raw[cut:])
	}
	return &model.Message{Body: raw, ContentEncoding: pick(random, "", "gzip", "GZIP", "x-gzip", "identity", "utf-8")}
}

func TestAResultDoesNotDependOnHowTheBodyIsPackedOrSpaced(t *testing.T) {
	random, results := rand.New(rand.NewPCG(5, 6)), map[string]int{}
	for range 500 {
		body := randomBody(random, append(smallNumbers, "1234567890123456789", "1234567890123456790", "18446744073709551615")...)
		m := repacked(t, random, body)
		want, err := parseBody([]byte(body), "")
		require.NoError(t, err)
		got, err := parseBody(m.Body, m.ContentEncoding)
		require.NoError(t, err, "%q", m.Body)
		require.Equal(t, fmt.Sprint(want), fmt.Sprint(got), "%q", m.Body)

		source := randomSource(random, "B", 3)
		if filter, err := (Compiler{}).Filter(source); err == nil {
			result := fmt.Sprint(filter(&model.Message{Body: []byte(body)}))
			require.Equal(t, result, fmt.Sprint(filter(m)), "%s on %q", source, m.Body)
			results[result]++
		}
	}
	assert.Greater(t, min(results["true <nil>"], results["false <nil>"]), 100)
}

func TestABodyThatCannotBeReadSaysWhy(t *testing.T) {
	filter, err := Compiler{}.Filter(`body != nil`)
	require.NoError(t, err)
	largest := append(bytes.Repeat([]byte(" "), maxUnpackedBytes-1), '1')
	_, err = filter(&model.Message{Body: gzipped(largest)})
	require.NoError(t, err)
	for want, m := range map[string]model.Message{
		"unpacks to more than the limit of 4 MiB": {Body: gzipped(largest, []byte(" "))},
		"damaged gzip: unexpected EOF":            {Body: gzipped([]byte("[1, 2, 3]"))[:20]},
		"not JSON: invalid character 'x'":         {Body: gzipped([]byte("x")), ContentEncoding: "gzip"},
		`Content-Encoding is "br", and only gzip`: {Body: []byte{0x8b, 0x00}, ContentEncoding: "br"},
		"not JSON: it is empty":                   {Body: []byte("\ufeff\n")},
		"goes on after its first value":           {Body: []byte("{}\n{}")},
		"a number that is too large: 1e999":       {Body: []byte(`{"a": [1e999]}`)},
	} {
		_, err := filter(&m)
		assert.ErrorContains(t, err, want)
	}
}
