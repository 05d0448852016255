package cli

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// The history is sorted by when messages were sent, and one can be recorded any time later: after a spool, a held queue
// or the journal. So a feed reads it again and again, in passes that reach back less far the more often they run.
// Each asks only for what was recorded since its last run. The deepest decides what can be forgotten.

const (
	feedInterval = 300 * time.Millisecond
	// feedLookBack is how long before the start a message may have been sent, if it is recorded after it.
	feedLookBack = time.Hour
	// A record is mostly committed within usualCommit of its time, and always within longestCommit.
	usualCommit, longestCommit = 3 * time.Second, time.Minute
	maxRemembered              = 1_000_000
)

// pass is one recurring read of the history.
type pass struct {
	// reach is how far before its last run it starts; 0 is all the way. It rests between runs.
	reach, rest time.Duration
	// lastRun and thisRun are by the database's clock. The latter is zero between runs.
	lastRun, thisRun time.Time
	cursor           string
	restsUntil       time.Time
}

// feed hands on each recorded message of some names once.
type feed struct {
	*session
	pattern string
	take    func(model.FeedMessage) error
	// sentSince is where the deepest pass starts. All that was recorded before settled has been handed on.
	sentSince, settled time.Time
	// seen has when the others that were handed on were recorded.
	seen map[model.ID]time.Time
	// lastNote is what was said of the names.
	lastNote string
}

// follow starts with the messages that were sent since a time, unless that is zero.
func (f *feed) follow(since time.Time) error {
	first, err := get[model.FeedPage](f.session, pagePath("/v1/feed", url.Values{"name": {f.pattern}}, 1, ""))
	if err != nil {
		return err
	}
	f.noteNames(first)
	start := first.Now
	f.seen, f.sentSince, f.settled = map[model.ID]time.Time{}, start.Add(-feedLookBack), start
	if !since.IsZero() {
		f.sentSince, f.settled = since, start.Add(-longestCommit)
		if err := f.catchUp(); err != nil {
			return err
		}
	}
	passes := []*pass{{reach: usualCommit}, {reach: 2 * time.Minute, rest: time.Second}, {rest: 5 * time.Second}}
	for _, p := range passes {
		p.lastRun = start
	}
	for {
		for _, p := range passes {
			if err := f.step(p); err != nil {
				return err
			}
		}
		if passes[0].cursor == "" && !f.pause(feedInterval) {
			return nil
		}
	}
}

func (f *feed) catchUp() error {
	for cursor := ""; ; {
		page, err := f.read(f.sentSince, time.Time{}, cursor)
		if cursor = page.Next; err != nil || cursor == "" {
			return err
		}
	}
}

// step reads one page of a pass, so that a long one holds up no other, and costs the database little at a time.
func (f *feed) step(p *pass) error {
	if time.Now().Before(p.restsUntil) {
		return nil
	}
	sentSince, recordedSince := f.sentSince, f.settled
	if p.reach > 0 {
		sentSince, recordedSince = later(sentSince, p.lastRun.Add(-p.reach)), later(recordedSince, p.lastRun.Add(-usualCommit))
	}
	page, err := f.read(sentSince, recordedSince, p.cursor)
	if err != nil {
		return err
	}
	if p.cursor == "" {
		p.thisRun = page.Now
	}
	if p.cursor = page.Next; p.cursor != "" {
		return nil
	}
	p.lastRun, p.restsUntil = p.thisRun, time.Now().Add(p.rest)
	if p.reach == 0 {
		f.settled = later(f.settled, p.lastRun.Add(-longestCommit))
		maps.DeleteFunc(f.seen, func(_ model.ID, recordedAt time.Time) bool { return recordedAt.Before(f.settled) })
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// read hands on what is new on one page.
func (f *feed) read(sentSince, recordedSince time.Time, cursor string) (model.FeedPage, error) {
	filters := url.Values{"name": {f.pattern}, "since": {sentSince.Format(time.RFC3339Nano)}, "recordedSince": {recordedSince.Format(time.RFC3339Nano)}}
	page, err := getPatiently[model.FeedPage](f.session, pagePath("/v1/feed", filters, model.MaxPageSize, cursor))
	if err != nil {
		return page, err
	}
	f.noteNames(page)
	var news []string
	for _, entry := range page.Items {
		if _, seen := f.seen[entry.ID]; !seen {
			news = append(news, entry.ID.String())
		}
		if !entry.RecordedAt.Before(f.settled) {
			f.seen[entry.ID] = entry.RecordedAt
		}
	}
	if len(f.seen) > maxRemembered {
		return page, fmt.Errorf("over %d messages came faster than they could be followed; give a narrower name", maxRemembered)
	}
	return page, f.fetch(news)
}

func (f *feed) fetch(ids []string) error {
	for len(ids) > 0 {
		asked := ids[:min(len(ids), model.MaxFeedMessages)]
		page, err := getPatiently[model.Page[model.FeedMessage]](f.session, "/v1/feed/messages?ids="+strings.Join(asked, ","))
		if err != nil {
			return err
		}
		if stop := slices.Index(asked, page.Next); stop > 0 {
			asked = asked[:stop]
		}
		if gone := len(asked) - len(page.Items); gone > 0 {
			f.notes.line(counted(gone, "message", "messages") + " left the history too soon to be shown.")
		}
		for _, m := range page.Items {
			if err := f.take(m); err != nil {
				return err
			}
		}
		ids = ids[len(asked):]
	}
	return nil
}

// noteNames says what is followed and what cannot be, at the start and whenever that changes.
func (f *feed) noteNames(page model.FeedPage) {
	note := "Listening to " + someOf(page.Names) + "."
	if len(page.Names) == 0 {
		note = fmt.Sprintf("No name that this token may read matches %q. Waiting for one.", f.pattern)
	}
	if len(page.OnlyFailures) > 0 {
		note += " With History = failures, a message that every consumer takes at once is not kept, and cannot be shown: " + someOf(page.OnlyFailures) + "."
	}
	if note != f.lastNote {
		f.notes.line(note)
		f.lastNote = note
	}
}

func someOf(names []string) string {
	const shown = 10
	if len(names) > shown {
		return strings.Join(names[:shown], ", ") + " and " + number(len(names)-shown) + " more"
	}
	return strings.Join(names, ", ")
}

// getPatiently waits for a node that is away.
func getPatiently[T any](s *session, path string) (T, error) {
	for away := false; ; away = true {
		result, err := get[T](s, path)
		if refusal, refused := errors.AsType[*model.Error](err); err == nil || refused && refusal.Code != model.CodeUnavailable {
			return result, err
		}
		if !away && s.ctx.Err() == nil {
			s.notes.line("Waiting for the node: " + err.Error())
		}
		if !s.pause(time.Second) {
			return result, errInterrupted
		}
	}
}

// pause reports false if the command was interrupted.
func (s *session) pause(length time.Duration) bool {
	select {
	case <-s.ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
