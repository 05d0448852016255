package expression

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func routeWith(row model.MessageRow) (*model.Route, []model.Problem) {
	row.ID, row.MessageName, row.ExchangeName = 1, "order", "e"
	config := model.NewConfig(model.Rows{Messages: []model.MessageRow{row}}, Compiler{})
	return config.Routes[0], config.Problems
}

func TestATagIsTheTextOfWhatItsExpressionGives(t *testing.T) {
	route, problems := routeWith(model.MessageRow{Tags: "\uFEFF {\" Customer \": \"body.customer.id\",\r\n \"shop\": \"meta.shop\"}"})
	require.Empty(t, problems)
	for id, want := range map[string]string{
		`4711`: "4711", `"4711"`: "4711", `4711.0`: "4711", `4.711e3`: "4711", `" 4711 "`: "4711", `0.5`: "0.5", `true`: "true", `"a:B"`: "a:B",
		`12345678901234567891`: "12345678901234567891", `[2, "1", 2]`: "1 customer:2",
	} {
		tags, complete := route.Tagger(&model.Message{Body: []byte(`{"customer": {"id": ` + id + `}}`), Meta: map[string]string{"shop": "x"}})
		assert.Equal(t, "[customer:"+want+" shop:x] true", fmt.Sprint(tags, complete), id)
	}
	for _, body := range []string{
		``, `no JSON`, `{}`, `{"customer": 7}`, `{"customer": {"id": null}}`, `{"customer": {"id": {}}}`, `{"customer": {"id": "a\nb"}}`,
		`{"customer": {"id": "` + strings.Repeat("x", model.MaxKeyBytes+1) + `"}}`,
	} {
		tags, complete := route.Tagger(&model.Message{Body: []byte(body), Meta: map[string]string{"shop": "x"}})
		assert.Equal(t, "[shop:x] false", fmt.Sprint(tags, complete), body)
	}
	route, _ = routeWith(model.MessageRow{Tags: `{"n": "map(1..100, #)"}`})
	tags, complete := route.Tagger(&model.Message{})
	assert.Len(t, tags, model.MaxTagValues)
	assert.False(t, complete)
}

func TestABadCellOfTagsIsAProblemThatHoldsUpNothing(t *testing.T) {
	for cell, want := range map[string]string{
		`customer: body.id`: "must be a JSON object", `{"a": 1}`: "must be a JSON object", `{"a b": "name"}`: `has the name "a b"`,
		`{"a": "name", "A": "name"}`: `has the name "a" twice`, `{"a": "body.("}`: `has a tag "a" that is not a valid expression`,
		`{"a": ""}`: "is not a valid expression", `{"a": "1", "b": "1", "c": "1", "d": "1", "e": "1", "f": "1"}`: "more than the limit of 5",
	} {
		route, problems := routeWith(model.MessageRow{Tags: cell})
		require.Len(t, problems, 1, cell)
		assert.Contains(t, problems[0].Detail, want)
		assert.False(t, route.Invalid)
	}
	route, _ := routeWith(model.MessageRow{Tags: `{"bad": "nope", "good": "name"}`})
	tags, _ := route.Tagger(&model.Message{Name: "order"})
	assert.Equal(t, []model.Tag{"good:order"}, tags)
}
