package tasks

import (
	"context"
	"time"
)

// maxListeningGap is the longest time between two calls of EndSilentHolds that is not taken for an outage.
const maxListeningGap = 3 * time.Second

// EndSilentHolds takes the tasks from the HTTP workers that have fallen silent. Call it every second, from
// one goroutine, and only while the database takes writes: after a gap, workers get time to report again.
func (s *Service) EndSilentHolds(ctx context.Context) error {
	ids, err := s.store.HeldUntilBefore(ctx, s.now())
	if err != nil {
		return err
	}
	if now := s.now(); now.Sub(s.listenedAt) > maxListeningGap {
		s.listeningSince = now
	}
	defer func() { s.listenedAt = s.now() }()
	return forEach(ctx, ids, func(ctx context.Context, missionID string) error {
		return s.takeAway(ctx, missionID, func(t task, now time.Time) bool { return t.fellSilent(s.listeningSince, now) })
	})
}
