package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// maxLineBytes has room for the largest body in base64.
const maxLineBytes = 6 << 20

// lineFormat turns a line of JSON into a message of a batch, as JSON.
type lineFormat func(line []byte) ([]byte, error)

// lineError blames a line of the input.
type lineError struct {
	line int
	error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d %v", e.line, e.error) }

// readLines calls take for each line that is not blank, and idle whenever the input has nothing more at hand.
func readLines(input io.Reader, format lineFormat, take func(line int, message []byte) error, idle func() error) error {
	reader := bufio.NewReaderSize(decoded(input), maxLineBytes)
	_, isFile := input.(*os.File)
	// A file that is one array of objects could mean one message or many.
	var loneArray error
	for at, taken := 1, 0; ; at++ {
		line, end := reader.ReadSlice('\n')
		if errors.Is(end, bufio.ErrBufferFull) {
			return lineError{at, advised(line, fmt.Errorf("is longer than the limit of %d MiB", maxLineBytes>>20))}
		} else if end != nil && !errors.Is(end, io.EOF) {
			return end
		}
		// Trim takes the byte order marks of files that were joined.
		if text := model.Trim(string(line)); text != "" {
			message, err := parseLine([]byte(text), format)
			if err != nil {
				return lineError{at, err}
			}
			if err := take(at, message); err != nil {
				return err
			}
			if taken, loneArray = taken+1, nil; taken == 1 && isFile && isArrayOfObjects(text) {
				loneArray = lineError{at, errors.New("is the only one; " + arrayAdvice + ", and if it is one body, leave out --lines")}
			}
		}
		if end != nil {
			return loneArray
		}
		if reader.Buffered() == 0 {
			if err := idle(); err != nil {
				return err
			}
		}
	}
}

func isArrayOfObjects(line string) bool {
	var objects []struct{}
	return json.Unmarshal([]byte(line), &objects) == nil && len(objects) > 0
}

const arrayAdvice = "if it is an array of messages, `jq -c '.[]'` puts each on a line of its own"

func parseLine(line []byte, format lineFormat) ([]byte, error) {
	if err := checkText(line); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(line, new(json.RawMessage)); err != nil {
		return nil, advised(line, fmt.Errorf("is not JSON: %w; each line must be one whole JSON value", err))
	}
	message, err := format(line)
	if err != nil {
		return nil, advised(line, err)
	}
	return message, nil
}

// advised adds the likely cause to the error of a line that looks like many messages.
func advised(line []byte, err error) error {
	switch line = bytes.TrimSpace(line); {
	case bytes.IndexByte(line, '\r') >= 0:
		return fmt.Errorf("%w; lines must end in LF or CRLF, not in CR alone", err)
	case bytes.HasPrefix(line, []byte("[")):
		return fmt.Errorf("%w; %s", err, arrayAdvice)
	}
	return err
}

// wholeMessage is the format in which each line has a message's name, body and keys.
func wholeMessage(line []byte) ([]byte, error) {
	const form = `without a NAME, each line must look like {"name": "order.created", "body": {}}`
	if line[0] != '{' {
		return nil, errors.New("is not an object; " + form)
	}
	var given model.BatchMessage
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&given)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind := "a string"
		if strings.HasPrefix(mismatch.Field, "meta") {
			kind = "an object of strings"
		}
		return nil, fmt.Errorf("has a JSON %s in %q, which must be %s", mismatch.Value, mismatch.Field, kind)
	} else if err != nil {
		return nil, fmt.Errorf("has an %s; %s", strings.TrimPrefix(err.Error(), "json: "), form)
	}
	if given.Body != nil && given.BodyBase64 != "" {
		return nil, errors.New("has both body and bodyBase64")
	}
	if _, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(given.BodyBase64, "=\r\n")); err != nil {
		return nil, fmt.Errorf("has a bodyBase64 that is not standard base64: %w", err)
	}
	return line, checkMessage(given)
}

// checkMessage finds what a node would refuse, before any line is sent.
func checkMessage(given model.BatchMessage) error {
	m := model.Message{
		Name: given.Name, ContentType: given.ContentType, ContentEncoding: given.ContentEncoding,
		IdempotencyKey: given.IdempotencyKey, OrderKey: given.OrderKey, Meta: given.Meta,
		TraceParent: given.TraceParent, TraceState: given.TraceState,
	}
	var err error
	if m.DeliverAt, err = parseTime(given.DeliverAt); err != nil {
		return fmt.Errorf("has the deliverAt %.40q; it must be %s", given.DeliverAt, timeForm)
	}
	if err := m.Normalize(time.Now()); err != nil {
		return fmt.Errorf("cannot be sent: %w", err)
	}
	return nil
}

// bodyOf is the format in which each line is a body, for a message that is otherwise like template.
func bodyOf(template model.Message, keyField string) lineFormat {
	return func(line []byte) (_ []byte, err error) {
		if len(line) > model.MaxMessageBytes {
			return nil, fmt.Errorf("has %d bytes, and no message can have more than %d", len(line), model.MaxMessageBytes)
		}
		// In base64 the line arrives byte for byte.
		m := model.BatchMessage{
			Name: template.Name, BodyBase64: base64.StdEncoding.EncodeToString(line), ContentType: cmp.Or(template.ContentType, jsonType),
			OrderKey: template.OrderKey, Meta: template.Meta,
		}
		if !template.DeliverAt.IsZero() {
			m.DeliverAt = template.DeliverAt.Format(time.RFC3339Nano)
		}
		if keyField != "" {
			if m.IdempotencyKey, err = keyIn(line, keyField); err != nil {
				return nil, err
			}
		}
		if err := checkMessage(m); err != nil {
			return nil, err
		}
		return json.Marshal(m)
	}
}

// keyIn returns a field that is a string, or a number as it is written.
func keyIn(body []byte, field string) (string, error) {
	var (
		fields map[string]json.RawMessage
		key    string
		digits json.Number
	)
	if json.Unmarshal(body, &fields) == nil && json.Unmarshal(fields[field], &key) != nil && json.Unmarshal(fields[field], &digits) == nil {
		key = digits.String()
	}
	if model.Trim(key) == "" {
		return "", fmt.Errorf("has no string or number in the field %q, which --key-field names", field)
	}
	return key, nil
}
