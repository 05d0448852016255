package model

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"
)

// ID is a UUID that names a message or a delivery.
type ID [16]byte

// NewID returns a version 7 UUID, which sorts by the time of its making.
func NewID() ID {
	var id ID
	now := time.Now()
	fraction := uint64(now.Nanosecond()%1e6) * 4096 / 1e6
	binary.BigEndian.PutUint64(id[:8], uint64(now.UnixMilli())<<16|fraction)
	_, _ = rand.Read(id[8:]) // never fails
	if [2]byte(id[10:]) == scheduledMark {
		id[11]++
	}
	return id.withVersion(7)
}

// scheduledMark takes the place of two random bytes in a scheduled message's ID. So a cancel that
// comes before its message can tell by the ID alone that it will hold.
var scheduledMark = [2]byte{0x5c, 0xed}

// NewScheduledID is NewID for a message with a DeliverAt.
func NewScheduledID() ID {
	id := NewID()
	copy(id[10:], scheduledMark[:])
	return id
}

// ScheduledAt returns when NewScheduledID made the ID, or the zero time if it did not.
func (id ID) ScheduledAt() time.Time {
	if id.version() != 7 || [2]byte(id[10:]) != scheduledMark {
		return time.Time{}
	}
	return time.UnixMilli(int64(binary.BigEndian.Uint64(id[:8]) >> 16))
}

// IsDerived reports whether the ID is a hash, as that of a message with a key is.
func (id ID) IsDerived() bool { return id.version() == 8 }

// KeyedID returns the ID of every message with this name and idempotency key.
func KeyedID(name, idempotencyKey string) ID {
	return deriveID("key", []byte(NameKey(name)), []byte(idempotencyKey))
}

// ForeignID returns the ID of a message from another AMQP producer. The body
// takes part because some producers reuse a message_id.
func ForeignID(name, messageID string, body []byte) ID {
	return deriveID("foreign", []byte(NameKey(name)), []byte(messageID), body)
}

// deriveID hashes the parts to a version 8 UUID. Stored IDs depend on it, so it must never change.
func deriveID(kind string, parts ...[]byte) ID {
	hash := sha256.New()
	hash.Write([]byte("jmsg:" + kind))
	for _, part := range parts {
		hash.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		hash.Write(part)
	}
	return ID(hash.Sum(nil)[:16]).withVersion(8)
}

func (id ID) version() byte { return id[6] >> 4 }

func (id ID) withVersion(version byte) ID {
	id[6] = id[6]&0x0f | version<<4
	id[8] = id[8]&0x3f | 0x80
	return id
}

// ParseID reads a UUID, in either letter case.
func ParseID(text string) (ID, error) {
	raw, err := hex.DecodeString(strings.ReplaceAll(strings.TrimSpace(text), "-", ""))
	if err != nil || len(raw) != len(ID{}) {
		return ID{}, Errorf(CodeInvalid, "%.60q is not a message ID, which is a UUID", text)
	}
	return ID(raw), nil
}

// IsZero reports whether the ID is unset.
func (id ID) IsZero() bool { return id == ID{} }

// String gives the UUID's usual form.
func (id ID) String() string {
	h := hex.EncodeToString(id[:])
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}
