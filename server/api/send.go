package api

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

func (a *API) send(r *request) error {
	m := &model.Message{Name: r.param("name")}
	if err := a.readMessage(r, m); err != nil {
		a.Node.Refused(m, err)
		return err
	}
	result := a.Node.Send(r.ctx(), []*model.Message{m})[0]
	if result.Code != "" {
		return &model.Error{Code: result.Code, Detail: result.Detail}
	}
	return r.replyAccepted(result)
}

// replyAccepted runs for every message, so it does without the JSON encoder. The answer
// holds none of the caller's text, and so needs none of the headers that protect a browser.
func (r *request) replyAccepted(result model.SendResult) error {
	header := r.Writer.Header()
	for name := range safetyHeaders {
		delete(header, name)
	}
	header["Content-Type"] = jsonType
	r.Status(http.StatusAccepted)
	_, _ = r.Writer.WriteString(`{"id":"` + result.ID.String() + `","status":"` + string(result.Status) + "\"}\n") // fails only if the caller has gone
	return nil
}

func (a *API) readMessage(r *request, m *model.Message) error {
	err := r.mayUse(m.Name)
	if err != nil {
		return err
	}
	if m.Body, err = r.body(a.Settings.MaxMessageBytes); err != nil {
		return err
	}
	now := a.Store.Now() // due times are read by the database's clock
	if err := readSendHeaders(r.Request.Header, now, m); err != nil {
		return err
	}
	return m.Prepare(now, a.Settings.MaxMessageBytes)
}

// readSendHeaders fills in all of a message but its name and body.
func readSendHeaders(header http.Header, now time.Time, m *model.Message) (err error) {
	var delay, deliverAt string
	for name, values := range header {
		var single *string
		switch name {
		case "Content-Type":
			single = &m.ContentType
		case model.HeaderIdempotencyKey:
			single = &m.IdempotencyKey
		case model.HeaderOrderKey:
			single = &m.OrderKey
		case model.HeaderDelay:
			single = &delay
		case model.HeaderDeliverAt:
			single = &deliverAt
		case model.HeaderTraceParent:
			m.TraceParent = values[0]
		case model.HeaderTraceState:
			m.TraceState = strings.Join(values, ",")
		case "Content-Encoding":
			m.ContentEncoding = strings.Join(values, ", ")
		default:
			if err := readOtherHeader(name, values, m); err != nil {
				return err
			}
		}
		if single != nil {
			if *single = values[0]; len(values) > 1 {
				return model.Invalidf(name, "is given %d times", len(values))
			}
		}
	}
	m.DeliverAt, err = dueTime(delay, deliverAt, now)
	return err
}

// readOtherHeader refuses a mistyped header of jmsg's, which would silently lose a delay or an order.
// Those of a delivery pass, so that a consumer's URL can be another node's send route.
func readOtherHeader(name string, values []string, m *model.Message) error {
	if meta, ok := strings.CutPrefix(name, model.HeaderMetaPrefix); ok {
		if m.Meta == nil {
			m.Meta = map[string]string{}
		}
		m.Meta[meta] = strings.Join(values, ", ")
		return nil
	}
	switch name {
	case model.HeaderID, model.HeaderName, model.HeaderAttempt, model.HeaderSentAt, model.HeaderReplay:
		return nil
	}
	if strings.HasPrefix(name, "Jmsg-") {
		return model.Invalidf(model.Clip(name, 60), "is not a header of a send; there are %s, %s, %s and %s*",
			model.HeaderDelay, model.HeaderDeliverAt, model.HeaderOrderKey, model.HeaderMetaPrefix)
	}
	return nil
}

func dueTime(delay, deliverAt string, now time.Time) (time.Time, error) {
	if delay == "" {
		return parseTime(model.HeaderDeliverAt, deliverAt)
	}
	if deliverAt != "" {
		return time.Time{}, model.Invalidf(model.HeaderDelay, "and %s cannot both be given", model.HeaderDeliverAt)
	}
	seconds, err := strconv.ParseFloat(delay, 64)
	if inRange := seconds >= 0 && seconds <= model.MaxDelay.Seconds(); err != nil || !inRange {
		return time.Time{}, model.Invalidf(model.HeaderDelay, "must be a number of seconds from 0 to %.0f, which is a year", model.MaxDelay.Seconds())
	}
	if seconds == 0 {
		return time.Time{}, nil
	}
	return now.Add(time.Duration(seconds * float64(time.Second))), nil
}
