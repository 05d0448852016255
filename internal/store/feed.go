package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// maxFeedBytes bounds the bodies of one page, beyond its last.
const maxFeedBytes = 4 << 20

// FeedQuery asks for the messages of some names that were sent, and also recorded, since a time each.
type FeedQuery struct {
	NameKeys                 []string
	SentSince, RecordedSince time.Time
	Limit                    int
	Cursor                   string
}

// Feed returns a page, the oldest first. No index has the time of recording, as that would slow every
// write. So whoever wants what was recorded late reads a span again, and each page reads only one window of it.
func (s *History) Feed(ctx context.Context, query FeedQuery) (page model.Page[model.FeedEntry], err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	page.Items = []model.FeedEntry{}
	found, err := s.searchFeed(query)
	if err != nil || len(query.NameKeys) == 0 {
		return page, err
	}
	db := s.reader.WithContext(ctx)
	positions, err := found.next(db, s.bounds.window, query.Limit)
	if err != nil {
		return page, fmt.Errorf("searching the history: %w", err)
	}
	ids := make([]model.ID, len(positions))
	for i, p := range positions {
		ids[i] = p.id
	}
	recorded, err := tokensByID(db, "SELECT id, recorded_at FROM jmsg_messages"+s.dialect.index("jmsg_messages_id")+" WHERE id IN ", ids, "")
	if err != nil {
		return page, fmt.Errorf("searching the history: %w", err)
	}
	for _, id := range ids {
		if at, present := recorded[id]; present {
			page.Items = append(page.Items, model.FeedEntry{ID: id, RecordedAt: fromMicros(at)})
		}
	}
	if !found.done() {
		page.Next = cursor{position: found.rest.low}.String()
	}
	return page, nil
}

func (s *History) searchFeed(query FeedQuery) (*search, error) {
	found := &search{rest: sentBetween(query.SentSince, time.Time{})}
	found.rest.oldestFirst = true
	if query.Cursor != "" {
		start, err := parseCursor(query.Cursor, found.rest)
		if err != nil {
			return nil, err
		}
		found.rest.low = start.position
	}
	isRecent := sqlOf("m.recorded_at >= ?", query.RecordedSince.UnixMicro())
	found.paths = []path{s.messagePath("", allOf(in("m.name_key", query.NameKeys), isRecent))}
	if len(query.NameKeys) <= maxMergedNames {
		// Quiet names need not pass all the others' messages.
		merged := s.messagePath("", isRecent)
		for _, name := range query.NameKeys {
			merged.parts = append(merged.parts, s.messagePath(name, clause{}))
		}
		found.paths = append(found.paths, merged)
	}
	return found, nil
}

// Whole returns messages with their bodies, in the order asked for. It leaves out those that the history lacks or whose
// name is not allowed. It ends with the one that passes maxFeedBytes, and Next is then the first ID that it did not get to.
func (s *History) Whole(ctx context.Context, ids []model.ID, allows func(name string) bool) (page model.Page[model.FeedMessage], err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = s.snapshot(ctx, func(tx *gorm.DB) error {
		positions, err := selectPositions(tx, idsIn("id", ids).between("SELECT sent_at, id FROM jmsg_messages WHERE ", ""))
		if err != nil {
			return err
		}
		entries, err := s.loadEntries(tx, positions, "")
		if err != nil {
			return err
		}
		entries, page.Next = fitInFeed(ids, slices.DeleteFunc(entries, func(e *entry) bool { return !allows(e.message.Name) }))
		bodyOf, err := readBodies(tx, entries)
		page.Items = make([]model.FeedMessage, len(entries))
		for i, e := range entries {
			m, body := &e.message, bodyOf[e.id]
			page.Items[i] = model.FeedMessage{
				ID: e.id, Name: m.Name, SentAt: m.SentAt, DeliverAt: m.DeliverAt.UTC(), ContentType: m.ContentType, ContentEncoding: m.ContentEncoding,
				OrderKey: m.OrderKey, Meta: m.Meta, TraceParent: m.TraceParent, TraceState: m.TraceState,
				Body: body, Cut: e.isErased() || e.size > len(body),
			}
		}
		return err
	})
	if err != nil {
		return page, fmt.Errorf("reading messages: %w", err)
	}
	return page, nil
}

func fitInFeed(ids []model.ID, entries []*entry) (fitting []*entry, next string) {
	size := 0
	for _, id := range ids {
		if size > maxFeedBytes {
			return fitting, id.String()
		}
		if i := slices.IndexFunc(entries, func(e *entry) bool { return e.id == id }); i >= 0 {
			fitting, size = append(fitting, entries[i]), size+entries[i].size
		}
	}
	return fitting, ""
}

// readBodies opens each block once. It needs the snapshot that the entries are from.
func readBodies(tx *gorm.DB, entries []*entry) (map[model.ID][]byte, error) {
	bodyOf := make(map[model.ID][]byte, len(entries))
	times, groups := byBlock(entries)
	for _, recordedAt := range times {
		b, err := readBlock(tx, recordedAt, bodies, "")
		if err != nil {
			return nil, err
		}
		for _, e := range groups[recordedAt] {
			c, _ := b.at(e.packed.place) // the entry's details came from there
			bodyOf[e.id] = c.body
		}
	}
	var inRows []model.ID
	for _, e := range entries {
		if e.packed == nil {
			inRows = append(inRows, e.id)
		}
	}
	return bodyOf, eachByID(tx, "SELECT id, body FROM jmsg_messages WHERE id IN ", inRows, "", func(rows *sql.Rows) error {
		var id, body sql.RawBytes
		err := rows.Scan(&id, &body)
		bodyOf[toID(id)] = append([]byte{}, body...)
		return err
	})
}
