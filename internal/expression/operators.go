package expression

import (
	"fmt"
	"maps"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/vm/runtime"
)

// These replace the operators and functions of Expr that would round a whole number or let it overflow.
// Each leaves all other values to Expr, and fails as Expr does: by a panic, which its machine makes an error.
var (
	comparisons = map[string]func(a, b any) bool{
		"==": equal,
		"!=": func(a, b any) bool { return !equal(a, b) },
		"<":  less,
		">":  more,
		"<=": comparison(runtime.LessOrEqual),
		">=": comparison(runtime.MoreOrEqual),
		"in": in,
	}
	arithmetic = map[string]func(a, b any) any{
		"+":  exactly(runtime.Add, (*big.Int).Add),
		"-":  exactly(runtime.Subtract, (*big.Int).Sub),
		"*":  exactly(runtime.Multiply, (*big.Int).Mul),
		"/":  divide,
		"%":  remainder,
		"**": power,
		"^":  power,
	}
	conversions = map[string]func(value any) any{
		"negate": signChange(runtime.Negate, (*big.Int).Neg),
		"abs":    signChange(builtin.Abs, (*big.Int).Abs),
		"ceil":   keepingWhole(builtin.Ceil),
		"floor":  keepingWhole(builtin.Floor),
		"round":  keepingWhole(builtin.Round),
		"float":  toFloat,
		"int":    toInt,
		"index":  toIndex,
		"string": func(value any) any { return builtin.String(inDigits(value)) },
		"type":   func(value any) any { return builtin.Type(native(value)) },
	}

	less, more = comparison(runtime.Less), comparison(runtime.More)
	sameScalar = comparison(runtime.Equal)
)

// replacements declares them to Expr. Only a rewritten expression can name them.
var replacements = func() []expr.Option {
	options := []expr.Option{
		expr.Function("$min", extreme("min", more)),
		expr.Function("$max", extreme("max", less)),
		expr.Function("$inRange", func(args ...any) (any, error) { return inRange(args[0], args[1], args[2]), nil }),
	}
	for name, f := range comparisons {
		options = append(options, expr.Function("$"+name, func(args ...any) (any, error) { return f(args[0], args[1]), nil }))
	}
	for name, f := range arithmetic {
		options = append(options, expr.Function("$"+name, func(args ...any) (any, error) { return f(args[0], args[1]), nil }))
	}
	for name, f := range conversions {
		options = append(options, expr.Function("$"+name, func(args ...any) (any, error) { return f(args[0]), nil }))
	}
	return options
}()

func comparison(holds func(a, b any) bool) func(a, b any) bool {
	return func(a, b any) bool {
		if isLarge(a) && isLarge(b) {
			if x, y, ok := bothExact(a, b); ok {
				return holds(x.Cmp(y), 0)
			}
		}
		return holds(native(a), native(b))
	}
}

func equal(a, b any) bool {
	if x, ok := a.(map[string]any); ok {
		y, ok := b.(map[string]any)
		return ok && maps.EqualFunc(x, y, equal)
	}
	x, y := reflect.ValueOf(a), reflect.ValueOf(b)
	if x.Kind() != reflect.Slice || y.Kind() != reflect.Slice {
		return sameScalar(a, b)
	}
	same := x.Len() == y.Len()
	for i := 0; same && i < x.Len(); i++ {
		same = equal(x.Index(i).Interface(), y.Index(i).Interface())
	}
	return same
}

func in(value, collection any) bool {
	list := reflect.ValueOf(collection)
	if list.Kind() != reflect.Slice {
		return runtime.In(native(value), native(collection))
	}
	for i := range list.Len() {
		if equal(list.Index(i).Interface(), value) {
			return true
		}
	}
	return false
}

// inRange is "value in from..to", without the list.
func inRange(value, from, to any) bool {
	_, isDuration := value.(time.Duration)
	return isNumeric(value) && !isDuration && equal(value, toInt(value)) && !less(value, toInt(from)) && !more(value, toInt(to))
}

