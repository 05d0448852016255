package expression

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/expr-lang/expr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func TestAMissingFieldCountsAsFalse(t *testing.T) {
	requireTrue(t, `{"yes": true, "null": null, "items": [{"gift": true}, {}], "flags": [true, null]}`,
		`!body.test`, `not body.null`, `!body.coupon?.valid`, `body.test || body.yes`, `!(body.test && body.yes)`, `!(body.yes and body.test)`,
		`body.test ? false : true`, `if body.test { false } else { true }`, `body.test ?: true`, `(body.test ?? 7) == 7`, `body.test == nil`,
		`any(body.items, !.gift)`, `!all(body.items, .gift)`, `none(body.items, .test)`, `one(body.items, .gift)`,
		`count(body.items, .gift) == 1`, `count(body.flags) == 1`, `len(filter(body.items, .gift)) == 1`, `find(body.items, .test) == nil`,
	)
	_, err := runFilter(t, `!body.text`, `{"text": "no"}`)
	require.Error(t, err, "only nil stands in for false")
}

func TestAMissingHeaderIsNilAndEmpty(t *testing.T) {
	requireTrue(t, `{"header": "zone"}`,
		`meta.zone == nil`, `nil == meta["zone"]`, `meta[body.header] == nil`, `meta?.zone == nil`, `$env.meta.zone == nil`, `meta.region != nil`,
		`(meta.zone ?? "a") == "a"`, `(meta.zone ?? meta.area ?? meta.region) == "eu"`, `(meta.zone ?? meta.area) == nil`,
		`meta.zone in [nil, "a"]`, `meta.region not in [nil, "a"]`, `get(meta, "zone") != "a"`, `"zone" not in meta`,
		`meta.zone == ""`, `meta.zone in ["", "a"]`, `lower(meta.zone) + "a" == "a"`, `len(meta.zone) == 0`, `(meta.zone ?? meta.area) == ""`,
		`meta.zone != body.zone`,
	)
	isMissing, err := Compiler{}.Filter(`meta.zone == nil`)
	require.NoError(t, err)
	for want, meta := range map[bool]map[string]string{true: nil, false: {"zone": ""}} {
		got, err := isMissing(&model.Message{Meta: meta})
		require.NoError(t, err)
		require.Equal(t, want, got, meta)
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// grammar has the forms of a condition (B), a number (N), a small whole number (I), a text (T), a list (L) and any value (V).
// The forms of the first row of each hold no other of their kind.
var grammar = map[string][2][]string{
	"B": {
		{"true", "false", "body.yes", "body.no", "body.missing", "body.object?.missing"},
		{
			"!<B>", "(<B> && <B>)", "(<B> or <B>)", "(<B> ? <B> : <B>)", "(<B> ?: <B>)", "(body.missing ?? <B>)", "(body.no ?? <B>)",
			"(<N> == <N>)", "(<N> != <N>)", "(<N> < <N>)", "(<N> >= <N>)", "(<N> <= <N> < <N>)", "(<N> > <N>)",
			"(<V> == <V>)", "(<T> == <T>)", "(<T> < <T>)", "(<N> == nil)", "(<L> == <L>)",
			"(<V> in <L>)", "(<N> not in <I>..<I>)", "(int(<N>) in 1..100000000)", `(<V> in ["", "eu"])`, "(<T> in body)", "(<T> in meta)",
			"(<T> contains <T>)", `(<T> matches "^e")`, "any(<L>, # > <N>)", "(all(<L>, # > <N>) && all(body.mixed, # < <N>))",
			"(all(body.mixed, # > 0) && all(body.mixed, # < <N>))", "none(<L>, <B>)", "one(<L>, # == <N>)", "(count(body.mixed, # > <N>) > 0)",
			`(date("2020-01-01") + <I> * duration("1h") < date("2020-01-02"))`, `(sum([duration("1s"), duration("1m")]) > duration("1m"))`,
			`(max(duration("1s"), duration("1m")) == duration("1m"))`, `(<N> * duration("1s") > 2e9)`,
		},
	},
	"N": {
		{"0", "2", "7", "0.5", "2.0", "1e2", "body.a", "body.b", "body.a", "body.b", "body.object.n", "len(name)"},
		{
			"(<N> + <N>)", "(<N> - <N>)", "(<N> * <N>)", "(<N> / <N>)", "(<I> % <I>)", "(<I> ** <I>)", "(-<N>)", "(body.missing ?? <N>)", "(<N> ?? <V>)", "(<B> ? <N> : <N>)",
			"abs(<N>)", "ceil(<N>)", "floor(<N>)", "round(<N>)", "int(<N>)", "float(<N>)", "int(<T>)", "float(<T>)", "min(<N>, <N>)", "max(<L>)",
			"min(<L>, <N>)", "max(<V>)", "sum(<L>)", "sum(<L>, # * <N>)", "count(<L>, # < <N>)", "len(<L>)", "first(<L>)", "<L>[<I>]", "get(<L>, <I>)",
			"find(<L>, # > <N>)",
		},
	},
	"I": {{"0", "1", "3", "-1", "body.small", "int(body.small)", "len(body.list)"}},
	"T": {
		{`""`, `"eu"`, `"12"`, `"float"`, `"int"`, "name", "meta.region", "meta.missing", "body.text"},
		{"string(<I>)", "string(<L>)", "string(body.a)", "type(<V>)", "type(<N>)", "upper(<T>)", "(<T> + <T>)"},
	},
	"L": {
		{"body.list", "body.list", "body.mixed", "[]", "[1, 2.5]", "(1..3)"},
		{"[<I>, <I>]", "filter(body.list, # > <N>)", "body.list[<I>:]", "(<I>..<I>)"},
	},
	"V": {{"body.missing", "body.text", "body.a", "body.object", "body.yes"}, {"<N>", "<T>", "<L>"}},
}

var placeholder = regexp.MustCompile(`<[A-Z]>`)

func randomSource(random *rand.Rand, kind string, depth int) string {
	forms := grammar[kind][1]
	if depth == 0 || forms == nil || random.IntN(6) == 0 {
		forms = grammar[kind][0]
	}
	return placeholder.ReplaceAllStringFunc(pick(random, forms...), func(part string) string {
		return randomSource(random, part[1:2], depth-1)
	})
}

func randomBody(random *rand.Rand, numbers ...string) string {
	n := func() string { return pick(random, numbers...) }
	return fmt.Sprintf(`{"a":%s,"b":%s,"small":%d,"yes":true,"no":false,"text":%q,"list":[%s,%s,%s],"mixed":[%s,null,"eu"],"object":{"n":%s}}`,
		n(), n(), random.IntN(4), pick(random, "", "eu", "12", "2.5", "Köln 😀"), n(), n(), n(), n(), n())
}

var smallNumbers = []string{"0", "-0", "1", "2", "2.0", "-3", "7", "0.5", "-2.5", "0.1", "1e2", "12"}

// Stored expressions were written for Expr as it is, on a body whose numbers are all float64 and headers that are "" if missing.
// Wherever that gives a result, rewriting gives the same. The grammar leaves out only what is meant to differ: numbers from
// 2^53 up, string() from a million up, a header tested for nil, and an object compared with one that is written out.
func TestRewritingKeepsTheResultsOfPlainExpr(t *testing.T) {
	random, compared := rand.New(rand.NewPCG(3, 4)), 0
	for range 2000 {
		kind, options := pick(random, "B", "B", "N", "T"), []expr.Option{expr.Env(messageInput{})}
		if kind == "B" {
			options = append(options, expr.AsBool())
		}
		source := randomSource(random, kind, 3)
		plain, err := expr.Compile(source, options...)
		rewritten, rewrittenErr := compile(source, options...)
		require.Equal(t, err == nil, rewrittenErr == nil, "%s: %v, %v", source, err, rewrittenErr)
		for i := 0; i < 4 && err == nil; i++ {
			m := &model.Message{Name: "order", Meta: map[string]string{"region": "eu"}, Body: []byte(randomBody(random, smallNumbers...))}
			input := messageInput{Name: m.Name, Meta: m.Meta}
			require.NoError(t, json.Unmarshal(m.Body, &input.Body))
			want, err := expr.Run(plain, input)
			if err != nil || isLarge(want) {
				continue
			}
			got, err := rewritten.ofMessage(m)
			assert.NoError(t, err, "%s on %s", source, m.Body)
			assert.Equal(t, fmt.Sprintf("%T %[1]v", want), fmt.Sprintf("%T %[1]v", got), "%s on %s", source, m.Body)
			compared++
		}
	}
	require.Greater(t, compared, 4000)
}
