package store

import (
	"context"
	"database/sql"
	"encoding/base64"
	"encoding/json"
	"slices"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// A message's tags are only in jmsg_tags, and come and go in the transaction of the message. Where an older
// node or plain SQL has deleted the message they stay until retention passes them, so every search joins it.

// erasedTag lists the erased messages. Having no colon, it is no tag that a user could ask for.
const erasedTag model.Tag = "erased"

var tagInsert = bulk{table: "jmsg_tags", columns: "tag,sent_at,id", rounds: []int{256, 64}}

func hasTags(row messageRow) bool { return len(row.record.Tags) > 0 }

func (s *core) insertTags(tx *gorm.DB, rows []messageRow) error {
	var args []any
	for _, row := range rows {
		for _, tag := range row.record.Tags {
			args = append(args, string(tag), row.sentAt, row.record.Message.ID[:])
		}
	}
	insert := tagInsert
	insert.suffix = s.dialect.upsert("tag") // a message that was deleted by SQL may come again
	return s.insertBulk(tx, insert, args)
}

// deleteTags reads first, so that messages without tags cost no write.
func (s *finder) deleteTags(tx *gorm.DB, positions []position) error {
	if len(positions) == 0 {
		return nil
	}
	tagged, err := selectPositions(tx, s.atPositions("sent_at, id", positions).between("SELECT DISTINCT sent_at, id FROM jmsg_tags"+s.dialect.byID+" WHERE ", ""))
	if err != nil || len(tagged) == 0 {
		return err
	}
	statement := "DELETE FROM jmsg_tags WHERE "
	if s.server != nil {
		statement = "DELETE jmsg_tags FROM jmsg_tags" + s.dialect.byID + " WHERE "
	}
	at := s.atPositions("sent_at, id", tagged)
	_, err = exec(tx, statement+at.text, at.args...)
	return err
}

// fillTags reads the entries' tags.
func (s *finder) fillTags(tx *gorm.DB, entries []*entry) error {
	if len(entries) == 0 {
		return nil
	}
	byID := make(map[model.ID]*entry, len(entries))
	for _, e := range entries {
		byID[e.id] = e
	}
	query := s.atPositions("sent_at, id", positionsOf(entries)).
		between("SELECT id, tag FROM jmsg_tags"+s.dialect.byID+" WHERE ", " AND tag <> ? ORDER BY sent_at, id, tag", string(erasedTag))
	return each(tx, query.text, query.args, func(rows *sql.Rows) error {
		var id sql.RawBytes
		var tag model.Tag
		err := rows.Scan(&id, &tag)
		if e := byID[toID(id)]; e != nil {
			e.tags = append(e.tags, tag)
		}
		return err
	})
}

func positionsOf(entries []*entry) []position {
	positions := make([]position, len(entries))
	for i, e := range entries {
		positions[i] = e.position
	}
	return positions
}

// pruneTags deletes the tags in a span whose message is gone.
func (s *Retention) pruneTags(ctx context.Context, within span) error {
	orphans := path{from: "jmsg_tags t" + s.dialect.byID, sentAt: "t.sent_at", id: "t.id",
		filter: sqlOf("(SELECT 1 FROM jmsg_messages m" + s.bySentAt() + " WHERE m.sent_at = t.sent_at AND m.id = t.id) IS NULL")}
	for found := (&search{rest: within, paths: []path{orphans}}); !found.done(); {
		positions, err := s.nextPositions(ctx, found, s.bounds.window, maxListIDs)
		if err == nil && len(positions) > 0 {
			err = s.transact(ctx, func(tx *gorm.DB) error { return s.deleteTags(tx, positions) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// labels are a tag and an order key that a message must have. Either may be empty.
type labels struct {
	tag      model.Tag
	orderKey string
}

func parseLabels(tag model.Tag, orderKey string) (l labels, err error) {
	if l.orderKey = model.Trim(orderKey); len(l.orderKey) > model.MaxKeyBytes {
		return l, invalid("orderKey", "an order key has at most %d bytes", model.MaxKeyBytes)
	}
	if tag != "" {
		l.tag, err = model.ParseTag(string(tag))
	}
	return l, err
}

// narrow keeps a search to the messages with these labels, and lets it take the tag's index.
// The condition is all else that the search asks of a message m.
func (s *finder) narrow(found *search, l labels, condition clause) *search {
	for i := range found.paths {
		s.narrowPath(&found.paths[i], l)
	}
	if found.short != nil {
		s.narrowPath(found.short, l)
	}
	if l.tag != "" {
		tagged := s.tagPath(l.tag, condition)
		s.narrowPath(&tagged, labels{orderKey: l.orderKey})
		found.paths = slices.Insert(found.paths, 0, tagged)
	}
	return found
}

func (s *finder) narrowPath(p *path, l labels) {
	at := "x.sent_at = " + p.sentAt + " AND x.id = " + p.id
	if l.tag != "" {
		p.filter = allOf(p.filter, sqlOf("(SELECT 1 FROM jmsg_tags x"+s.dialect.byID+" WHERE "+at+" AND x.tag = ?) IS NOT NULL", string(l.tag)))
	}
	if l.orderKey != "" {
		// Only a field can be spelled so: within a string a quote is escaped, and a meta name stands after "meta".
		quoted, _ := json.Marshal(l.orderKey) // never fails for a string
		p.filter = allOf(p.filter, sqlOf("(SELECT INSTR(x.envelope, ?) BETWEEN 1 AND COALESCE(NULLIF(INSTR(x.envelope, ?), 0), 65535) OR INSTR(x.delivered, ?) > 0"+
			" FROM jmsg_messages x"+s.bySentAt()+" WHERE "+at+")", append([]byte(`"order":`), quoted...), []byte(`"meta":{`), orderTerm(l.orderKey)))
	}
}

// orderTerm stands for the order key in a packed row.
func orderTerm(orderKey string) []byte {
	if orderKey == "" {
		return nil
	}
	hash := model.OrderLine("", "", orderKey)
	return base64.RawURLEncoding.AppendEncode([]byte("o:"), hash[:])
}

// tagPath goes through the messages that have a tag. Without the plus, SQLite would use only one end of a span.
func (s *finder) tagPath(tag model.Tag, filter clause) path {
	join := " CROSS JOIN " // which keeps SQLite to this order of the tables
	if s.server != nil {
		join = " STRAIGHT_JOIN "
	}
	return path{
		from:   "jmsg_tags t" + s.dialect.index("jmsg_tags_tag") + join + "jmsg_messages m" + s.bySentAt() + " ON m.sent_at = +t.sent_at AND m.id = t.id",
		sentAt: "t.sent_at", id: "t.id", prefix: sqlOf("t.tag = ?", string(tag)), filter: filter,
	}
}