func exactly(usual func(a, b any) any, exactOperator func(z, x, y *big.Int) *big.Int) func(a, b any) any {
	return func(a, b any) any {
		result := usual(native(a), native(b))
		// An int that has overflowed may look small, so the operands decide.
		if p, q := magnitude(a), magnitude(b); p+q >= exactLimit || p*q >= exactLimit {
			if x, y, ok := bothExact(a, b); ok {
				return withTypeOf(result, exactOperator(new(big.Int), x, y))
			}
		}
		return result
	}
}

func divide(a, b any) any {
	if isLarge(a) {
		if x, y, ok := bothExact(a, b); ok && y.Sign() != 0 {
			if quotient, rest := new(big.Int).QuoRem(x, y, new(big.Int)); rest.Sign() == 0 {
				return floatOrWhole(quotient)
			}
		}
	}
	return runtime.Divide(native(a), native(b))
}

func remainder(a, b any) any {
	x, y, ok := bothExact(a, b)
	switch {
	case !ok:
		return runtime.Modulo(native(a), native(b))
	case y.Sign() == 0:
		panic("integer divide by zero")
	}
	return intOrWhole(new(big.Int).Rem(x, y))
}

func power(a, b any) any {
	result := runtime.Exponent(native(a), native(b))
	// A finite result bounds the work.
	if isLarge(result) && !math.IsInf(result, 0) {
		if x, y, ok := bothExact(a, b); ok {
			return floatOrWhole(new(big.Int).Exp(x, y, nil))
		}
	}
	return result
}

func signChange(usual func(any) any, exactOperator func(z, x *big.Int) *big.Int) func(any) any {
	return func(value any) any {
		result := usual(native(value))
		if n, ok := largeExact(value); ok {
			return withTypeOf(result, exactOperator(new(big.Int), n))
		}
		return result
	}
}

// keepingWhole is for a function that gives a float, and leaves a whole number as it is.
func keepingWhole(usual func(any) any) func(any) any {
	return func(value any) any {
		if n, ok := largeExact(value); ok {
			return floatOrWhole(n)
		}
		return usual(value)
	}
}

func toFloat(value any) any {
	if text, ok := value.(string); ok {
		if number, ok := parseNumber(text); ok {
			return number
		}
	}
	return keepingWhole(builtin.Float)(value)
}

func toInt(value any) any {
	switch v := value.(type) {
	case wholeNumber:
		return intOrWhole(v.value)
	case float64:
		if isLarge(v) && !math.IsInf(v, 0) {
			n, _ := big.NewFloat(v).Int(nil)
			return intOrWhole(n)
		}
	case string:
		if len(v) <= maxExactLength {
			if n, ok := new(big.Int).SetString(v, 10); ok {
				return intOrWhole(n)
			}
		}
	}
	return builtin.Int(value)
}

// toIndex is for where Expr wants a position or the end of a range.
func toIndex(value any) any {
	if whole, ok := value.(wholeNumber); ok {
		return native(intOrWhole(whole.value))
	}
	return value
}

// inDigits returns a copy in which no whole number will be printed like 1e+06.
func inDigits(value any) any {
	switch v := value.(type) {
	case float64:
		if v == math.Trunc(v) && !isLarge(v) {
			return strconv.FormatFloat(v, 'f', 0, 64)
		}
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = inDigits(item)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(v))
		for key, item := range v {
			object[key] = inDigits(item)
		}
		return object
	}
	return value
}

// extreme is min or max, of numbers and of lists of them.
func extreme(name string, isBeaten func(best, other any) bool) func(args ...any) (any, error) {
	var search func(best any, list reflect.Value) any
	search = func(best any, list reflect.Value) any {
		for i := range list.Len() {
			item := list.Index(i).Interface()
			switch {
			case reflect.ValueOf(item).Kind() == reflect.Slice:
				best = search(best, reflect.ValueOf(item))
			case !isNumeric(item):
				panic(fmt.Sprintf("invalid argument for %s (type %T)", name, item))
			case best == nil || isBeaten(best, item):
				best = item
			}
		}
		return best
	}
	return func(args ...any) (any, error) {
		if len(args) == 1 && reflect.ValueOf(args[0]).Kind() != reflect.Slice {
			return args[0], nil
		}
		return search(nil, reflect.ValueOf(args)), nil
	}
}

// isNumeric is true also of a duration.
func isNumeric(value any) bool {
	v := reflect.ValueOf(native(value))
	return v.CanInt() || v.CanUint() || v.CanFloat()
}
