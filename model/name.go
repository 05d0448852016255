package model

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxNameBytes bounds a message name.
const MaxNameBytes = 200

// maxShortString is AMQP's bound on routing keys, queue names and the like.
const maxShortString = 255

// Trim removes the white space, and any byte order mark, around a typed or pasted value.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
}

// NameKey is the form in which names are compared. For a message it is also the routing key.
func NameKey(name string) string { return strings.ToLower(Trim(name)) }

// CheckName says why name cannot be a message's name.
func CheckName(name string) error {
	if err := checkName(name); err != nil {
		return Errorf(CodeInvalid, "the message name %v", err)
	}
	return nil
}

func checkName(name string) error {
	name = Trim(name)
	if name == "" {
		return errors.New("is empty")
	}
	if err := checkText(name, MaxNameBytes); err != nil {
		return err
	}
	// A few letters take more bytes in lower case.
	return checkText(NameKey(name), maxShortString)
}

// checkText holds text to what can stand in an HTTP header and in a log line.
func checkText(text string, limit int) error {
	switch {
	case len(text) > limit:
		return fmt.Errorf("has %d bytes, and the limit is %d", len(text), limit)
	case !utf8.ValidString(text):
		return errors.New("is not UTF-8")
	case strings.ContainsFunc(text, unicode.IsControl):
		return errors.New("holds a control character")
	}
	return nil
}

func isHeaderName(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool {
		return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r)
	})
}

// EscapeName percent-encodes what is outside ASCII, and the percent sign, for the Jmsg-Name header.
// url.PathUnescape undoes it.
func EscapeName(name string) string {
	var escaped strings.Builder
	for _, b := range []byte(name) {
		if b < ' ' || b > '~' || b == '%' {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}
