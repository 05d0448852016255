package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const standardInput = "-"

// open opens a file, or standard input for "-", and says what to call it in an error.
// Only a regular file, which can be read twice, comes as an *os.File.
func (s *session) open(path string) (input io.ReadCloser, name string, err error) {
	source, name := s.in, "standard input"
	if path != standardInput {
		if source, err = os.Open(path); err != nil {
			return nil, "", err
		}
		name = path
	}
	if file, ok := source.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, name, nil
		}
	}
	return interruptible(s.ctx, source), name, nil
}

// interruptible lets Ctrl-C end a read that waits for a terminal or a pipe. The read itself ends with the process.
func interruptible(ctx context.Context, source io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(errInterrupted) })
	go func() {
		_, err := io.Copy(writer, source)
		writer.CloseWithError(err)
	}()
	return reader
}

// decoded reads UTF-8, or what a byte order mark says.
func decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// checkText says why a line of a file is not text. Its error follows the line's number.
func checkText(line []byte) error {
	switch {
	case bytes.HasPrefix(line, []byte("\x1f\x8b")):
		return errors.New("is compressed with gzip; unpack the file first, as with gunzip -c")
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		return errors.New("is not UTF-8; save the file as UTF-8")
	}
	return nil
}
