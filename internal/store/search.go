package store

import (
	"context"
	"slices"

	"gorm.io/gorm"
)

// The history has few indexes, because each slows every write. So a search goes through it in windows
// of bounded size, and for each takes the index in which that many entries reach furthest.

// finder searches the history, for the parts that list, count, revise and prune it.
type finder struct {
	*core
	deliveries *Deliveries
	bounds     bounds
}

// bounds keep each query of a search, and each transaction that follows from it, short.
type bounds struct {
	// window is the most index entries that a query reads.
	window int
	// pageWindow takes its place while someone waits for a page: each entry can cost a read from disk.
	pageWindow int
	// countWindow takes its place where the database only counts.
	countWindow int
	// step is the most messages that are loaded or changed at once.
	step int
}

var defaultBounds = bounds{window: 4000, pageWindow: 500, countWindow: 50_000, step: 250}

// path is one way to all the messages of a search. In its conditions, m is a message and d a delivery's row.
type path struct {
	// from is the table with its alias and index, and sentAt and id are the columns of a position.
	from, sentAt, id string
	// prefix is the condition that the index serves, and filter the one that is tested on each row.
	prefix, filter clause
	// parts, if there are any, are paths that are read as one. They take the place of from and prefix.
	parts []path
}

// messagePath goes through the messages of one name, or of all.
func (s *finder) messagePath(nameKey string, filter clause) path {
	p := path{from: "jmsg_messages m" + s.bySentAt(), sentAt: "m.sent_at", id: "m.id", filter: filter}
	if nameKey != "" {
		p.from, p.prefix = "jmsg_messages m"+s.dialect.index("jmsg_messages_name"), sqlOf("m.name_key = ?", nameKey)
	}
	return p
}

// bySentAt pins a query to the index of messages by position.
func (s *finder) bySentAt() string {
	if s.server == nil {
		return s.dialect.index("jmsg_messages_sent")
	}
	return s.dialect.byID
}

func (s *finder) rowPath(index string, prefix, filter clause) path {
	return path{from: "jmsg_deliveries d" + s.dialect.index(index), sentAt: "d.sent_at", id: "d.message_id", prefix: prefix, filter: filter}
}

// statePath goes through the deliveries' rows in one state.
func (s *finder) statePath(state string, filter clause) path {
	return s.rowPath("jmsg_deliveries_state", sqlOf("d.state = ?", state), filter)
}

// rowOf is a value that is NULL unless a message has a delivery's row that meets a condition.
// It is not an EXISTS, which MySQL may turn into a scan of all the rows.
func (s *finder) rowOf(alias, sentAt, id string, condition clause) clause {
	return allOf(sqlOf(alias+".sent_at = "+sentAt+" AND "+alias+".message_id = "+id), condition).
		between("(SELECT 1 FROM jmsg_deliveries "+alias+s.dialect.index("jmsg_deliveries_message")+" WHERE ", " LIMIT 1)")
}

// hasRow is the condition that the message m has a row d that meets a condition, and lacksRow is its opposite.
func (s *finder) hasRow(condition clause) clause {
	return s.rowOf("d", "m.sent_at", "m.id", condition).between("", " IS NOT NULL")
}

func (s *finder) lacksRow(condition clause) clause {
	return s.rowOf("d", "m.sent_at", "m.id", condition).between("", " IS NULL")
}

// within is the condition for the path's index entries in a span.
func (p path) within(s span) clause {
	return allOf(p.prefix, sqlOf(p.sentAt+" BETWEEN ? AND ?", s.low.sentAt, s.high.sentAt),
		sqlOf(p.sentAt+" > ? OR "+p.id+" >= ?", s.low.sentAt, s.low.id[:]),
		sqlOf(p.sentAt+" < ? OR "+p.id+" <= ?", s.high.sentAt, s.high.id[:]))
}

func (p path) positions(tx *gorm.DB, s span, filter clause, limit, offset int) ([]position, error) {
	return selectPositions(tx, p.query(s, filter, limit, offset))
}

func (p path) query(s span, filter clause, limit, offset int) clause {
	direction := " DESC"
	if s.oldestFirst {
		direction = ""
	}
	if len(p.parts) == 0 {
		return allOf(p.within(s), filter).between("SELECT "+p.sentAt+", "+p.id+" FROM "+p.from+" WHERE ",
			" ORDER BY "+p.sentAt+direction+", "+p.id+direction+" LIMIT ? OFFSET ?", limit, offset)
	}
	var union clause
	for i, part := range p.parts {
		if i > 0 {
			union = union.between("", " UNION ALL ")
		}
		union = concat(union, part.query(s, filter, limit+offset, 0).between("SELECT * FROM (", ") part"))
	}
	return union.between("", " ORDER BY 1"+direction+", 2"+direction+" LIMIT ? OFFSET ?", limit, offset)
}

// reach returns where a window of the path's index ends.
func (p path) reach(tx *gorm.DB, s span, size int) (position, error) {
	edge, err := p.positions(tx, s, clause{}, 1, size)
	if len(edge) == 0 {
		return s.end(), err
	}
	return edge[0], err
}

// isShort reports whether all of the path's index entries fit in one window.
func (s *finder) isShort(ctx context.Context, p path, windowSize int) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	query := p.prefix.between("SELECT 1 FROM "+p.from+" WHERE ", " LIMIT 1 OFFSET ?", windowSize)
	beyond, err := selectColumn[int64](s.reader.WithContext(ctx), query.text, query.args...)
	return len(beyond) == 0, err
}

// search finds the positions of messages, step by step.
type search struct {
	// rest is what it has yet to read.
	rest  span
	paths []path
	// short, if set, is a path with so few entries that it is read whole, in whatever order its index has.
	short *path
	// window and windowEnd are the path that is being read, and how far.
	window    *path
	windowEnd position
	// windows counts those that were read to their end.
	windows int
}

func (s *search) done() bool { return s.rest.empty() }

// next returns up to limit positions. It may return none before the search is done.
func (s *search) next(tx *gorm.DB, windowSize, limit int) ([]position, error) {
	if s.window == nil {
		if err := s.openWindow(tx, windowSize); err != nil {
			return nil, err
		}
	}
	window, _ := s.rest.split(s.windowEnd)
	found, err := s.window.positions(tx, window, s.window.filter, limit, 0)
	if err != nil {
		return nil, err
	}
	reached := s.windowEnd
	if len(found) == limit {
		reached = found[limit-1]
	}
	if _, s.rest = s.rest.split(reached); reached == s.windowEnd {
		s.window = nil
		s.windows++
	}
	return slices.Compact(found), nil
}

func (s *search) openWindow(tx *gorm.DB, windowSize int) error {
	if s.short != nil {
		s.window, s.windowEnd = s.short, s.rest.end()
		return nil
	}
	for i := range s.paths {
		end, err := s.paths[i].reach(tx, s.rest, windowSize)
		if err != nil {
			return err
		}
		if i == 0 || s.rest.readsBefore(s.windowEnd, end) {
			s.window, s.windowEnd = &s.paths[i], end
		}
	}
	return nil
}

// searchIDs finds those of some messages that meet a condition.
func (s *finder) searchIDs(within span, ids [][]byte, filter clause) *search {
	return &search{rest: within, short: &path{
		from: "jmsg_messages m" + s.dialect.index("jmsg_messages_id"), sentAt: "m.sent_at", id: "m.id", prefix: in("m.id", ids), filter: filter,
	}}
}
