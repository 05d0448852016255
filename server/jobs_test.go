package server

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// runsWithin returns when each run of a job began, and the log.
func runsWithin(t *testing.T, span, interval time.Duration, run func()) (starts []string, log string) {
	synctest.Test(t, func(t *testing.T) {
		life, end := context.WithTimeout(t.Context(), span)
		defer end()
		var written strings.Builder
		j, began := jobs{life: life, running: &sync.WaitGroup{}, log: slog.New(slog.NewTextHandler(&written, nil))}, time.Now()
		j.repeat(interval, func() {
			starts = append(starts, time.Since(began).String())
			run()
		})
		j.running.Wait()
		log = written.String()
	})
	return starts, log
}

func TestAJobRunsAtMostOnceASecond(t *testing.T) {
	starts, _ := runsWithin(t, 3500*time.Millisecond, 0, func() {})
	assert.Equal(t, []string{"1s", "2s", "3s"}, starts)
}

func TestASlowJobNeverOverlapsItself(t *testing.T) {
	starts, _ := runsWithin(t, 7*time.Second, time.Second, func() { time.Sleep(2500 * time.Millisecond) })
	assert.Equal(t, []string{"1s", "3.5s", "6s"}, starts)
}

func TestAJobThatPanicsIsLoggedAndRunsAgain(t *testing.T) {
	starts, log := runsWithin(t, 5*time.Second, 2*time.Second, func() { panic("a bug") })
	assert.Equal(t, []string{"2s", "4s"}, starts)
	assert.Equal(t, 2, strings.Count(log, `cause="a bug"`))
}
