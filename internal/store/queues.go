package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// Queues holds the embedded broker's messages.
type Queues struct{ *core }

// Queued is a message in one of the embedded broker's queues, which only SQLite has.
type Queued struct {
	// Place rises in the order of arrival. The store sets it.
	Place   int64
	Queue   string
	Message *model.Message
}

// QueueRead asks for a queue's next messages.
type QueueRead struct {
	Queue string
	After int64
	Limit int
	// MaxBytes ends the read after the message that reaches it.
	MaxBytes int
	// Found is set by the store, which also raises the queue's mark to its last place.
	Found []Queued
}

// QueueRound is what the embedded broker does in one transaction, in the order of the fields.
type QueueRound struct {
	Add    []Queued
	Remove []int64
	// Marks sets, for each queue in it, the last place that may have been handed out.
	Marks map[string]int64
	Reads []*QueueRead
}

// QueueState is what a queue holds.
type QueueState struct {
	Length int
	// Mark is the last place that may have been handed out.
	Mark int64
}

// States describes the embedded broker's queues that hold a message.
func (s *Queues) States(ctx context.Context) (map[string]QueueState, error) {
	states := map[string]QueueState{}
	const query = "SELECT queue, COUNT(*), COALESCE((SELECT place FROM jmsg_queue_marks m WHERE m.queue = q.queue), 0) " +
		"FROM jmsg_queued q GROUP BY queue"
	err := each(s.reader.WithContext(ctx), query, nil, func(rows *sql.Rows) error {
		var queue string
		var state QueueState
		err := rows.Scan(&queue, &state.Length, &state.Mark)
		states[queue] = state
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("counting the queued messages: %w", err)
	}
	return states, nil
}

// RunRound does all of a round or none of it, and returns once that is on disk.
func (s *Queues) RunRound(ctx context.Context, round QueueRound) error {
	err := s.transact(ctx, func(tx *gorm.DB) error {
		if err := s.addQueued(tx, round.Add); err != nil {
			return err
		}
		if err := s.removeQueued(tx, round.Remove); err != nil {
			return err
		}
		for queue, place := range round.Marks {
			if err := s.dialect.insert(tx, "jmsg_queue_marks", "queue,place", []any{queue, place}, s.dialect.upsert("place")); err != nil {
				return err
			}
		}
		for _, read := range round.Reads {
			if err := readQueued(tx, read); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("writing the queues: %w", err)
	}
	return nil
}

func (s *Queues) addQueued(tx *gorm.DB, added []Queued) error {
	args := make([]any, 0, 7*len(added))
	for _, queued := range added {
		m := queued.Message
		envelope, err := encodeEnvelope(m)
		if err != nil {
			return err
		}
		body := m.Body
		if body == nil {
			body = []byte{} // nil would be NULL
		}
		args = append(args, queued.Queue, m.ID[:], m.Name, m.SentAt.UnixMicro(), m.Resent, envelope, body)
	}
	return s.dialect.insert(tx, "jmsg_queued", "queue,id,name,sent_at,resent,envelope,body", args, "")
}

func (s *Queues) removeQueued(tx *gorm.DB, places []int64) error {
	for chunk := range slices.Chunk(places, s.dialect.maxArgs) {
		args := make([]any, len(chunk))
		for i, place := range chunk {
			args[i] = place
		}
		if _, err := exec(tx, "DELETE FROM jmsg_queued WHERE place IN "+marks(len(args)), args...); err != nil {
			return err
		}
	}
	return nil
}

var errReadEnough = errors.New("the read has its bytes")

func readQueued(tx *gorm.DB, read *QueueRead) error {
	const query = "SELECT place, id, name, sent_at, resent, envelope, body FROM jmsg_queued INDEXED BY jmsg_queued_queue " +
		"WHERE queue = ? AND place > ? ORDER BY place LIMIT ?"
	read.Found = nil
	room := read.MaxBytes
	err := each(tx, query, []any{read.Queue, read.After, read.Limit}, func(rows *sql.Rows) error {
		var (
			m            model.Message
			id, envelope sql.RawBytes
			place, sent  int64
		)
		if err := rows.Scan(&place, &id, &m.Name, &sent, &m.Resent, &envelope, &m.Body); err != nil {
			return err
		}
		m.ID, m.SentAt = toID(id), fromMicros(sent)
		read.Found = append(read.Found, Queued{Place: place, Queue: read.Queue, Message: &m})
		if err := decodeEnvelope(envelope, &m); err != nil {
			return err
		}
		if room -= len(m.Body); room <= 0 {
			return errReadEnough
		}
		return nil
	})
	if errors.Is(err, errReadEnough) {
		err = nil
	}
	if err != nil || len(read.Found) == 0 {
		return err
	}
	_, err = exec(tx, "INSERT INTO jmsg_queue_marks (queue, place) VALUES (?, ?) ON CONFLICT DO UPDATE SET place = MAX(place, excluded.place)",
		read.Queue, read.Found[len(read.Found)-1].Place)
	return err
}
