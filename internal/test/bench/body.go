package main

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// A body is JSON with a fixed head, so that a consumer learns without parsing it
// which message it has, and when that was sent.
const (
	bodyBytes = 1024
	bodyHead  = `{"n":"%010d","t":"%019d",`

	numberAt, numberDigits = len(`{"n":"`), 10
	timeAt, timeDigits     = numberAt + numberDigits + len(`","t":"`), 19
)

// epoch is what the times in bodies count from, by the monotonic clock.
var epoch = time.Now()

// newBody is an order's event. All have the same keys, and their values differ as much as
// makes zstd shrink 128 of them about four times.
func newBody(number int) []byte {
	r := rand.New(rand.NewPCG(uint64(number), 1))
	pick := func(words ...string) string { return words[r.IntN(len(words))] }
	id := func() string {
		return model.ID(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, r.Uint64()), r.Uint64())).String()
	}
	first := pick("Anna", "Ben", "Chloe", "David", "Elif", "Farid", "Grace", "Hiro", "Ines", "Jonas", "Kate", "Luca")
	last := pick("Adler", "Brown", "Costa", "Dubois", "Evans", "Fischer", "Garcia", "Haddad", "Ito", "Jensen", "Kowalski")
	body := fmt.Appendf(newHead(number), `"type":"order.%s","orderId":"%s","requestId":"%s","session":"%s","channel":"%s","currency":"%s",`+
		`"customer":{"id":%d,"name":"%s %s","email":"%[8]s.%[9]s%d@example.com","phone":"+49%010d"},`+
		`"shipping":{"street":"%s Street %d","postcode":"%05d","city":"%s","tracking":"%016X"},`+
		`"payment":{"method":"%s","reference":"%s","amount":%.2f},"items":[`,
		pick("created", "paid", "shipped", "returned"), id(), id(), id(), pick("web", "ios", "android", "store"), pick("EUR", "USD", "GBP"),
		r.IntN(1e7), first, last, r.IntN(100), r.Int64N(1e10),
		pick("Park", "Mill", "Church", "Station", "Garden", "Market", "Bridge"), r.IntN(200), r.IntN(1e5),
		pick("Berlin", "Lyon", "Porto", "Leeds", "Turin", "Ghent", "Malmo", "Graz"), r.Uint64(),
		pick("card", "invoice", "transfer", "wallet"), id(), 500*r.Float64())
	for {
		item := fmt.Sprintf(`{"sku":"%08d","title":"%s %s","quantity":%d,"price":%.2f},`, r.IntN(1e8),
			pick("Red", "Blue", "Green", "Black", "White", "Grey"), pick("shirt", "lamp", "kettle", "chair", "cable", "notebook", "towel"),
			1+r.IntN(5), 100*r.Float64())
		if len(body)+len(item) >= bodyBytes {
			body = append(body[:len(body)-len(",")], "]}"...)
			return append(body, strings.Repeat(" ", bodyBytes-len(body))...)
		}
		body = append(body, item...)
	}
}

// padding is random, and each random body takes another piece of it.
var padding = func() string {
	random := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // never fails
	return base64.StdEncoding.EncodeToString(random)
}()

// randomBody has nothing in common with any other in its batch.
func randomBody(number int) []byte {
	body := append(newHead(number), `"pad":"`...)
	from := number * 1021 % (len(padding) - bodyBytes)
	body = append(body, padding[from:from+bodyBytes-len(body)-len(`"}`)]...)
	return append(body, `"}`...)
}

func newHead(number int) []byte {
	return fmt.Appendf(make([]byte, 0, bodyBytes), bodyHead, number, int64(time.Since(epoch)))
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
