package contract

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// Numbers are compared exactly, so 1e999999 would be a million digits.
const maxNumberBytes, maxExponent = 100, 400

var errNumber = fmt.Errorf("has a number of more than %d characters, or with an exponent beyond %d", maxNumberBytes, maxExponent)

// measure is the size of a JSON value. Objects counts the booleans too, as either can be a schema.
type measure struct{ values, objects, depth, bytes int }

func (m *measure) add(value any, depth int) error {
	m.values, m.bytes, m.depth = m.values+1, m.bytes+2, max(m.depth, depth)
	switch v := value.(type) {
	case bool:
		m.objects++
	case string:
		m.bytes += len(v)
	case json.Number:
		m.bytes += len(v)
		return checkNumber(string(v))
	case []any:
		for _, item := range v {
			if err := m.add(item, depth+1); err != nil {
				return err
			}
		}
	case map[string]any:
		m.objects++
		for name, item := range v {
			m.bytes += len(name)
			if err := m.add(item, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func measureOf(value any) (m measure) {
	_ = m.add(value, 1) // the whole has been measured without an error
	return m
}

func checkNumber(text string) error {
	if len(text) > maxNumberBytes {
		return errNumber
	}
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		if exponent, err := strconv.Atoi(text[at+1:]); err != nil || exponent > maxExponent || exponent < -maxExponent {
			return errNumber
		}
	}
	return nil
}

// uniqueItems stands in for the library's, whose hash is the same for items that differ only in
// signs or nesting. Thousands of those would each be compared with all others.
type uniqueItems struct{}

// Validate implements jsonschema.SchemaExt.
func (uniqueItems) Validate(ctx *jsonschema.ValidatorContext, value any) {
	items, _ := value.([]any)
	places := make(map[string]int, len(items))
	for i, item := range items {
		key := string(appendKey(nil, item))
		if first, repeated := places[key]; repeated {
			ctx.AddError(&kind.UniqueItems{Duplicates: [2]int{first, i}})
			return
		}
		places[key] = i
	}
}

// appendKey appends what is the same for equal values only.
func appendKey(key []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return strconv.AppendQuote(key, v)
	case json.Number:
		exact, _ := new(big.Rat).SetString(string(v)) // checkNumber has passed it
		return append(key, exact.RatString()...)
	case []any:
		key = append(key, '[')
		for _, item := range v {
			key = append(appendKey(key, item), ',')
		}
		return append(key, ']')
	case map[string]any:
		key = append(key, '{')
		for _, name := range slices.Sorted(maps.Keys(v)) {
			key = append(appendKey(strconv.AppendQuote(key, name), v[name]), ',')
		}
		return append(key, '}')
	}
	return fmt.Append(key, value)
}
