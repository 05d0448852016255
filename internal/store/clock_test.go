package store

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNowFollowsAStepOfTheDatabasesClockEitherWay(t *testing.T) {
	eachStore(t, func(t *testing.T, s *Store) {
		for _, step := range []time.Duration{time.Hour, -time.Hour} {
			passTime(s, step)
			require.NoError(t, s.SyncClock(t.Context()))
			assert.WithinDuration(t, time.Now(), s.Now(), time.Minute)
		}
	})
}
