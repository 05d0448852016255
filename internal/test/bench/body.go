package main

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strconv"
	"time"
)

// A body is JSON of a fixed layout, so that a consumer learns without parsing it
// which message it has, and when that was sent.
const (
	bodyBytes = 1024
	bodyHead  = `{"n":"%010d","t":"%019d","pad":"`

	numberAt, numberDigits = len(`{"n":"`), 10
	timeAt, timeDigits     = numberAt + numberDigits + len(`","t":"`), 19
)

// epoch is what the times in bodies count from, by the monotonic clock.
var epoch = time.Now()

// padding is random, and each body takes another piece of it.
var padding = func() string {
	random := make([]byte, 1<<20)
	_, _ = rand.Read(random) // never fails
	return base64.StdEncoding.EncodeToString(random)
}()

func newBody(number int) []byte {
	body := fmt.Appendf(make([]byte, 0, bodyBytes), bodyHead, number, int64(time.Since(epoch)))
	from := number * 1021 % (len(padding) - bodyBytes)
	body = append(body, padding[from:from+bodyBytes-len(body)-len(`"}`)]...)
	return append(body, `"}`...)
}

func readBody(body []byte) (number int, age time.Duration, err error) {
	if len(body) != bodyBytes {
		return 0, 0, fmt.Errorf("a body arrived with %d bytes, not %d", len(body), bodyBytes)
	}
	if number, err = strconv.Atoi(string(body[numberAt : numberAt+numberDigits])); err != nil {
		return 0, 0, err
	}
	sent, err := strconv.ParseInt(string(body[timeAt:timeAt+timeDigits]), 10, 64)
	return number, time.Since(epoch) - time.Duration(sent), err
}
