package caller

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// Call is what one request is made from.
type Call struct {
	Message  *model.Message
	Consumer *model.Consumer
	// URL counts only for a callback, whose consumer has none.
	URL             string
	Attempt, Replay int
	Deadline        time.Time
	// Batch, unless it is nil, is sent in place of Message.
	Batch []Part
	// Recheck, if set, is called before each write, and at other times. It may end the attempt's context.
	Recheck func()
}

func (c Call) request(ctx context.Context) (*http.Request, error) {
	to := c.Consumer.URL
	if to == nil {
		var err error
		if to, err = model.ParseConsumerURL(c.URL); err != nil {
			return nil, fmt.Errorf("the URL %w", err)
		}
	}
	to, err := withASCIIHost(to)
	if err != nil {
		return nil, err
	}
	header, body := c.content()
	request := (&http.Request{Method: http.MethodPost, URL: to, Header: header}).WithContext(ctx)
	setBody(request, body)
	if to.User != nil {
		password, _ := to.User.Password()
		request.SetBasicAuth(to.User.Username(), password)
	}
	for _, header := range c.Consumer.Headers {
		request.Header.Set(header.Name, header.Value)
	}
	request.Host, err = asciiHost(request.Header.Get("Host"))
	return request, err
}

// setBody gives a request a body that can be sent again.
func setBody(request *http.Request, body []byte) {
	if len(body) > 0 {
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
}

func (c Call) content() (http.Header, []byte) {
	if c.Batch != nil {
		return c.batchContent()
	}
	return c.header(), c.Message.Body
}

func (c Call) header() http.Header {
	m := c.Message
	header := make(http.Header, 8)
	set := func(canonicalName, value string) {
		if value != "" {
			header[canonicalName] = []string{value}
		}
	}
	id, sentAt := m.ID.String(), m.SentAt.Format(time.RFC3339Nano)
	set("User-Agent", userAgent)
	set("Content-Type", m.ContentType)
	set("Content-Encoding", m.ContentEncoding)
	set(model.HeaderID, id)
	set(model.HeaderName, model.EscapeName(m.Name))
	set(model.HeaderAttempt, strconv.Itoa(c.Attempt))
	set(model.HeaderSentAt, sentAt)
	set(model.HeaderOrderKey, m.OrderKey)
	set(model.HeaderTraceParent, m.TraceParent)
	set(model.HeaderTraceState, m.TraceState)
	if c.Replay > 0 {
		set(model.HeaderReplay, strconv.Itoa(c.Replay))
	}
	for name, value := range m.Meta {
		header.Set(model.HeaderMetaPrefix+name, value)
	}
	sign(header, c.Consumer.Secrets, id, m.Body)
	if c.Consumer.CloudEvents {
		setEventHeaders(header, m)
	}
	return header
}

func sign(header http.Header, secrets [][]byte, id string, body []byte) {
	if len(secrets) > 0 {
		timestamp := strconv.FormatInt(time.Now().Unix(), 10)
		header.Set(model.HeaderWebhookID, id)
		header.Set(model.HeaderWebhookTimestamp, timestamp)
		header.Set(model.HeaderWebhookSignature, signatures(secrets, id, timestamp, body))
	}
}

func signatures(secrets [][]byte, id, timestamp string, body []byte) string {
	signed := make([]string, len(secrets))
	for i, secret := range secrets {
		signed[i] = model.Sign(secret, id, timestamp, body)
	}
	return strings.Join(signed, " ")
}
