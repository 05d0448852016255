package expression

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"github.com/expr-lang/expr"

	"github.com/jmsg-relay/jmsg/model"
)

type tagRule struct {
	name string
	*expression
}

// Tagger compiles expressions over what a Filter sees. They share one reading of the body.
func (Compiler) Tagger(rules []model.TagRule) (model.Tagger, error) {
	var valid []tagRule
	var mistake error
	for _, rule := range rules {
		if compiled, err := compile(rule.Expression, append([]expr.Option{expr.Env(messageInput{})}, builders...)...); err != nil {
			mistake = cmp.Or(mistake, fmt.Errorf("has a tag %q that %w", rule.Name, err))
		} else {
			valid = append(valid, tagRule{rule.Name, compiled})
		}
	}
	return func(m *model.Message) (tags []model.Tag, complete bool) {
		body := sync.OnceValues(func() (any, error) { return parseBody(m.Body, m.ContentEncoding) })
		complete = mistake == nil
		for _, rule := range valid {
			own, all := rule.tagsOf(rule.evaluate(m, body))
			tags, complete = append(tags, own...), complete && all
		}
		slices.Sort(tags)
		return slices.Compact(tags), complete
	}, mistake
}

// evaluate gives nil for a failure.
func (r tagRule) evaluate(m *model.Message, body func() (any, error)) (value any) {
	var err error
	input := messageInput{Name: m.Name, Meta: m.Meta, Steps: new(steps)}
	if r.usesBody {
		input.Body, err = body()
	}
	if err == nil {
		value, err = expr.Run(r.program, input)
	}
	if err != nil {
		return nil
	}
	return value
}

// tagsOf makes a tag of a value, or of each item of a list, and reports whether it left none out.
func (r tagRule) tagsOf(value any) (tags []model.Tag, all bool) {
	list := reflect.ValueOf(value)
	if list.Kind() != reflect.Slice {
		list = reflect.ValueOf([]any{value})
	}
	for i := range min(list.Len(), model.MaxTagValues) {
		if tag, err := model.NewTag(r.name, tagText(list.Index(i).Interface())); err == nil {
			tags = append(tags, tag)
		}
	}
	return tags, len(tags) == list.Len()
}

// tagText is empty for all but text, a number and a truth value.
func tagText(value any) string {
	switch v := value.(type) {
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case string, bool, int, int64, wholeNumber:
		return fmt.Sprint(v)
	}
	return ""
}
