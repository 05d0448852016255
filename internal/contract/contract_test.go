package contract

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

const order = `{
  "type": "object", "required": ["id", "items"], "additionalProperties": false,
  "properties": {
    "id": {"type": "integer", "maximum": 9007199254740993},
    "email": {"type": "string", "format": "email"},
    "items": {"type": "array", "uniqueItems": true, "items": {"$ref": "#/$defs/item"}},
    "payment": {"oneOf": [
      {"type": "null"},
      {"type": "object", "required": ["iban"], "properties": {"kind": {"const": "bank"}}},
      {"type": "object", "required": ["number", "expires"], "properties": {"kind": {"const": "card"}}}
    ]}
  },
  "$defs": {"item": {"type": "object", "properties": {
    "sku": {"type": "string", "pattern": "^[a-z0-9-]{1,255}$"}, "price": {"minimum": 0.01}, "parts": {"items": {"$ref": "#/$defs/item"}}
  }}}
}`

func checked(t testing.TB, schema, body string) error {
	t.Helper()
	check, err := Compile(schema)
	require.NoError(t, err)
	return check(&model.Message{Body: []byte(body)})
}

// list joins n items, in each of which # is its number.
func list(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

func TestABreachNamesItsPlaceAndNoValue(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]string{
		`{"id": 1}`:                             "at the top: missing property 'items'",
		`{"id": "private", "items": []}`:        "at /id: got string, want integer",
		`{"id": 9007199254740994, "items": []}`: "at /id: must be at most 9007199254740993",
		`{"id": 1, "items": [{}, {"parts": [{"sku": "private!"}]}]}`:     "at /items/1/parts/0/sku: must match ^[a-z0-9-]{1,255}$",
		`{"id": 1, "items": [{"price": 0}], "email": "private"}`:         "at /email: must be a valid email; at /items/0/price: must be at least 0.01",
		`{"id": 1, "items": [{"price": 1.0}, {"price": 1e0}]}`:           "at /items: items at 0 and 1 are equal",
		`{"id": 1, "items": [], "payment": {"kind": "card", "iban": 1}}`: "at /payment: missing properties 'number', 'expires'",
		`{"id": 1, "items": [` + list(12, "#") + `]}`:                    "at /items/0: got number, want object; at /items/1: got number, want object; at /items/2: got number, want object; and 9 more",
	} {
		assert.EqualError(t, checked(t, order, body), "the body breaks BodySchema: "+want, body)
	}
	assert.ErrorContains(t, checked(t, order, ""), "the body is not JSON: it is empty")
	assert.ErrorContains(t, checked(t, order, `{"id": 1e99999999999}`), "exponent beyond 400")
}

func TestABodyPassesHoweverItIsPacked(t *testing.T) {
	t.Parallel()
	const body = `{"id": 9007199254740993, "items": [{"price": 1}, {"price": 10}], "payment": null}`
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(body))
	require.NoError(t, err)
	require.NoError(t, packer.Close())
	for _, form := range []string{body, "\uFEFF" + body + "\r\n", packed.String()} {
		assert.NoError(t, checked(t, order, form))
	}
	assert.NoError(t, checked(t, `{"$schema": "http://json-schema.org/draft-07/schema#", "$id": "https://shop.example/order.json",
		"items": [{"$ref": "#/definitions/a"}], "definitions": {"a": {"format": "regex"}}}`, `["(not compiled"]`))
}

// doubling is a schema in which each of n definitions uses the next twice, by the given form.
func doubling(n int, form string) string {
	var defs []string
	for i := range n {
		defs = append(defs, fmt.Sprintf(`"d%d": `, i)+strings.ReplaceAll(form, "NEXT", fmt.Sprintf(`{"$ref": "#/$defs/d%d"}`, i+1)))
	}
	return fmt.Sprintf(`{"$ref": "#/$defs/d0", "$defs": {%s, "d%d": {"type": "null"}}}`, strings.Join(defs, ","), n)
}

func TestASchemaThatIsWrongOrEndlessIsRefused(t *testing.T) {
	t.Parallel()
	server, file := testrig.NewConsumer(t), filepath.Join(t.TempDir(), "other.json")
	require.NoError(t, os.WriteFile(file, []byte("{}"), 0o600))
	for schema, want := range map[string]string{
		`{"type": "object"`:     "is not JSON",
		`{"type": "text"}`:      "is not a JSON Schema: at /type: value must be one of",
		`{"$ref": "#/$defs/a"}`: `"#/$defs/a" not found`,
		`{"$ref": "#"}`:         "has a cycle",
		`{"$ref": "#/$defs/a", "$defs": {"a": {"anyOf": [{"not": {"$ref": "#/$defs/a"}}]}}}`: "has a cycle",
		doubling(60, `{"allOf": [NEXT, NEXT]}`):                                              "is too costly",
		doubling(60, `{"if": NEXT, "else": NEXT}`):                                           "is too costly",
		`{"$dynamicAnchor": "a", "items": {"$dynamicRef": "#a"}}`:                            "not supported",
		`{"$ref": "` + server.URL + `/a.json"}`:                                              "nothing is fetched",
		`{"$schema": "` + server.URL + `/a.json"}`:                                           "nothing is fetched",
		`{"$ref": "file://` + filepath.ToSlash(file) + `"}`:                                  "nothing is fetched",
		`{"$ref": "https://json-schema.org/draft/2020-12/schema"}`:                           "nothing is fetched",
		`{"pattern": "^(?!a)"}`:                                                              "at /pattern: is not a pattern that can be used",
		`{"pattern": "` + strings.Repeat("a{1000}", 101) + `"}`:                              "more than 100000 parts",
		`{"pattern": "(?i)` + strings.Repeat(`[B-\\x{1E942}]`, 20) + `"}`:                    "more than 100000 parts",
		`{"anyOf": [` + list(3, `{"pattern": "#`+strings.Repeat(`\\pL`, 300)+`"}`) + `]}`:    "more than 100000 parts",
		`{"minimum": 1e999999}`:                                                              "exponent beyond",
		`{"anyOf": [` + list(maxSubschemas, "{}") + `]}`:                                     "the limit is 5000",
		strings.Repeat(`{"not":`, 100) + "{}" + strings.Repeat("}", 100):                     "the limit is 100",
	} {
		_, err := Compile(schema)
		assert.ErrorContains(t, err, want, "%.200s", schema)
	}
	assert.Zero(t, server.Count())
}

