package expression

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
)

// A number is one of three types:
//
//   - An int is a literal or a count, as in Expr.
//   - A float64 is a fraction, or a whole number below exactLimit. At or above it, it has been rounded.
//   - A wholeNumber stands where a float64 would round a whole number, or an int would overflow.
//
// So Expr's own operators are right for all numbers below exactLimit, and do the work there.
const exactLimit = 1 << 53

// maxExactLength bounds the work of reading a number. The largest float64 has 309 digits.
const maxExactLength = 1000

// wholeNumber is at least exactLimit in size, and within the range of a float64. It is never changed.
type wholeNumber struct{ value *big.Int }

func (w wholeNumber) String() string { return w.value.String() }

// parseNumber gives the same value for every way to write it: 1000, 1000.0 and 1e3.
func parseNumber(text string) (number any, ok bool) {
	rounded, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, false
	}
	if math.Abs(rounded) >= exactLimit && len(text) <= maxExactLength {
		if exact, ok := new(big.Rat).SetString(text); ok && exact.IsInt() {
			return wholeNumber{exact.Num()}, true
		}
	}
	return rounded, true
}

// extractWholeLiterals returns, by position, the literals that Expr would round or refuse.
// The source that it returns has a stand-in of the same length for each of the latter.
func extractWholeLiterals(source string) (string, map[int]wholeNumber) {
	tokens, _ := lexer.Lex(file.NewSource(source)) // compiling reports the mistake
	text, literals := []rune(source), map[int]wholeNumber{}
	for _, token := range tokens {
		digits := strings.ReplaceAll(token.Value, "_", "")
		if _, err := strconv.Atoi(digits); token.Kind != lexer.Number || err == nil {
			continue
		}
		number, _ := parseNumber(digits)
		if whole, ok := number.(wholeNumber); ok {
			literals[token.From] = whole
			if !strings.ContainsAny(digits, ".eE") {
				copy(text[token.From:], []rune("1"+strings.Repeat(" ", len(token.Value)-1)))
			}
		}
	}
	return string(text), literals
}

// exact returns a value as an integer, if it is a whole number that has not been rounded.
func exact(value any) (*big.Int, bool) {
	switch v := value.(type) {
	case wholeNumber:
		return v.value, true
	case int:
		return big.NewInt(int64(v)), true
	case int64: // from a method of a time
		return big.NewInt(v), true
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < exactLimit {
			return big.NewInt(int64(v)), true
		}
	}
	return nil, false
}

func bothExact(a, b any) (x, y *big.Int, ok bool) {
	if x, ok = exact(a); ok {
		y, ok = exact(b)
	}
	return x, y, ok
}

// nearestFloat reports false for what is no number.
func nearestFloat(value any) (float64, bool) {
	switch v := value.(type) {
	case wholeNumber:
		rounded, _ := v.value.Float64()
		return rounded, true
	case int:
		return float64(v), true
	case int64:
		return float64(v), true
	case float64:
		return v, true
	}
	return 0, false
}

// magnitude is 0 for what is no number.
func magnitude(value any) float64 {
	rounded, _ := nearestFloat(value)
	return math.Abs(rounded)
}

// isLarge says that a float64 might round the value.
func isLarge(value any) bool { return magnitude(value) >= exactLimit }

func largeExact(value any) (*big.Int, bool) {
	if !isLarge(value) {
		return nil, false
	}
	return exact(value)
}

// native returns a value as one that Expr knows, by rounding a wholeNumber.
func native(value any) any {
	if _, ok := value.(wholeNumber); ok {
		value, _ = nearestFloat(value)
	}
	return value
}

// floatOrWhole returns a result whose type in Expr is float. Past the range of a float64 it is infinite.
func floatOrWhole(n *big.Int) any {
	if rounded, _ := n.Float64(); math.Abs(rounded) < exactLimit || math.IsInf(rounded, 0) {
		return rounded
	}
	return wholeNumber{n}
}

// intOrWhole returns a result whose type in Expr is int.
func intOrWhole(n *big.Int) any {
	if n.IsInt64() && int64(int(n.Int64())) == n.Int64() {
		return int(n.Int64())
	}
	return floatOrWhole(n)
}

// withTypeOf returns n in place of the result that Expr gave.
func withTypeOf(result any, n *big.Int) any {
	if _, isFloat := result.(float64); isFloat {
		return floatOrWhole(n)
	}
	return intOrWhole(n)
}
