package expression

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func runFilter(t *testing.T, source, body string) (bool, error) {
	t.Helper()
	filter, err := Compiler{}.Filter(source)
	require.NoError(t, err, source)
	return filter(&model.Message{Name: "order", Meta: map[string]string{"region": "eu"}, Body: []byte(body)})
}

func TestFiltersSeeNameMetaAndBody(t *testing.T) {
	const body = `{"total": 120, "paid": true, "items": [{"sku": "a"}, {"sku": "b"}]}`
	for source, want := range map[string]bool{
		`name == "order" && meta.region == "eu"`: true,
		`meta.missing == "x"`:                    false,
		`body.total > 100`:                       true,
		`body.total == 120 and body.paid`:        true,
		`body.paid`:                              true,
		`body.missing`:                           false,
		`any(body.items, .sku == "b")`:           true,
		`count(body.items, {.sku == "c"}) > 0`:   false,
		`body.coupon?.code == "X"`:               false,
		`upper(name) matches "^ORD"`:             true,
	} {
		got, err := runFilter(t, source, body)
		require.NoError(t, err, source)
		assert.Equal(t, want, got, source)
	}
}

func TestAFilterThatCannotDecideFails(t *testing.T) {
	_, err := runFilter(t, `body.total > 100`, "not JSON")
	assert.ErrorContains(t, err, "not JSON")
	for _, source := range []string{`body.total > 100`, `body.text`} {
		_, err = runFilter(t, source, `{"text": "x"}`)
		assert.Error(t, err, source)
	}
	wanted, err := runFilter(t, `meta.region == "eu"`, "not JSON")
	require.NoError(t, err, "the body is not looked at")
	assert.True(t, wanted)
}

func TestAnExpressionsCostIsBounded(t *testing.T) {
	list := "[" + strings.Repeat("1,", 1000) + "1]"
	_, err := runFilter(t, `all(body, all(body, all(body, true)))`, list)
	assert.ErrorContains(t, err, "more than 100000 steps")
	_, err = runFilter(t, `len(1..100000000) > 0`, "{}")
	assert.ErrorContains(t, err, "memory budget")
	for _, source := range []string{
		`let a = name + name; a == ""`, `repeat(name, 1000000) == ""`, `reduce(body, #acc + #acc, "x") == ""`, `len(map(body, name + "x")) > 0`,
		strings.Repeat("true && ", 500) + "true", `title == "x"`, `name`, `(`,
		strings.Repeat("(", 60) + "body" + strings.Repeat(" ?: body)", 60),
	} {
		_, err := Compiler{}.Filter(source)
		assert.ErrorContains(t, err, "not a valid expression", "%.40s", source)
	}
}

// requireTrue runs each filter, and its opposite.
func requireTrue(t *testing.T, body string, sources ...string) {
	t.Helper()
	for _, source := range sources {
		for source, want := range map[string]bool{source: true, "!(" + source + ")": false} {
			got, err := runFilter(t, source, body)
			if assert.NoError(t, err, source) {
				assert.Equal(t, want, got, source)
			}
		}
	}
}

func TestMistakesAreFoundWhenAnExpressionIsSaved(t *testing.T) {
	for source, want := range map[string]string{
		`name > 1`:                    "mismatched types string and int",
		`1 + 1`:                       "expected bool",
		`abs(name) > 0`:               "invalid argument for abs",
		`$int(1) == 1`:                "unknown name $int",
		`body.n == 1e999`:             "invalid float literal",
		`18446744073709551616 > nope`: "unknown name nope (line 1, column 24)",
	} {
		_, err := Compiler{}.Filter(source)
		assert.ErrorContains(t, err, want, source)
	}
}

func TestSuccessWhenReadsAnAnswerAsAFilterReadsAMessage(t *testing.T) {
	succeeded, err := Compiler{}.SuccessWhen(`status in 200..202 && !body.error && body.id == 1234567890123456789`)
	require.NoError(t, err)
	for body, want := range map[string]bool{`{"id": 1234567890123456789}`: true, `{"id": 1234567890123456790}`: false} {
		got, err := succeeded(200, gzipped([]byte("\ufeff"+body)))
		require.NoError(t, err)
		assert.Equal(t, want, got, body)
	}
}

func BenchmarkFilter(b *testing.B) {
	filter, err := Compiler{}.Filter(`meta.region == "eu" && body.total > 100 && any(body.items, .sku == "b")`)
	require.NoError(b, err)
	m := &model.Message{Meta: map[string]string{"region": "eu"}, Body: []byte(`{"id": 12345, "total": 120.5, "items": [{"sku": "a", "n": 1}, {"sku": "b", "n": 2}]}`)}
	for b.Loop() {
		if wanted, err := filter(m); !wanted {
			b.Fatal(err)
		}
	}
}
