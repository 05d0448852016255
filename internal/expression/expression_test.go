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
	} {
		_, err := Compiler{}.Filter(source)
		assert.ErrorContains(t, err, "not a valid expression", "%.40s", source)
	}
}
