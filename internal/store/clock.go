package store

import (
	"context"
	"fmt"
	"time"
)

// Now returns the database's time, which all nodes share, without asking it.
func (s *core) Now() time.Time {
	return s.localTime().Add(time.Duration(s.clockOffset.Load()))
}

// localTime goes on by the monotonic clock, so setting this machine's wall clock does not move it.
func (s *core) localTime() time.Time { return s.opened.UTC().Add(time.Since(s.opened)) }

// SyncClock sets Now by the database's clock.
func (s *Store) SyncClock(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var micros int64
	before := s.localTime()
	if err := s.reader.WithContext(ctx).Raw(s.dialect.nowMicros).Scan(&micros).Error; err != nil {
		return fmt.Errorf("reading the database's clock: %w", err)
	}
	// The clock was read between the question and the answer. The offset moves only as far as it
	// must to agree with that, so a slow answer does not make Now jump.
	theirs := fromMicros(micros)
	low, high := theirs.Sub(s.localTime()), theirs.Sub(before)+time.Millisecond
	s.clockOffset.Store(min(max(s.clockOffset.Load(), int64(low)), int64(high)))
	return nil
}

func fromMicros(micros int64) time.Time { return time.UnixMicro(micros).UTC() }
