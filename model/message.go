package model

import (
	"strings"
	"time"
)

// The limits of a message.
const (
	DefaultMaxMessageBytes = 65536
	// MaxMessageBytes is the most that the size limit can be raised to.
	MaxMessageBytes = 4 << 20
	// MaxKeyBytes bounds the idempotency key and the order key.
	MaxKeyBytes = 255
	// MaxMetaBytes bounds the meta names and values and the trace headers together.
	MaxMetaBytes     = 8 << 10
	MaxMetaNameBytes = 200
	// MaxDelay is how far ahead a message can be scheduled.
	MaxDelay = 366 * 24 * time.Hour
	// MaxBatchMessages and MaxBatchBytes bound one request to the batch route.
	MaxBatchMessages = 1000
	MaxBatchBytes    = 8 << 20
)

// Message is what a sender hands over, and every consumer of its name receives.
type Message struct {
	ID              ID
	Name            string
	Body            []byte
	ContentType     string
	ContentEncoding string
	IdempotencyKey  string
	OrderKey        string
	// Meta holds the Jmsg-Meta-* headers by the rest of their name, in lower case.
	Meta        map[string]string
	TraceParent string
	TraceState  string
	SentAt      time.Time
	// DeliverAt is zero for a message that is due at once.
	DeliverAt time.Time
	// Resent marks a copy of which an earlier one may have arrived, such as one from a spool.
	Resent bool
}

// Prepare makes a new message ready to send: it checks it, and fills in SentAt and, unless set, ID.
func (m *Message) Prepare(now time.Time, maxBodyBytes int) error {
	if len(m.Body) > maxBodyBytes {
		return Errorf(CodeTooLarge, "the body has %d bytes, and the limit is %d", len(m.Body), maxBodyBytes)
	}
	m.SentAt = now.UTC().Truncate(time.Microsecond)
	if err := m.Normalize(now); err != nil {
		return err
	}
	switch {
	case m.IdempotencyKey != "":
		m.ID = KeyedID(m.Name, m.IdempotencyKey)
	case m.ID.IsZero() && !m.DeliverAt.IsZero():
		m.ID = NewScheduledID()
	case m.ID.IsZero():
		m.ID = NewID()
	}
	return nil
}

// Normalize trims the name and keys, lowers the meta names, and checks all but the body.
func (m *Message) Normalize(now time.Time) error {
	m.Name, m.IdempotencyKey, m.OrderKey = Trim(m.Name), Trim(m.IdempotencyKey), Trim(m.OrderKey)
	if err := CheckName(m.Name); err != nil {
		return err
	}
	for _, field := range [...]struct {
		name, value string
		limit       int
	}{
		{"content type", m.ContentType, maxShortString},
		{"content encoding", m.ContentEncoding, maxShortString},
		{"idempotency key", m.IdempotencyKey, MaxKeyBytes},
		{"order key", m.OrderKey, MaxKeyBytes},
		{"traceparent", m.TraceParent, MaxMetaBytes},
		{"tracestate", m.TraceState, MaxMetaBytes},
	} {
		if err := checkText(field.value, field.limit); err != nil {
			return Errorf(CodeInvalid, "the %s %v", field.name, err)
		}
	}
	if m.DeliverAt.After(now.Add(MaxDelay)) {
		return Errorf(CodeInvalid, "the delivery time is more than a year ahead")
	}
	return m.normalizeMeta()
}

// normalizeMeta replaces the map, which may be the caller's.
func (m *Message) normalizeMeta() error {
	size := len(m.TraceParent) + len(m.TraceState)
	var meta map[string]string
	if len(m.Meta) > 0 {
		meta = make(map[string]string, len(m.Meta))
	}
	for name, value := range m.Meta {
		name, value = strings.ToLower(Trim(name)), Trim(value)
		if !isHeaderName(name) || len(name) > MaxMetaNameBytes {
			return Errorf(CodeInvalid, "the meta name %.60q must be fit for an HTTP header: up to %d letters, digits and hyphens", name, MaxMetaNameBytes)
		}
		if _, repeated := meta[name]; repeated {
			return Errorf(CodeInvalid, "the meta name %q is given twice: letter case does not count", name)
		}
		if err := checkText(value, MaxMetaBytes); err != nil {
			return Errorf(CodeInvalid, "the meta value of %q %v", name, err)
		}
		meta[name] = value
		size += len(name) + len(value)
	}
	if size > MaxMetaBytes {
		return Errorf(CodeInvalid, "meta and trace headers have %d bytes, and the limit is %d", size, MaxMetaBytes)
	}
	m.Meta = meta
	return nil
}

// Received is a message as it comes out of a queue.
type Received struct {
	Message
	// MaybeSeen says that the message may have been handled before: the broker redelivered it,
	// a spool resent it, it has an idempotency key, or another producer gave it a message_id.
	MaybeSeen bool
	// Flaw says why the message cannot be understood, and so is kept as dead. ID, SentAt and Body are set all the same.
	Flaw error
	// Ack tells the broker to forget the message. It does not block, and is called at most once.
	Ack func()
}

// Source is a queue on the broker that nodes read.
type Source struct {
	// Queue is the name that QueueSetting knows it by.
	Queue string
	// Ordered selects the queue's twin, which one node reads at a time.
	Ordered bool
}

// OrderedSuffix ends the name of a queue's twin.
const OrderedSuffix = ".ordered"

// OrderedPrefetch is the twin's prefetch. It is fixed, because lowering it reorders messages.
const OrderedPrefetch = 256

// Name is the source's name on the broker.
func (s Source) Name() string {
	if s.Ordered {
		return s.Queue + OrderedSuffix
	}
	return s.Queue
}
