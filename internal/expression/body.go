package expression

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/jmsg-relay/jmsg/model"
)

// maxUnpackedBytes lets a packed body cost no more than the largest plain one.
const maxUnpackedBytes = model.MaxMessageBytes

// No JSON begins like this. The bytes decide, not Content-Encoding, which a sender may have got wrong.
var gzipMagic = []byte{0x1f, 0x8b}

// parseBody returns the JSON value in a body, with its numbers as an expression takes them.
func parseBody(raw []byte, contentEncoding string) (any, error) {
	value, err := ReadJSON(raw, contentEncoding)
	if err != nil {
		return nil, err
	}
	return readNumbers(value)
}

// ReadJSON returns the JSON value in a body, in which a number is a json.Number. The encoding serves only to explain a failure.
func ReadJSON(raw []byte, contentEncoding string) (any, error) {
	if bytes.HasPrefix(raw, gzipMagic) {
		var err error
		if raw, err = unpack(raw); err != nil {
			return nil, err
		}
	}
	value, err := decodeJSON(withoutByteOrderMark(raw))
	if err == nil {
		return value, nil
	}
	switch strings.ToLower(contentEncoding) {
	case "", "identity", "gzip", "x-gzip":
		return nil, fmt.Errorf("the body is not JSON: %w", err)
	}
	return nil, fmt.Errorf("the body is not JSON: its Content-Encoding is %q, and only gzip is unpacked", contentEncoding)
}

func unpack(packed []byte) ([]byte, error) {
	var plain []byte
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(reader, maxUnpackedBytes+1))
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the body is damaged gzip: %w", err)
	case len(plain) > maxUnpackedBytes:
		return nil, fmt.Errorf("the body unpacks to more than the limit of %d MiB", maxUnpackedBytes>>20)
	}
	return plain, nil
}

// withoutByteOrderMark returns UTF-8, also where the mark says UTF-16.
func withoutByteOrderMark(text []byte) []byte {
	if len(text) > 0 && text[0] >= utf8.RuneSelf {
		text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // it replaces what it cannot decode
	}
	return text
}

func decodeJSON(text []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	switch err := decoder.Decode(&value); {
	case errors.Is(err, io.EOF):
		return nil, errors.New("it is empty")
	case err != nil:
		return nil, err
	case len(bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n")) > 0:
		return nil, errors.New("it goes on after its first value")
	}
	return value, nil
}

// readNumbers replaces each json.Number, in place.
func readNumbers(value any) (_ any, err error) {
	switch v := value.(type) {
	case json.Number:
		number, ok := parseNumber(string(v))
		if !ok {
			return nil, fmt.Errorf("the body has a number that is too large: %s", model.Clip(string(v), 40))
		}
		return number, nil
	case []any:
		for i, item := range v {
			if v[i], err = readNumbers(item); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key, item := range v {
			if v[key], err = readNumbers(item); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}
