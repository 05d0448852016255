package receiver

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// Delivery is one attempt to hand a message over. A signature covers its ID and Body only, and in a batch all but Header.
type Delivery struct {
	// ID is the same in every repeat of the message.
	ID   string
	Name string
	Body []byte
	// Attempt counts from 1. Replay is 0, unless an operator has had the message sent again.
	Attempt, Replay              int
	SentAt                       time.Time
	ContentType, ContentEncoding string
	OrderKey                     string
	// Meta has its names in lower case.
	Meta                    map[string]string
	TraceParent, TraceState string
	// Header has all of the request's headers, such as those of the consumer's Headers column.
	Header http.Header
}

func deliveryOf(header http.Header, body []byte) (Delivery, error) {
	d := Delivery{
		ID: header.Get(model.HeaderID), Body: body, Header: header, OrderKey: header.Get(model.HeaderOrderKey),
		ContentType: header.Get("Content-Type"), ContentEncoding: header.Get("Content-Encoding"),
		TraceParent: header.Get(model.HeaderTraceParent), TraceState: header.Get(model.HeaderTraceState),
		Meta: map[string]string{},
	}
	if isBatch(header) {
		return d, errors.New("this is a batch: use receiver.NewBatch, or clear the consumer's BatchSize")
	}
	if d.ID == "" {
		return d, errors.New("this is not a jmsg delivery: it has no " + model.HeaderID)
	}
	for name := range header {
		if meta, ok := strings.CutPrefix(name, model.HeaderMetaPrefix); ok {
			d.Meta[strings.ToLower(meta)] = header.Get(name)
		}
	}
	d.Attempt = 1
	return d, cmp.Or(
		parse(header, model.HeaderName, &d.Name, url.PathUnescape),
		parse(header, model.HeaderAttempt, &d.Attempt, strconv.Atoi),
		parse(header, model.HeaderReplay, &d.Replay, strconv.Atoi),
		parse(header, model.HeaderSentAt, &d.SentAt, func(text string) (time.Time, error) { return time.Parse(time.RFC3339, text) }),
	)
}

func parse[T any](header http.Header, name string, field *T, read func(string) (T, error)) (err error) {
	if text := header.Get(name); text != "" {
		if *field, err = read(text); err != nil {
			return fmt.Errorf("the header %s cannot be read: %.60q", name, text)
		}
	}
	return nil
}
