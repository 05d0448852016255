package contract

import (
	"encoding/json"
	"errors"
	"slices"
)

// A step is about what one instruction of a pattern takes for one character.
const (
	// A body may take baseSteps, and stepsPerByte more for each of its bytes, up to maxSteps.
	baseSteps, stepsPerByte, maxSteps = 1_000_000, 300, 40_000_000
	// A check of more than heavySteps is heavy.
	heavySteps = 2_000_000
	// visitSteps is for checking one value against one subschema, numberSteps for reading
	// a number exactly, and partSteps for passing a property or an item.
	visitSteps, numberSteps, partSteps = 40, 60, 5
)

var (
	errTooCostly  = errors.New("the body is too costly to check against BodySchema: send less at once, or simplify the schema's patterns and alternatives")
	errDynamicRef = errors.New("has a $dynamicRef or a $recursiveRef, which are not supported; use $ref")
)

// budget is the steps that are left for one body.
type budget struct{ left int }

func allowedSteps(bodyBytes int) int {
	return min(baseSteps+stepsPerByte*min(bodyBytes, maxSteps/stepsPerByte), maxSteps)
}

func (b *budget) spend(steps int) bool {
	b.left -= steps
	return b.left >= 0
}

// covers charges the most that the library can take to check a value, as if it tried every alternative.
// Depth counts the checks that are under way, since an error copies their path.
func (b *budget) covers(r *rule, value any, depth int) bool {
	if !b.spend(visitSteps + depth) {
		return false
	}
	var covered bool
	switch v := value.(type) {
	case string:
		if !r.takes("string") {
			return true
		}
		covered = b.coversText(r, v)
	case json.Number:
		covered = !r.numeric && r.choices == 0 || b.spend(numberSteps*(1+r.choices))
	case []any:
		// For unevaluatedItems and unevaluatedProperties the library lists the parts before it looks at the type.
		if covered = b.spend(partSteps * len(v)); !r.takes("array") {
			return covered
		}
		covered = b.coversItems(r, v, depth)
	case map[string]any:
		if covered = b.spend(partSteps * len(v)); !r.takes("object") {
			return covered
		}
		covered = b.coversProperties(r, v, depth)
	default:
		covered = b.spend(r.choices)
	}
	return covered && b.coversAll(r.same, value, depth)
}

func (r *rule) takes(jsonType string) bool {
	return len(r.types) == 0 || slices.Contains(r.types, jsonType)
}

func (b *budget) coversAll(rules []*rule, value any, depth int) bool {
	for _, r := range rules {
		if !b.covers(r, value, depth+1) {
			return false
		}
	}
	return true
}

func (b *budget) coversText(r *rule, text string) bool {
	steps := r.choices + len(text)/4
	if r.formatted {
		steps += visitSteps + 2*len(text)
	}
	return b.spend(steps) && (r.pattern == nil || b.coversMatch(r.pattern, text))
}

func (b *budget) coversItems(r *rule, items []any, depth int) bool {
	b.spend(numberSteps * r.choiceParts)
	if r.unique {
		size := measureOf(items)
		b.spend(numberSteps*size.values + size.bytes)
	}
	for i, item := range items {
		if i < len(r.firstItems) && !b.covers(r.firstItems[i], item, depth+1) || !b.coversAll(r.anyItems, item, depth) {
			return false
		}
	}
	return b.left >= 0
}

func (b *budget) coversProperties(r *rule, properties map[string]any, depth int) bool {
	b.spend(partSteps*r.names + numberSteps*r.choiceParts)
	for name, value := range properties {
		own := r.properties[name]
		if !b.spend(len(name)/16) || own != nil && !b.covers(own, value, depth+1) {
			return false
		}
		matched := own != nil
		for p, sub := range r.byPattern {
			if !b.coversMatch(p, name) {
				return false
			}
			if p.MatchString(name) {
				matched = true
				b.covers(sub, value, depth+1)
			}
		}
		if !matched && !b.coversAll(r.otherProperties, value, depth) || !b.coversAll(r.propertyNames, name, depth) {
			return false
		}
	}
	return b.left >= 0
}
