package model_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/model"
)

func TestWaitsGrowUpToTheMaximum(t *testing.T) {
	retry := model.Retry{Delay: 2 * time.Second, Backoff: 3, MaxDelay: time.Minute}
	for failures, want := range map[int]time.Duration{1: 2 * time.Second, 2: 6 * time.Second, 4: 54 * time.Second, 5: time.Minute, 100_000: time.Minute} {
		assert.Equal(t, want, retry.Wait(failures, 0))
		assert.InEpsilon(t, 1.1*want.Seconds(), retry.Wait(failures, 1).Seconds(), 1e-6)
	}
	retry.Delay = 0
	assert.Zero(t, retry.Wait(100_000, 1))
}
