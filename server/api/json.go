package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// maxJSONBytes bounds the body of a route that states no other limit.
	maxJSONBytes = 128 << 10
	// maxJSONValues bounds what a body can make the decoder allocate. Depth has encoding/json's limit of 10,000.
	maxJSONValues = 400_000
)

// readJSON reads a JSON object into a struct, over what that holds already.
func readJSON[T any](r *request, into *T) error {
	body, err := r.body(maxJSONBytes)
	if err != nil {
		return err
	}
	return decodeJSON(body, into)
}

func decodeJSON[T any](body []byte, into *T) error {
	if bytes.Count(body, []byte(",")) > maxJSONValues {
		return model.Errorf(model.CodeTooLarge, "the body has more than %d values", maxJSONValues)
	}
	body, err := inPlainForm[T](withoutBOM(body))
	if err != nil {
		return err
	}
	decoder, err := newDecoder(body)
	if err != nil {
		return err
	}
	if err := decoder.Decode(into); err != nil {
		return jsonError(err, "")
	}
	return expectEnd(decoder)
}

// inPlainForm lets the configuration's entries have the forms that they can have in a YAML file.
func inPlainForm[T any](body []byte) ([]byte, error) {
	if !utf8.Valid(body) {
		return body, nil // for newDecoder to refuse
	}
	switch any((*T)(nil)).(type) {
	case *model.MessageEntry, *model.ConsumerEntry, *model.QueueEntry, *model.ScheduleEntry:
		return draft.PlainEntry(body)
	case *model.ApplyRequest:
		return draft.PlainConfiguration(body)
	}
	return body, nil
}

func newDecoder(body []byte) (*json.Decoder, error) {
	body = withoutBOM(body)
	if bytes.HasPrefix(body, []byte("\x1f\x8b")) {
		return nil, model.Errorf(model.CodeInvalid, "the body is compressed with gzip, and must be sent unpacked")
	}
	// The decoder would put U+FFFD in place of what it cannot read.
	if !utf8.Valid(body) {
		return nil, model.Errorf(model.CodeInvalid, "the body must be JSON in UTF-8")
	}
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return nil, model.Errorf(model.CodeInvalid, "the body must be a JSON object, such as {}")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	return decoder, nil
}

func withoutBOM(body []byte) []byte { return bytes.TrimPrefix(body, []byte("\uFEFF")) }

func expectEnd(decoder *json.Decoder) error {
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return model.Errorf(model.CodeInvalid, "the body must be one JSON object, and goes on after byte %d", decoder.InputOffset())
	}
	return nil
}

// jsonError words a decoder's error for whoever wrote the JSON. The path, if any, leads to what was decoded.
func jsonError(err error, path string) error {
	within := func(field string) string { return strings.Trim(path+"."+field, ".") }
	if coded, ok := errors.AsType[*model.Error](err); ok {
		return coded
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The decoder names an embedded struct as if it were a field.
		field := strings.TrimPrefix(mismatch.Field, "Configuration.")
		return model.Invalidf(within(field), "must be %s", jsonKind(mismatch.Type))
	}
	if quoted, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		name, _ := strconv.Unquote(quoted)
		return unknownField(within(model.Clip(name, 100)))
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return model.Errorf(model.CodeInvalid, "the body is not JSON: %v, near byte %d", syntax, syntax.Offset)
	}
	if badTime, ok := errors.AsType[*time.ParseError](err); ok {
		return model.Errorf(model.CodeInvalid, "%.50q is not %s", badTime.Value, timeForm)
	}
	return model.Errorf(model.CodeInvalid, "the body is not JSON: %v", err)
}

func unknownField(name string) error {
	return &model.Error{Code: model.CodeInvalid, Field: name, Detail: "unknown field " + strconv.Quote(name)}
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	case reflect.Slice:
		return "an array"
	case reflect.Map, reflect.Struct:
		return "an object"
	}
	return "a string"
}
