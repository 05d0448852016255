package expression

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWholeNumbersStayWhole(t *testing.T) {
	const body = `{"id": 1234567890123456789, "next": 1234567890123456790, "ids": [1234567890123456790, 1234567890123456789],
		"top": 18446744073709551615, "point": 1234567890123456789.0, "exp": 1.234567890123456789e18, "huge": 1e30,
		"k": 1e3, "one": 1.0, "million": 1000000, "edge": 9007199254740991, "half": 0.5, "text": "1234567890123456789",
		"rows": [{"n": 9007199254740991}, {"n": 2}], "owner": {"id": 1234567890123456789, "level": 1}}`
	requireTrue(t, body,
		`body.id == 1234567890123456789`, `body.next != 1234567890123456789`, `body.id != body.next`,
		`body.id < body.next`, `body.next > body.id`, `!(body.next <= body.id)`, `!(body.id >= body.next)`,
		`1234567890123456788 < body.id < 1234567890123456790`,
		`body.point == body.id`, `body.exp == body.id`, `body.next != 1234567890123456789.0`, `body.k == 1000`, `body.one == 1`,
		`body.huge == 1e30`, `body.huge + 1 > 1e30`, `body.huge == 10 ** 30`,
		`body.top == 18446744073709551615`, `body.top != 18_446_744_073_709_551_614`, `"ü" != "" && body.top == 18446744073709551615`,

		`body.id in [1234567890123456789]`, `body.next not in [1, 1234567890123456789]`, `1234567890123456791 not in body.ids`,
		`body.id in 1..1234567890123456789`, `body.next not in 1..body.id`, `body.top not in 1..18446744073709551614`,
		`body.half not in 0..1`, `body.missing not in 0..1`, `(body.id..body.next) == [body.id, body.next]`,
		`body.ids != [body.id, body.next]`, `body.owner == {id: 1234567890123456789, level: 1}`, `body.owner != {id: body.next, level: 1}`,
		`count(body.ids, # == body.id) == 1`, `len(body.ids[:body.id]) == 2`, `get(body.ids, body.id) == nil`,

		`body.next - body.id == 1`, `body.id + 1 == body.next`, `body.edge + 2 == 9007199254740993`, `body.id * 1.0 != body.next`,
		`body.id * 100 == 123456789012345678900`, `body.id / 3 == 411522630041152263`, `body.id / 1 != body.next`,
		`body.id % 10 == 9`, `body.k % 7 == 6`, `-body.k % 7 == -6`, `body.top % 18446744073709551614 == 1`,
		`2 ** 64 - 1 == body.top`, `3 ^ 40 == 12157665459056928801`, `-body.id == -1234567890123456789`, `-body.id != -body.next`,
		`9223372036854775807 + 1 == 9223372036854775808`, `4294967296 * 4294967296 > 0`, `-(-9223372036854775807 - 1) > 0`,
		`body.huge ** 11 > 1e308`, `2 ** body.id > 1e308`, `body.id / 0 > 1e308`,

		`string(body.id) == body.text`, `string(body.million) == "1000000"`, `string(body.k) == "1000"`, `string(body.one) == "1"`,
		`string([body.million, {a: body.id}]) == "[1000000 map[a:1234567890123456789]]"`, `string(body.half) == "0.5"`,
		`int(body.id) == 1234567890123456789`, `int(body.text) != body.next`, `int(body.top) == body.top`, `int("18446744073709551615") == body.top`,
		`float(body.id) != body.next`, `float(body.text) == body.id`, `float(body.text) != body.next`,
		`sum(body.ids) == 2469135780246913579`, `sum(body.rows, .n) == 9007199254740993`, `sum([body.id, 1]) == body.next`,
		`min(body.ids) == body.id`, `max(body.id, body.next) == body.next`, `max(body.half, body.ids, 3) == body.next`,
		`abs(-body.id) == body.id`, `abs(-body.id) != body.next`, `round(body.id) != body.next`, `ceil(body.id) == body.id`,
		`floor(1234567890123456789) != body.next`,

		`body.id > body.half`, `body.id * body.half > 6.1e17`, `body.k + body.half == 1000.5`, `body.k / 16 == 62.5`,
		`type(body.id) == "float"`, `type(body.k) == "float"`, `type(int(body.id)) == "int"`,
	)
}

func TestArithmeticWithoutAnAnswerFails(t *testing.T) {
	for source, want := range map[string]string{
		`body.id % 0 == 1`:          "divide by zero (line 1, column 9)",
		`body.half % 2 == 1`:        "invalid operation",
		`body.id > body.text`:       "float64 > string",
		`sum([body.text]) > 0`:      "string + int (line 1, column 1)",
		`max(body.id, body.no) > 0`: "invalid argument for max",
	} {
		_, err := runFilter(t, source, `{"id": 1234567890123456789, "half": 0.5, "text": "x"}`)
		assert.ErrorContains(t, err, want, source)
	}
}

func TestArithmeticOnWholeNumbersIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Near the powers of two where a float64 begins to round, and an int overflows.
	draw := func() *big.Int {
		n := new(big.Int).Lsh(big.NewInt(int64(1-2*random.IntN(2))), pick[uint](random, 3, 26, 27, 32, 52, 53, 54, 62, 63, 64, 100))
		return n.Add(n, big.NewInt(int64(random.IntN(5)-2)))
	}
	for range 150 {
		a, b := draw(), draw()
		body := fmt.Sprintf(`{"a": %v, "b": %v}`, a, b)
		x, y := pick(random, "body.a", "int(body.a)", "("+a.String()+")"), pick(random, "body.b", "int(body.b)", "("+b.String()+")")
		smaller := a
		if b.Cmp(a) < 0 {
			smaller = b
		}
		for form, want := range map[string]any{
			"%s + %s": new(big.Int).Add(a, b), "%s - %s": new(big.Int).Sub(a, b), "%s * %s": new(big.Int).Mul(a, b),
			"%s %% %s": new(big.Int).Rem(a, b), "%s * %s / %[2]s": a, "min(%s, %s)": smaller,
			"%s < %s": a.Cmp(b) < 0, "%s == %s": a.Cmp(b) == 0,
		} {
			source := fmt.Sprintf(`string(%s) == "%v"`, fmt.Sprintf(form, x, y), want)
			got, err := runFilter(t, source, body)
			assert.True(t, got, "%s on %s: %v", source, body, err)
		}
	}
}
