package store

import (
	"context"
	"fmt"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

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

// Whole returns a message with its body, unless the history lacks it.
func (s *History) Whole(ctx context.Context, id model.ID) (whole model.FeedMessage, found bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = s.snapshot(ctx, func(tx *gorm.DB) error {
		positions, err := selectPositions(tx, sqlOf("SELECT sent_at, id FROM jmsg_messages WHERE id = ?", id[:]))
		if err != nil {
			return err
		}
		entries, err := s.loadEntries(tx, positions, "")
		if err != nil || len(entries) == 0 {
			return err
		}
		var c content
		_, c, found, err = readContent(tx, id)
		m := &entries[0].message
		whole = model.FeedMessage{
			ID: id, Name: m.Name, SentAt: m.SentAt, DeliverAt: m.DeliverAt.UTC(), ContentType: m.ContentType, ContentEncoding: m.ContentEncoding,
			OrderKey: m.OrderKey, Meta: m.Meta, TraceParent: m.TraceParent, TraceState: m.TraceState,
			Body: append([]byte{}, c.body...), Cut: entries[0].isErased() || entries[0].size > len(c.body),
		}
		return err
	})
	if err != nil {
		return whole, false, fmt.Errorf("reading message %s: %w", id, err)
	}
	return whole, found, nil
}
