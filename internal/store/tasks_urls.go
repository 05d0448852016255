package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

type taskKeyRow struct {
	ID     int
	Secret []byte
}

func (taskKeyRow) TableName() string { return "jmsg_task_key" }

type answerRow struct {
	InstructionID, TaskID, URL string
	CreatedAt                  int64
}

func (answerRow) TableName() string { return "jmsg_task_answers" }

// Key returns the key that signs workers' URLs. The first node to ask makes it.
func (s *Tasks) Key(ctx context.Context) ([]byte, error) {
	row := taskKeyRow{ID: 1, Secret: make([]byte, 32)}
	_, _ = rand.Read(row.Secret) // never fails
	err := s.transact(ctx, func(tx *gorm.DB) error {
		if err := tx.Clauses(unlessThere).Create(&row).Error; err != nil {
			return err
		}
		return tx.Take(&row).Error
	})
	if err != nil {
		return nil, fmt.Errorf("reading the key for workers' URLs: %w", err)
	}
	return row.Secret, nil
}

// AddAnswerTarget remembers where the answers to an instruction go.
func (s *Tasks) AddAnswerTarget(ctx context.Context, target model.AnswerTarget) error {
	err := s.transact(ctx, func(tx *gorm.DB) error {
		return tx.Create(&answerRow{target.InstructionID, target.MissionID, target.URL, s.Now().UnixMicro()}).Error
	})
	if err != nil {
		return fmt.Errorf("storing the instruction's callback: %w", err)
	}
	return nil
}

// AnswerTarget returns where the answers to an instruction go, or an error that matches model.ErrNotFound.
func (s *Tasks) AnswerTarget(ctx context.Context, instructionID string) (model.AnswerTarget, error) {
	var row answerRow
	switch err := s.read(ctx, func(db *gorm.DB) error { return db.Take(&row, "instruction_id = ?", instructionID).Error }); {
	case errors.Is(err, gorm.ErrRecordNotFound):
		return model.AnswerTarget{}, model.Errorf(model.CodeNotFound, "the instruction is past its retention")
	case err != nil:
		return model.AnswerTarget{}, fmt.Errorf("reading the instruction's callback: %w", err)
	}
	return model.AnswerTarget{InstructionID: instructionID, MissionID: row.TaskID, URL: row.URL}, nil
}

// RecordCallback has the relay make a callback, unless its message is recorded already.
func (s *Tasks) RecordCallback(ctx context.Context, callback *model.Record) error {
	_, err := s.deliveries.Write(ctx, model.Batch{Records: []*model.Record{callback}})
	return err
}
