package caller

import (
	"bytes"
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
}

func (c Call) request() (*http.Request, error) {
	to := c.Consumer.URL
	if to == nil {
		var err error
		if to, err = model.ParseURL(c.URL); err != nil {
			return nil, fmt.Errorf("the URL %w", err)
		}
	}
	request := &http.Request{Method: http.MethodPost, URL: to, Header: c.header(), ContentLength: int64(len(c.Message.Body))}
	if len(c.Message.Body) > 0 {
		request.Body = io.NopCloser(bytes.NewReader(c.Message.Body))
	}
	if to.User != nil {
		password, _ := to.User.Password()
		request.SetBasicAuth(to.User.Username(), password)
	}
	for _, header := range c.Consumer.Headers {
		request.Header.Set(header.Name, header.Value)
	}
	request.Host = request.Header.Get("Host")
	return request, nil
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
	set("User-Agent", "jmsg")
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
	if len(c.Consumer.Secrets) > 0 {
		timestamp := strconv.FormatInt(time.Now().Unix(), 10)
		set(model.HeaderWebhookID, id)
		set(model.HeaderWebhookTimestamp, timestamp)
		set(model.HeaderWebhookSignature, signatures(c.Consumer.Secrets, id, timestamp, m.Body))
	}
	if c.Consumer.CloudEvents {
		set("Ce-Specversion", "1.0")
		set("Ce-Id", id)
		set("Ce-Source", "jmsg")
		set("Ce-Type", escapeAttribute(m.Name))
		set("Ce-Time", sentAt)
		set("Ce-Partitionkey", escapeAttribute(m.OrderKey))
	}
	return header
}

func signatures(secrets [][]byte, id, timestamp string, body []byte) string {
	signed := make([]string, len(secrets))
	for i, secret := range secrets {
		signed[i] = model.Sign(secret, id, timestamp, body)
	}
	return strings.Join(signed, " ")
}

var attributeEscapes = strings.NewReplacer(" ", "%20", `"`, "%22")

// escapeAttribute encodes a header value as the CloudEvents HTTP binding asks.
func escapeAttribute(value string) string { return attributeEscapes.Replace(model.EscapeName(value)) }
