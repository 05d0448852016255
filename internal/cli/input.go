package cli

import (
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const standardInput = "-"

// open opens a file, or standard input for "-", and says what to call it in an error.
func (s *session) open(path string) (input io.ReadCloser, name string, err error) {
	if path == standardInput {
		return io.NopCloser(s.in), "standard input", nil
	}
	file, err := os.Open(path)
	return file, path, err
}

// decoded reads UTF-8, or what a byte order mark says.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
