package outbox

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/client"
	"github.com/jmsg-relay/jmsg/model"
)

// cells are the columns of a row. NULL reads as empty.
type cells struct {
	id                                           uint64
	name, orderKey, headers, body, lastError     []byte
	idempotencyKey, contentType, contentEncoding []byte
	meta, traceParent, traceState                []byte
	// deliverAt and createdAt count microseconds since 1970.
	deliverAt, createdAt sql.NullInt64
	delaySeconds         sql.NullFloat64
}

// row is a claimed message, and what became of it. One that is neither sent nor has an error stays as it is.
type row struct {
	cells
	message client.Message
	sent    bool
	err     error
}

// selectList is what scanRow reads, from a table with these columns.
func selectList(present []string) string {
	list := "id, name, order_key, headers, body, last_error"
	for _, column := range plainColumns {
		if slices.Contains(present, column.name) {
			list += ", " + cmp.Or(column.reading, column.name)
		} else {
			list += ", NULL"
		}
	}
	return list
}

func scanRow(found *sql.Rows) (*row, error) {
	r := &row{}
	if err := found.Scan(&r.id, &r.name, &r.orderKey, &r.headers, &r.body, &r.lastError, &r.idempotencyKey, &r.contentType,
		&r.contentEncoding, &r.deliverAt, &r.delaySeconds, &r.meta, &r.traceParent, &r.traceState, &r.createdAt); err != nil {
		return nil, err
	}
	r.message, r.err = r.toMessage()
	return r, nil
}

// isPlain tells a row of plain SQL from one that Write made.
func (c *cells) isPlain() bool { return len(c.headers) == 0 }

// toMessage has the name and the order key set even with an error. A plain column overrides the headers column.
func (c *cells) toMessage() (m client.Message, err error) {
	m = client.Message{Name: text(c.name), OrderKey: text(c.orderKey), Body: c.body}
	var h headers
	if !c.isPlain() {
		if err := json.Unmarshal(c.headers, &h); err != nil {
			return m, fmt.Errorf("headers, which plain SQL leaves NULL, cannot be read: %w", err)
		}
	}
	m.IdempotencyKey = cmp.Or(text(c.idempotencyKey), model.Trim(h.IdempotencyKey))
	if m.IdempotencyKey == "" && c.createdAt.Valid {
		m.IdempotencyKey = c.derivedKey()
	}
	m.ContentType, m.ContentEncoding = cmp.Or(text(c.contentType), h.ContentType), cmp.Or(text(c.contentEncoding), h.ContentEncoding)
	if m.ContentType == "" && c.isPlain() {
		m.ContentType = guessType(c.body)
	}
	m.TraceParent, m.TraceState = cmp.Or(text(c.traceParent), h.TraceParent), cmp.Or(text(c.traceState), h.TraceState)
	if m.DeliverAt, err = c.dueTime(h.DeliverAt); err != nil {
		return m, err
	}
	if m.Meta = h.Meta; text(c.meta) != "" {
		if m.Meta, err = parsePairs("meta", text(c.meta)); err != nil {
			return m, err
		}
	}
	if err = m.Check(); err == nil && !c.createdAt.Valid && (c.isPlain() || c.delaySeconds.Float64 > 0) {
		err = errors.New("created_at is NULL: leave it out of the insert")
	}
	return m, err
}

// derivedKey is the same whenever and wherever the row is read. The ID alone would repeat in
// another database, and in this one after a TRUNCATE. Rows outlive versions, so it must never change.
func (c *cells) derivedKey() string {
	sum := sha256.Sum256(c.body)
	return fmt.Sprintf("outbox-%d-%d-%x", c.id, c.createdAt.Int64, sum[:8])
}

func (c *cells) dueTime(fallback time.Time) (time.Time, error) {
	delay := c.delaySeconds.Float64
	switch inRange := delay >= 0 && delay <= model.MaxDelay.Seconds(); {
	case !inRange:
		return time.Time{}, fmt.Errorf("delay_seconds must be from 0 to %.0f, which is a year", model.MaxDelay.Seconds())
	case delay > 0 && c.deliverAt.Int64 > 0:
		return time.Time{}, errors.New("delay_seconds and deliver_at cannot both be given")
	case delay > 0:
		return time.UnixMicro(c.createdAt.Int64 + int64(delay*1e6)).UTC(), nil
	case c.deliverAt.Int64 > 0:
		return time.UnixMicro(c.deliverAt.Int64).UTC(), nil
	}
	return fallback, nil
}

func text(cell []byte) string { return model.Trim(string(cell)) }

func guessType(body []byte) string {
	if json.Valid(bytes.TrimPrefix(body, []byte("\uFEFF"))) {
		return "application/json"
	}
	return "application/octet-stream"
}

// parsePairs reads what JSON_OBJECT makes of columns: a number or a boolean counts as its text, and NULL as absent.
func parsePairs(column, encoded string) (map[string]string, error) {
	var values map[string]json.RawMessage
	if json.Unmarshal([]byte(encoded), &values) != nil {
		return nil, fmt.Errorf(`%s must be a JSON object, such as {"shop": "berlin"}`, column)
	}
	pairs := make(map[string]string, len(values))
	for name, raw := range values {
		value := string(raw)
		switch {
		case value == "null":
			continue
		case strings.ContainsAny(value[:1], "[{"):
			return nil, fmt.Errorf("the value of %.60q in %s must be a string, a number or a boolean", name, column)
		case value[0] == '"':
			_ = json.Unmarshal(raw, &value) // it was read once already
		}
		pairs[name] = value
	}
	return pairs, nil
}
