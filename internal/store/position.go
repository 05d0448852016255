package store

import (
	"bytes"
	"cmp"
	"database/sql"
	"encoding/base64"
	"encoding/binary"
	"math"
	"strings"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// position is a message's place in the history, which is sorted by sending time and then by ID.
type position struct {
	sentAt int64
	id     model.ID
}

func (p position) compare(other position) int {
	return cmp.Or(cmp.Compare(p.sentAt, other.sentAt), bytes.Compare(p.id[:], other.id[:]))
}

// plus returns the neighbouring position; step is 1 or -1.
func (p position) plus(step int) position {
	for i := len(p.id) - 1; i >= 0; i-- {
		sum := int(p.id[i]) + step
		if p.id[i] = byte(sum & 0xff); sum&0xff == sum {
			return p
		}
	}
	p.sentAt += int64(step)
	return p
}

// span is a part of the history, with both its ends, and the direction in which it is read.
type span struct {
	low, high   position
	oldestFirst bool
}

// sentBetween returns the span from since to just before until. Either may be zero.
func sentBetween(since, until time.Time) span {
	// Half the range leaves room to step past either end.
	low, end := position{sentAt: math.MinInt64 / 2}, position{sentAt: math.MaxInt64 / 2}
	if !since.IsZero() {
		low.sentAt = since.UnixMicro()
	}
	if !until.IsZero() {
		end.sentAt = until.Add(time.Microsecond - 1).UnixMicro()
	}
	return span{low: low, high: end.plus(-1)}
}

func (s span) empty() bool { return s.low.compare(s.high) > 0 }

// end is the position that is read last.
func (s span) end() position {
	if s.oldestFirst {
		return s.high
	}
	return s.low
}

// split returns the part that is read up to p, with p, and the part after it.
func (s span) split(p position) (read, rest span) {
	read, rest = s, s
	if s.oldestFirst {
		read.high, rest.low = p, p.plus(1)
	} else {
		read.low, rest.high = p, p.plus(-1)
	}
	return read, rest
}

// readsBefore reports whether a comes before b in the span's direction.
func (s span) readsBefore(a, b position) bool { return a != b && a.compare(b) < 0 == s.oldestFirst }

// cursor is where a list goes on: at a message, after some of its deliveries.
type cursor struct {
	position
	skip uint32
}

func (c cursor) String() string {
	raw := binary.BigEndian.AppendUint64(nil, uint64(c.sentAt))
	return base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(append(raw, c.id[:]...), c.skip))
}

// parseCursor returns the start of the span for an empty text.
func parseCursor(text string, within span) (cursor, error) {
	start := cursor{position: within.high}
	if text = strings.TrimSpace(text); text == "" {
		return start, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(raw) != 8+16+4 {
		return start, invalid("cursor", `the cursor must be the "next" of an earlier page`)
	}
	c := cursor{position{int64(binary.BigEndian.Uint64(raw)), toID(raw[8:24])}, binary.BigEndian.Uint32(raw[24:])}
	if c.compare(within.high) > 0 {
		return start, nil
	}
	return c, nil
}

// selectPositions returns the rows of a query for a sending time and a message's ID.
func selectPositions(tx *gorm.DB, query clause) ([]position, error) {
	var positions []position
	err := each(tx, query.text, query.args, func(rows *sql.Rows) error {
		var sentAt int64
		var id sql.RawBytes
		err := rows.Scan(&sentAt, &id)
		positions = append(positions, position{sentAt, toID(id)})
		return err
	})
	return positions, err
}

// atPositions is the condition that a pair of columns holds one of the positions, which must not be empty.
func (s *finder) atPositions(columns string, positions []position) clause {
	args := make([]any, 0, 2*len(positions))
	for i := range positions {
		args = append(args, positions[i].sentAt, positions[i].id[:])
	}
	pairs := strings.Repeat(",(?,?)", len(positions))[1:]
	if s.server == nil {
		// SQLite uses an index for a list of pairs only if that is a subquery.
		pairs = "SELECT * FROM (VALUES " + pairs + ")"
	}
	return clause{"(" + columns + ") IN (" + pairs + ")", args}
}
