package caller

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
)

// maxAnswerBytes bounds the body of an answer, both as it comes and unpacked.
const maxAnswerBytes = 64 << 10

var errLongBody = errors.New("the answer's body is longer than 64 KiB")

// readBody returns an answer's body, unpacked. With an error it returns the start.
func readBody(response *http.Response) ([]byte, error) {
	if response.ContentLength == 0 {
		return nil, nil
	}
	body, err := readBounded(response.Body)
	encoding := response.Header.Get("Content-Encoding")
	if !strings.EqualFold(encoding, "gzip") && !strings.EqualFold(encoding, "x-gzip") {
		return body, err
	}
	packed, notGzip := gzip.NewReader(bytes.NewReader(body))
	if notGzip != nil {
		return body, err
	}
	body, unpackErr := readBounded(packed)
	if err == nil {
		err = unpackErr
	}
	return body, err
}

func readBounded(from io.Reader) ([]byte, error) {
	body, err := io.ReadAll(io.LimitReader(from, maxAnswerBytes+1))
	if len(body) > maxAnswerBytes {
		return body[:maxAnswerBytes], errLongBody
	}
	return body, err
}
