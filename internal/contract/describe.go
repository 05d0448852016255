package contract

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/jmsg-relay/jmsg/model"
)

const maxFaultsShown, maxDetailBytes = 3, 250

var english = message.NewPrinter(language.English)

// describe names the first places that are wrong, as JSON pointers. It quotes no value of a body,
// since it is kept with a dead delivery, where those who may not read bodies see it.
func describe(breach *jsonschema.ValidationError) string {
	faults := faultsOf(breach)
	slices.SortStableFunc(faults, func(a, b *jsonschema.ValidationError) int {
		return slices.CompareFunc(a.InstanceLocation, b.InstanceLocation, compareSteps)
	})
	var parts []string
	for _, fault := range faults[:min(len(faults), maxFaultsShown)] {
		parts = append(parts, model.Clip(placeOf(fault)+": "+wordsFor(fault.ErrorKind), maxDetailBytes))
	}
	if more := len(faults) - len(parts); more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(parts, "; ")
}

// compareSteps puts item 2 before item 10.
func compareSteps(a, b string) int {
	if strings.Trim(a+b, "0123456789") == "" {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	}
	return strings.Compare(a, b)
}

// faultsOf returns the innermost errors. Of alternatives it takes the one that the value comes nearest to.
func faultsOf(e *jsonschema.ValidationError) (faults []*jsonschema.ValidationError) {
	alternatives := false
	switch e.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		alternatives = true
	case *kind.Contains, *kind.MinContains, *kind.PropertyNames:
		return append(faults, e)
	}
	for _, cause := range e.Causes {
		found := faultsOf(cause)
		if !alternatives {
			faults = append(faults, found...)
		} else if faults == nil || distance(found, e) < distance(faults, e) {
			faults = found
		}
	}
	if faults == nil {
		return append(faults, e)
	}
	return faults
}

// distance is large for an alternative of another type, or with another constant, which tells alternatives apart.
func distance(faults []*jsonschema.ValidationError, of *jsonschema.ValidationError) (sum int) {
	for _, fault := range faults {
		sum++
		switch fault.ErrorKind.(type) {
		case *kind.Const:
			sum += 100
		case *kind.Type:
			if len(fault.InstanceLocation) == len(of.InstanceLocation) {
				sum += 10_000
			}
		}
	}
	return sum
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func placeOf(fault *jsonschema.ValidationError) string {
	// The library leaves a path in that error which later checks overwrite.
	if _, ofName := fault.ErrorKind.(*kind.PropertyNames); ofName {
		return "in an object"
	}
	if len(fault.InstanceLocation) == 0 {
		return "at the top"
	}
	var pointer strings.Builder
	for _, step := range fault.InstanceLocation {
		pointer.WriteString("/" + pointerEscapes.Replace(model.Clip(step, 60)))
	}
	return "at " + strings.Trim(strconv.Quote(pointer.String()), `"`)
}

func wordsFor(fault jsonschema.ErrorKind) string {
	switch k := fault.(type) {
	case *kind.Pattern:
		return "must match " + k.Want
	case *kind.Format:
		if k.Want == "regex" { // only a schema's own patterns are checked for that
			return "is not a pattern that can be used: " + k.Err.Error()
		}
		return "must be a valid " + k.Want
	case *kind.Minimum:
		return "must be at least " + decimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.FalseSchema:
		return "is not allowed"
	case *kind.AdditionalProperties:
		slices.Sort(k.Properties)
	}
	return fault.LocalizedString(english)
}

func decimal(number *big.Rat) string {
	digits, _ := number.FloatPrec()
	return number.FloatString(digits)
}
