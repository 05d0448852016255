package expression

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func transformed(t *testing.T, source, body string) (string, error) {
	t.Helper()
	compiled, err := Compiler{}.Transform(source)
	require.NoError(t, err, source)
	result, err := compiled(&model.Message{Name: "order.paid", Meta: map[string]string{"region": "eu"}, Body: []byte(body)})
	return string(result), err
}

func TestATransformGivesItsValueAsJSON(t *testing.T) {
	const body = `{"order": 1000000, "id": 12345678901234567890, "note": "a \"b\" <c>\n", "items": [{"sku": "x", "n": 2}, {"sku": "y", "n": 0.5}]}`
	for source, want := range map[string]string{
		`{"text": "Order " + string(body.order)}`:      `{"text":"Order 1000000"}`,
		`{id: body.id, next: body.id + 1}`:             `{"id":12345678901234567890,"next":12345678901234567891}`,
		`{name: name, meta: meta, gone: body.missing}`: `{"gone":null,"meta":{"region":"eu"},"name":"order.paid"}`,
		`body.note`:                                    `"a \"b\" <c>\n"`,
		`map(body.items, ({code: .sku}))`:              `[{"code":"x"},{"code":"y"}]`,
		`map(filter(body.items, .n > 1), .sku)`:        `["x"]`,
		`map(body.items, #.missing)`:                   `[null,null]`,
		`join(map(body.items, .n), ", ")`:              `"2, 0.5"`,
		`replace(body.note, "<", "&lt;")`:              `"a \"b\" &lt;c>\n"`,
		`{data: toJSON(body.items[0])}`:                `{"data":"{\"n\":2,\"sku\":\"x\"}"}`,
		`[date("2026-01-02"), split(name, "."), 1..2]`: `["2026-01-02T00:00:00Z",["order","paid"],[1,2]]`,
	} {
		got, err := transformed(t, source, body)
		require.NoError(t, err, source)
		assert.Equal(t, want, got, source)
	}
	got, err := transformed(t, `{event: name}`, "not JSON")
	require.NoError(t, err)
	assert.JSONEq(t, `{"event":"order.paid"}`, got)
}

func TestATransformThatFailsSaysWhy(t *testing.T) {
	large := `{"s": "` + strings.Repeat("x", 1<<20) + `", "control": "` + strings.Repeat(`\u0001`, 200_000) + `"}`
	for _, c := range []struct{ source, body, want string }{
		{`body.a`, `<xml/>`, "the body is not JSON"},
		{`"Order " + body.order`, `{"order": 7}`, "string + float64"},
		{`1 / body.n`, `{"n": 0}`, "1 / 0"},
		{`$env`, `{}`, "$env cannot"},
		{`join(body.a, ",")`, `{}`, "join needs a list, not nil"},
		{`replace(body.a, "a", "b")`, `{"a": 1}`, "replace needs text"},
		{`[body, body, body, body, body]`, large, "limit of 4 MiB"},
		{`[body.control, body.control, body.control, body.control]`, large, "limit of 4 MiB"},
		{`len(map(1..50000, body.s + "x"))`, large, "limit of 4 MiB"},
		{`len(join(1..50000, body.s))`, large, "limit of 4 MiB"},
		{`len(replace(body.s, "x", body.s))`, large, "limit of 4 MiB"},
		{`map(1..400, len(map(1..400, 1)))`, `{}`, "100000 steps"},
	} {
		_, err := transformed(t, c.source, c.body)
		assert.ErrorContains(t, err, c.want, c.source)
	}
}

func TestOnlyATransformBuildsValues(t *testing.T) {
	for _, source := range []string{`map(body, #) == []`, `join(body, "") == ""`, `toJSON(body) == ""`, `replace(name, "a", "b") == ""`} {
		_, err := Compiler{}.Filter(source)
		require.Error(t, err, source)
		_, err = Compiler{}.Transform(source)
		assert.NoError(t, err, source)
	}
}
