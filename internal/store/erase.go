package store

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// An erased message keeps its row, so that a copy which comes later, from a queue or the journal, is known as one.
// The row keeps the size of the body that it lacks, for which no node of any version would send it.

// erasure is the rule that cancels what a message waits for, and removes all that its sender and consumers wrote.
type erasure struct{}

// Erase erases the selected messages, the newest first. Unless names is nil, it knows of no others.
// It counts what it did, also with an error.
func (s *Revisions) Erase(ctx context.Context, request model.EraseRequest, names *model.NameList) (model.EraseResult, error) {
	sel, err := newSelection(request.Selection(), &model.Config{})
	if err != nil {
		return model.EraseResult{}, err
	}
	if sel.id.IsZero() && sel.tag == "" && (sel.nameKey == "" || request.Since.IsZero() && request.Until.IsZero()) {
		return model.EraseResult{}, invalid("", "give an id, a tag, or a name with since or until")
	}
	var owned clause
	if names != nil {
		owned = in("m.name_key", *names)
	}
	ofName := allOf(equals("m.name_key", sel.nameKey), owned)
	found := &search{rest: sel.sent, paths: []path{s.messagePath(sel.nameKey, owned)}}
	if !sel.id.IsZero() {
		if e, err := s.entryOf(ctx, sel.id); err != nil {
			return model.EraseResult{}, err
		} else if names != nil && !slices.Contains(*names, model.NameKey(e.message.Name)) {
			return model.EraseResult{}, notInHistory(sel.id)
		}
		found = s.searchIDs(sel.sent, [][]byte{sel.id[:]}, ofName)
	}
	done, err := s.reviseFound(ctx, s.narrow(found, sel.labels, ofName), request.DryRun, erasure{})
	s.recount(done, request.DryRun)
	result := model.EraseResult{Erased: done.erased, Cancelled: done.changed, Running: done.running}
	if err != nil {
		return result, fmt.Errorf("erasing, after %d messages: %w", done.erased, err)
	}
	return result, nil
}

func (e *entry) isErased() bool { return !e.erasedAt.IsZero() }

func erasedAlready(code model.Code, id model.ID, at time.Time, consequence string) error {
	return model.Errorf(code, "message %s was erased at %s, so %s", id, at.Format(time.RFC3339), consequence)
}

func (erasure) apply(r *revision, e *entry, now time.Time) {
	if e.isErased() {
		return
	}
	e.erasedAt = now.UTC().Truncate(time.Second)
	r.erased, r.emptied = r.erased+1, append(r.emptied, e)
	for _, d := range e.deliveries {
		for i := range d.Attempts {
			eraseTexts(&d.Attempts[i])
		}
		// Saving a dead one also frees the order key that it holds.
		if d.State.Finished() && !d.ID.IsZero() {
			r.saved = append(r.saved, d)
		}
	}
	cancellation{selection{state: model.StateWaiting}, true}.apply(r, e, now)
}

// eraseTexts leaves a word in place of an error, unless the status shows the failure.
func eraseTexts(a *model.Attempt) {
	if a.Response = ""; a.Status >= http.StatusMultipleChoices {
		a.Error = ""
	} else if a.Error != "" && a.Error != outcomeUnknown {
		a.Error = "erased"
	}
}

// emptyRows needs the entries to be unpacked. Without its token, a stand-in is no longer replaced by its holder's record.
func (s *Revisions) emptyRows(tx *gorm.DB, entries []*entry) error {
	if err := s.deleteTags(tx, positionsOf(entries)); err != nil {
		return err
	}
	var marks []any
	for _, e := range entries {
		rest, err := json.Marshal(envelope{DeliverAt: e.message.DeliverAt, ErasedAt: e.erasedAt})
		if err != nil {
			return err
		}
		if _, err := exec(tx, "UPDATE jmsg_messages SET token = 0, envelope = ?, body = ? WHERE sent_at = ? AND id = ?", rest, []byte{}, e.sentAt, e.id[:]); err != nil {
			return err
		}
		marks = append(marks, string(erasedTag), e.sentAt, e.id[:])
	}
	return s.dialect.insert(tx, tagInsert.table, tagInsert.columns, marks, "")
}
