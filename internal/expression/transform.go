package expression

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/builtin"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// maxResultBytes lets a Transform make no larger a body than a sender may.
	maxResultBytes = model.MaxMessageBytes
	// maxMappedBytes bounds what all of an expression's uses of map hold together. Nested ones count an item at each level.
	maxMappedBytes = 4 * maxResultBytes
)

var errLongResult = fmt.Errorf("the result is larger than the limit of %d MiB", maxResultBytes>>20)

// builders are the functions that only a Transform has. Their results can outgrow their input, so each is bounded.
var builders = []expr.Option{
	expr.EnableBuiltin("map"),
	expr.Function("join", join, new(func(any, string) string)),
	expr.Function("replace", replace, new(func(any, string, string) string)),
	expr.Function("toJSON", func(args ...any) (any, error) {
		text, err := encode(args[0])
		return string(text), err
	}, new(func(any) string)),
}

// Transform compiles an expression over what a Filter sees, whose value becomes a JSON body.
func (Compiler) Transform(source string) (model.Transform, error) {
	compiled, err := compile(source, append([]expr.Option{expr.Env(messageInput{})}, builders...)...)
	if err != nil {
		return nil, err
	}
	return func(m *model.Message) ([]byte, error) {
		value, err := compiled.ofMessage(m)
		if err != nil {
			return nil, brief(err)
		}
		return encode(value)
	}, nil
}

// encode weighs a value first, since one that names a large body many times is small in memory and huge as text.
func encode(value any) ([]byte, error) {
	if _, err := roomAfter(value, maxResultBytes); err != nil {
		return nil, err
	}
	text, err := model.EncodeJSON(value)
	switch {
	case err != nil:
		return nil, errors.New("the result holds a value that JSON does not have, such as that of 1 / 0")
	case len(text) > maxResultBytes:
		return nil, errLongResult
	}
	return text, nil
}

// MarshalJSON keeps every digit.
func (w wholeNumber) MarshalJSON() ([]byte, error) { return w.value.MarshalJSON() }

// roomAfter takes from room at most the bytes that a value has as JSON, and stops once there is none left.
func roomAfter(value any, room int) (_ int, err error) {
	room--
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.String:
		room -= v.Len()
	case reflect.Slice:
		for i := 0; i < v.Len() && err == nil; i++ {
			room, err = roomAfter(v.Index(i).Interface(), room)
		}
	case reflect.Map:
		for entry := v.MapRange(); err == nil && entry.Next(); {
			room, err = roomAfter(entry.Value().Interface(), room-len(entry.Key().String()))
		}
	case reflect.Struct:
		switch known := value.(type) {
		case time.Time:
		case wholeNumber:
			room -= known.value.BitLen() / 4
		default:
			err = errors.New("$env cannot be part of the result; use name, meta and body")
		}
	}
	if err == nil && room < 0 {
		err = errLongResult
	}
	return room, err
}

// Keep is called by the expression with each item that map makes.
func (s *steps) Keep(item any) (any, error) {
	room, err := roomAfter(item, maxMappedBytes-s.mapped)
	s.mapped = maxMappedBytes - room
	return item, err
}

// join gives each item as string does, where Expr's takes only text.
func join(args ...any) (any, error) {
	list, separator := reflect.ValueOf(args[0]), asText(args[1])
	if list.Kind() != reflect.Slice {
		return nil, fmt.Errorf("join needs a list, not %s", builtin.Type(native(args[0])))
	}
	if _, err := roomAfter(args[0], maxResultBytes-list.Len()*len(separator)); err != nil {
		return nil, err
	}
	items := make([]string, list.Len())
	for i := range items {
		items[i] = asText(list.Index(i).Interface())
	}
	return strings.Join(items, separator), nil
}

func replace(args ...any) (any, error) {
	text, isText := args[0].(string)
	if !isText {
		return nil, fmt.Errorf("replace needs text, not %s", builtin.Type(native(args[0])))
	}
	old, next := asText(args[1]), asText(args[2])
	if len(text)+strings.Count(text, old)*(len(next)-len(old)) > maxResultBytes {
		return nil, errLongResult
	}
	return strings.ReplaceAll(text, old, next), nil
}

func asText(value any) string { return fmt.Sprint(inDigits(value)) }
