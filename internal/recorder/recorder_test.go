package recorder

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/model"
)

// sinks is a store and a journal, which know an entry by its message's name.
type sinks struct {
	mu                   sync.Mutex
	storeErr, journalErr error
	refuses              string
	stored, journaled    []string
}

func (s *sinks) Now() time.Time { return time.Now() }

func names(batch model.Batch) (all []string) {
	for _, record := range batch.Records {
		all = append(all, record.Message.Name)
	}
	return all
}

func (s *sinks) Write(_ context.Context, batch model.Batch) ([]model.Due, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Contains(names(batch), s.refuses) {
		return nil, model.ErrInvalid
	}
	if s.storeErr == nil {
		s.stored = append(s.stored, names(batch)...)
	}
	return nil, s.storeErr
}

func (s *sinks) journal(_ context.Context, batch model.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.journalErr == nil {
		s.journaled = append(s.journaled, names(batch)...)
	}
	return s.journalErr
}

// then changes the sinks, and lets the recorder work for longer than any of its pauses.
func (s *sinks) then(change func()) {
	s.mu.Lock()
	change()
	s.mu.Unlock()
	time.Sleep(10 * time.Second)
	synctest.Wait()
}

func start(t *testing.T) (*sinks, *Recorder[string]) {
	s := &sinks{}
	r := New(Options[string]{Store: s, Journal: s.journal, Subject: "messages", Done: func(Result[string]) {}, Logger: slog.New(slog.DiscardHandler)})
	go r.Run(t.Context())
	return s, r
}

func named(name string, order byte) Entry[string] {
	return Entry[string]{Owner: name, Record: &model.Record{Message: &model.Message{Name: name}}, Order: model.ID{order}}
}

func TestAnEntryGoesToTheSinkThatWorksAndWaitsIfNoneDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, r := start(t)
		follower := named("follower", 0)
		follower.FollowsJournal = true
		s.then(func() { r.Add(named("healthy", 0)) })
		s.then(func() { r.Add(follower) })
		s.then(func() { s.storeErr = errors.New("away"); r.Add(named("outage", 0)) })
		assert.Empty(t, r.Problem())
		s.then(func() { s.journalErr = errors.New("alarm"); r.Add(named("waiting", 0)) })
		assert.Equal(t, "messages cannot be recorded, and wait: away; and not in the journal: alarm", r.Problem())
		s.then(func() { s.storeErr = nil })
		s.then(func() { r.Add(follower) })
		s.then(func() { assert.Equal(t, []string{"healthy", "waiting"}, s.stored) })
		time.Sleep(followFor)
		s.then(func() {})
		assert.Empty(t, r.Problem())
		assert.Equal(t, []string{"healthy", "waiting", "follower"}, s.stored)
		assert.Equal(t, []string{"follower", "outage"}, s.journaled)
	})
}

func TestARefusedEntryIsNotJournaledAndKeepsItsPlaceInItsOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, r := start(t)
		s.then(func() {
			s.refuses = "first"
			for _, e := range []Entry[string]{named("first", 1), named("second", 1), named("other", 2)} {
				r.Add(e)
			}
		})
		assert.Contains(t, r.Problem(), `"first"`)
		s.then(func() { s.refuses = "" })
		assert.Equal(t, []string{"other", "first", "second"}, s.stored)
		assert.Empty(t, s.journaled)
		assert.True(t, r.Flush(t.Context()))
	})
}
