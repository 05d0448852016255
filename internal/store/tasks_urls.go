package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// Key returns the key that signs workers' URLs. The first node to ask makes it.
func (s *Tasks) Key(ctx context.Context) ([]byte, error) {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // never fails
	err := s.transact(ctx, func(tx *gorm.DB) error {
		if err := s.dialect.insert(tx, "jmsg_task_key", "id,secret", []any{1, key}, s.dialect.upsert("id")); err != nil {
			return err
		}
		return each(tx, "SELECT secret FROM jmsg_task_key WHERE id = 1", nil, func(rows *sql.Rows) error { return rows.Scan(&key) })
	})
	if err != nil {
		return nil, fmt.Errorf("reading the key for workers' URLs: %w", err)
	}
	return key, nil
}

// AddAnswerTarget remembers where the answers to an instruction go.
func (s *Tasks) AddAnswerTarget(ctx context.Context, target model.AnswerTarget) error {
	err := s.transact(ctx, func(tx *gorm.DB) error {
		return s.dialect.insert(tx, "jmsg_task_answers", "instruction_id,task_id,url,created_at",
			[]any{target.InstructionID, target.MissionID, target.URL, s.Now().UnixMicro()}, "")
	})
	if err != nil {
		return fmt.Errorf("storing the instruction's callback: %w", err)
	}
	return nil
}

// AnswerTarget returns where the answers to an instruction go, or an error that matches model.ErrNotFound.
func (s *Tasks) AnswerTarget(ctx context.Context, instructionID string) (model.AnswerTarget, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	target := model.AnswerTarget{InstructionID: instructionID}
	err := each(s.reader.WithContext(ctx), "SELECT task_id, url FROM jmsg_task_answers WHERE instruction_id = ?", []any{instructionID},
		func(rows *sql.Rows) error { return rows.Scan(&target.MissionID, &target.URL) })
	switch {
	case err != nil:
		return target, fmt.Errorf("reading the instruction's callback: %w", err)
	case target.URL == "":
		return target, model.Errorf(model.CodeNotFound, "the instruction is past its retention")
	}
	return target, nil
}

// RecordCallback has the relay make a callback, unless its message is recorded already.
func (s *Tasks) RecordCallback(ctx context.Context, callback *model.Record) error {
	_, err := s.deliveries.Write(ctx, model.Batch{Records: []*model.Record{callback}})
	return err
}
