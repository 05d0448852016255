package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"gorm.io/gorm"
)

type installationRow struct {
	ID     int
	Secret []byte
}

func (installationRow) TableName() string { return "jmsg_installation" }

// InstallationKey returns the random key that all nodes of this database share. The first to ask makes it.
func (s *Tokens) InstallationKey(ctx context.Context) ([]byte, error) {
	row := installationRow{ID: 1}
	err := s.read(ctx, func(db *gorm.DB) error { return db.Take(&row).Error })
	if errors.Is(err, gorm.ErrRecordNotFound) {
		row.Secret = make([]byte, 32)
		_, _ = rand.Read(row.Secret) // never fails
		err = s.transact(ctx, func(tx *gorm.DB) error {
			if err := tx.Clauses(unlessThere).Create(&row).Error; err != nil {
				return err
			}
			return tx.Take(&row).Error
		})
	}
	if err != nil {
		return nil, fmt.Errorf("reading the installation's key: %w", err)
	}
	return row.Secret, nil
}
