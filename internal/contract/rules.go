package contract

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxSpread bounds the subschemas that one value is checked against. Each $ref that is used twice can double them.
const maxSpread = 10_000

// rule is what the count of steps needs to know of one subschema.
type rule struct {
	place string
	// types is empty if any will do.
	types []string
	// same apply to the value itself, and the others to its parts.
	same                 []*rule
	properties           map[string]*rule
	byPattern            map[*pattern]*rule
	otherProperties      []*rule
	propertyNames        []*rule
	firstItems, anyItems []*rule
	pattern              *pattern
	// names counts those that an object is searched for, choices the values of enum and const, and choiceParts what those are made of.
	names, choices, choiceParts int
	numeric, formatted, unique  bool
	// spread is 0 before it is counted, and -1 meanwhile.
	spread int
}

// rules are those of one schema.
type rules struct {
	bySchema map[*jsonschema.Schema]*rule
	all      []*rule
	err      error
}

// newRules refuses what cannot be counted, or is too costly for any body. It also takes
// from the schema the two checks whose cost no count would bound.
func newRules(schema *jsonschema.Schema) (*rule, error) {
	r := rules{bySchema: map[*jsonschema.Schema]*rule{}}
	root := r.of(schema)
	// In this order, the same schema always gets the same error.
	slices.SortFunc(r.all, func(a, b *rule) int { return strings.Compare(a.place, b.place) })
	for _, each := range r.all {
		if r.err == nil {
			r.err = each.countSpread()
		}
	}
	return root, r.err
}

func (r *rules) of(s *jsonschema.Schema) *rule {
	if known := r.bySchema[s]; known != nil {
		return known
	}
	place, own := strings.CutPrefix(s.Location, location)
	made := &rule{place: place, properties: map[string]*rule{}, byPattern: map[*pattern]*rule{}}
	r.bySchema[s], r.all = made, append(r.all, made)
	if !own {
		r.err = errRemote(s.Location)
		return made
	}
	if s.DynamicRef != nil || s.RecursiveRef != nil {
		r.err = errDynamicRef
	}
	made.readAssertions(s)
	made.same = r.among(s.Ref, s.Not, s.If, s.Then, s.Else, s.AllOf, s.AnyOf, s.OneOf, slices.Collect(maps.Values(s.DependentSchemas)))
	made.same = append(made.same, r.among(slices.Collect(maps.Values(s.Dependencies))...)...)
	for name, sub := range s.Properties {
		made.properties[name] = r.of(sub)
	}
	for re, sub := range s.PatternProperties {
		made.byPattern[re.(*pattern)] = r.of(sub)
	}
	made.otherProperties, made.propertyNames = r.among(s.AdditionalProperties, s.UnevaluatedProperties), r.among(s.PropertyNames)
	made.firstItems, made.anyItems = r.among(s.PrefixItems), r.among(s.Items2020, s.AdditionalItems, s.Contains, s.UnevaluatedItems)
	if _, isList := s.Items.([]*jsonschema.Schema); isList {
		made.firstItems = r.among(s.Items)
	} else {
		made.anyItems = append(made.anyItems, r.among(s.Items)...)
	}
	return made
}

// among returns the rules of the library's fields, each of which may hold a subschema, a list of them, or something else.
func (r *rules) among(fields ...any) (found []*rule) {
	for _, field := range fields {
		switch f := field.(type) {
		case *jsonschema.Schema:
			if f != nil {
				found = append(found, r.of(f))
			}
		case []*jsonschema.Schema:
			for _, sub := range f {
				found = append(found, r.of(sub))
			}
		}
	}
	return found
}

func (r *rule) readAssertions(s *jsonschema.Schema) {
	if s.Types != nil {
		r.types = s.Types.ToStrings()
	}
	r.pattern, _ = s.Pattern.(*pattern)
	r.names = len(s.Required)
	for _, names := range s.DependentRequired {
		r.names += 1 + len(names)
	}
	for _, dependency := range s.Dependencies {
		names, _ := dependency.([]string)
		r.names += 1 + len(names)
	}
	var choices []any
	if s.Enum != nil {
		choices = slices.Clone(s.Enum.Values)
	}
	if s.Const != nil {
		choices = append(choices, *s.Const)
	}
	r.choices, r.choiceParts = len(choices), measureOf(choices).values-1
	r.numeric = s.Minimum != nil || s.Maximum != nil || s.ExclusiveMinimum != nil || s.ExclusiveMaximum != nil || s.MultipleOf != nil ||
		slices.Contains(r.types, "integer")
	if s.Format != nil && s.Format.Name == "regex" {
		s.Format = nil // it would compile a sender's text
	}
	r.formatted = s.Format != nil
	if r.unique = s.UniqueItems; r.unique {
		s.UniqueItems, s.Extensions = false, append(s.Extensions, uniqueItems{})
	}
}

func (r *rule) countSpread() error {
	if r.spread < 0 {
		return fmt.Errorf("has a cycle: %.200q refers to itself without going into a property or an item", r.place)
	}
	if r.spread > 0 {
		return nil
	}
	r.spread = -1
	spread := 1
	for _, sub := range r.same {
		if err := sub.countSpread(); err != nil {
			return err
		}
		spread += sub.spread
	}
	if spread > maxSpread {
		return fmt.Errorf("is too costly: %.200q checks one value against more than %d subschemas", r.place, maxSpread)
	}
	r.spread = spread
	return nil
}