type trial struct{ schema, body string }

// costly would each keep the library busy for seconds, or for years.
var costly = map[string]trial{
	"alternatives that recur": {
		`{"anyOf": [{"items": {"$ref": "#"}, "minItems": 2}, {"items": {"$ref": "#"}, "minItems": 3}]}`, strings.Repeat("[", 60) + strings.Repeat("]", 60),
	},
	"doubling by properties": {
		doubling(60, `{"allOf": [{"properties": {"a": NEXT}}, {"patternProperties": {"^a": NEXT}}]}`), strings.Repeat(`{"a":`, 60) + "1" + strings.Repeat("}", 60),
	},
	"a wide spread on many items": {
		strings.Replace(doubling(11, `{"anyOf": [NEXT, NEXT]}`), `"$ref": "#/$defs/d0"`, `"items": {"$ref": "#/$defs/d0"}`, 1), "[" + list(10_000, "1") + "]",
	},
	"a large pattern":   {`{"pattern": "` + strings.Repeat("[ab]{1000}", 20) + `c"}`, `"` + strings.Repeat("a", 60_000) + `"`},
	"a list of numbers": {`{"items": {"enum": [` + list(5000, "#") + `]}}`, "[" + list(10_000, "-1") + "]"},
	"parts that are listed for each alternative": {
		`{"unevaluatedItems": false, "anyOf": [` + list(500, `{"type": "string"}`) + `]}`, "[" + list(30_000, "1") + "]",
	},
	"deep errors": {`{"items": {"$ref": "#"}, "minItems": 2}`, strings.Repeat("[", 9000) + strings.Repeat("]", 9000)},
}

// affordable are large, or costly only for a naive check.
var affordable = map[string]trial{
	"a large order":             {order, `{"id": 1, "items": [` + list(2000, `{"sku": "article-#", "price": 1#.5}`) + `]}`},
	"a pattern that backtracks": {`{"not": {"pattern": "^(a+)+$"}}`, `"` + strings.Repeat("a", 60_000) + `!"`},
	"long texts":                {`{"items": {"pattern": "^.{0,1000}$"}}`, "[" + list(60, `"`+strings.Repeat("a", 1000)+`"`) + "]"},
	"names in any script":       {`{"items": {"anyOf": [` + list(10, `{"pattern": "(?i)^[\\pLа-я -]{1,20#}$"}`) + `]}}`, `["Zoë Ёлкина"]`},
	"items that hash alike":     {`{"uniqueItems": true}`, "[" + signs(11) + "]"},
}

// signs lists every array of n ones, with and without a minus.
func signs(n int) string {
	items := make([]string, 1<<n)
	for i := range items {
		items[i] = "[" + strings.NewReplacer("0", "1,", "1", "-1,").Replace(fmt.Sprintf("%0*b", n, i)) + "0]"
	}
	return strings.Join(items, ",")
}

func TestOnlyABodyThatIsTooCostlyIsRefusedUnchecked(t *testing.T) {
	t.Parallel()
	for name, c := range costly {
		assert.ErrorIs(t, checked(t, c.schema, c.body), errTooCostly, name)
	}
	for name, c := range affordable {
		assert.NoError(t, checked(t, c.schema, c.body), name)
	}
}

func TestAContractIsKeptOnlyWhileItIsUsed(t *testing.T) {
	t.Parallel()
	var c cache
	used, err := c.get(`{"type": "null"}`)
	require.NoError(t, err)
	tried, err := c.get(`{"type": "string"}`)
	require.NoError(t, err)
	dropped := weak.Make(tried)
	testrig.WaitFor(t, "the unused one to go", func() bool {
		runtime.GC()
		return dropped.Value() == nil
	})
	again, err := c.get(`{"type": "null"}`)
	require.NoError(t, err)
	assert.Same(t, used, again)
	anew, err := c.get(`{"type": "string"}`)
	require.NoError(t, err)
	assert.NoError(t, anew.check(&model.Message{Body: []byte(`"text"`)}))
}

func BenchmarkCheck(b *testing.B) {
	usual := map[string]trial{
		"an order of 1 KiB": {order, `{"id": 1, "items": [` + list(28, `{"sku": "article-#", "price": 1#.5}`) + `]}`},
		"the most errors":   {`{"items": {"anyOf": [` + list(12, `{"type": "null"}`) + `]}}`, "[" + list(32_000, "1") + "]"},
	}
	for _, trials := range []map[string]trial{usual, affordable, costly} {
		for name, c := range trials {
			b.Run(name, func(b *testing.B) {
				for b.Loop() {
					_ = checked(b, c.schema, c.body)
				}
			})
		}
	}
}
