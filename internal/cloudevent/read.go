package cloudevent

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jmsg-relay/jmsg/model"
)

// StructuredType is the Content-Type of one event in JSON.
const StructuredType = "application/cloudevents+json"

// ReadBinary reads an event from its ce- headers. The body is its data.
func ReadBinary(header http.Header, body []byte) (*Event, error) {
	e := &Event{data: body}
	for _, key := range slices.Sorted(maps.Keys(header)) {
		name, found := strings.CutPrefix(strings.ToLower(key), "ce-")
		if !found {
			continue
		}
		for _, value := range header[key] {
			value = model.Trim(value)
			if err := e.add(Attribute{Name: name, Value: decodeHeader(name, value), header: value}); err != nil {
				return nil, err
			}
		}
	}
	if len(e.attributes) == 0 {
		return nil, model.Errorf(model.CodeInvalid, "this is no CloudEvent: give the headers ce-specversion, ce-id, ce-source and ce-type, or the Content-Type %s or %s",
			StructuredType, model.CloudEventsBatchType)
	}
	return e, e.checkRequired()
}

// ReadStructured reads one event in JSON.
func ReadStructured(body []byte) (*Event, error) {
	decoder, err := newDecoder(body)
	if err != nil {
		return nil, err
	}
	e, err := decodeEvent(decoder)
	if err != nil {
		return nil, err
	}
	return e, expectEnd(decoder)
}

// ReadBatch reads an array of events, and stops at the first too many.
func ReadBatch(body []byte) (events []*Event, err error) {
	decoder, err := newDecoder(body)
	if err != nil {
		return nil, err
	}
	if token, _ := decoder.Token(); token != json.Delim('[') {
		return nil, model.Errorf(model.CodeInvalid, "a batch must be a JSON array; one event has the Content-Type %s", StructuredType)
	}
	for decoder.More() {
		if len(events) == model.MaxBatchMessages {
			return nil, model.Errorf(model.CodeTooLarge, "a batch holds at most %d events", model.MaxBatchMessages)
		}
		e, err := decodeEvent(decoder)
		if err != nil {
			return nil, At(len(events), err)
		}
		events = append(events, e)
	}
	if _, err := decoder.Token(); err != nil {
		return nil, notJSON(err)
	}
	return events, expectEnd(decoder)
}

// At says which event of a batch an error is about. It leaves the error's code and status as they are.
func At(index int, err error) error {
	if coded, ok := errors.AsType[*model.Error](err); ok {
		return placedError{&model.Error{Code: coded.Code, Field: coded.Field, Detail: fmt.Sprintf("events[%d]: %s", index, coded.Detail)}, err}
	}
	return err
}

type placedError struct {
	placed *model.Error
	cause  error
}

func (e placedError) Error() string   { return e.placed.Detail }
func (e placedError) Unwrap() []error { return []error{e.placed, e.cause} }

func newDecoder(body []byte) (*json.Decoder, error) {
	// The decoder would put U+FFFD in place of what it cannot read.
	if !utf8.Valid(body) {
		return nil, model.Errorf(model.CodeInvalid, "the body must be JSON in UTF-8, and not compressed")
	}
	return json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF")))), nil
}

func notJSON(err error) error {
	return model.Errorf(model.CodeInvalid, "the body is not JSON: %v", err)
}

func expectEnd(decoder *json.Decoder) error {
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return model.Errorf(model.CodeInvalid, "the body goes on after byte %d, where its JSON ends", decoder.InputOffset())
	}
	return nil
}

// decodeEvent reads member by member, so that it sees one that is given twice, and stops at the first too many.
func decodeEvent(decoder *json.Decoder) (*Event, error) {
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil, model.Errorf(model.CodeInvalid, "an event must be a JSON object; an array of them has the Content-Type %s", model.CloudEventsBatchType)
	}
	var (
		e        Event
		dataName string
		data     json.RawMessage
	)
	for decoder.More() {
		var value json.RawMessage
		token, err := decoder.Token()
		if err == nil {
			err = decoder.Decode(&value)
		}
		if err != nil {
			return nil, notJSON(err)
		}
		member, _ := token.(string) // an object's key always is one
		switch name := strings.ToLower(member); {
		case string(value) == "null":
		case name != "data" && name != "data_base64":
			text, isString := stringIn(value)
			err = e.add(Attribute{Name: name, Value: text, Literal: !isString})
		case dataName != "":
			err = model.Invalidf(name, "cannot be given after %s", dataName)
		default:
			dataName, data = name, value
		}
		if err != nil {
			return nil, err
		}
	}
	if _, err := decoder.Token(); err != nil {
		return nil, notJSON(err)
	}
	if err := e.setData(dataName, data); err != nil {
		return nil, err
	}
	return &e, e.checkRequired()
}

func (e *Event) setData(member string, value json.RawMessage) (err error) {
	contentType := e.value("datacontenttype")
	switch {
	case member == "data_base64":
		text, isString := stringIn(value)
		if e.data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n")); err != nil || !isString {
			return model.Invalidf(member, "must be a string in standard base64")
		}
	case member == "":
	case contentType == "":
		// The JSON format implies this type, and binary mode implies none.
		e.data, e.attributes = value, append(e.attributes, Attribute{Name: "datacontenttype", Value: "application/json"})
	case DeclaresJSON(contentType):
		e.data = value
	default:
		text, _ := stringIn(value)
		e.data = []byte(text)
	}
	return nil
}

// stringIn returns what a JSON string holds, and any other value as it is written.
func stringIn(value json.RawMessage) (text string, isString bool) {
	if value[0] != '"' || json.Unmarshal(value, &text) != nil {
		return string(value), false
	}
	return text, true
}
