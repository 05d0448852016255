package api

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const mib = 1 << 20

// sender is a source of bytes at a steady rate, that stalls after some.
type sender struct {
	left, perSecond int
	cut             chan struct{}
}

func (s *sender) Read(buffer []byte) (int, error) {
	n := min(len(buffer), s.left, s.perSecond/10)
	pause := time.Duration(n) * time.Second / time.Duration(s.perSecond)
	if n == 0 {
		pause = 30 * time.Second
	}
	select {
	case <-s.cut:
		n = 0
	case <-time.After(pause):
	}
	if n == 0 {
		return 0, os.ErrDeadlineExceeded
	}
	s.left -= n
	return n, nil
}

// send is a whole request, on which the node works for a while.
func send(t *testing.T, all *uploads, declared, sent, perSecond int, work time.Duration) error {
	source := &sender{left: sent, perSecond: perSecond, cut: make(chan struct{})}
	u := &upload{all: all, interrupt: func() { close(source.cut) }}
	defer u.release()
	_, err := u.read(t.Context(), source, declared, 8*mib)
	if err == nil {
		time.Sleep(work)
	}
	return err
}

// withUploads checks, once all requests have ended, that they gave their room back.
func withUploads(t *testing.T, test func(t *testing.T, all *uploads, requests *sync.WaitGroup)) {
	synctest.Test(t, func(t *testing.T) {
		var all uploads
		var requests sync.WaitGroup
		test(t, &all, &requests)
		requests.Wait()
		for _, room := range []*room{&all.small, &all.large, &all.overdraft} {
			assert.Zero(t, room.bytes)
			assert.Zero(t, room.arriving.Len())
		}
	})
}

func TestABodyOfAnySizeIsReadWhole(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for _, size := range []int{0, 1, firstBufferBytes, firstBufferBytes + 1, smallBodyBytes, smallBodyBytes + 1, 300_000} {
		want := make([]byte, size)
		_, _ = random.Read(want)
		for _, declared := range []int{size, -1} {
			got, err := (&upload{all: &uploads{}}).read(t.Context(), iotest.HalfReader(bytes.NewReader(want)), declared, mib)
			require.NoError(t, err)
			assert.True(t, bytes.Equal(want, got), "%d bytes, declared as %d", size, declared)
		}
		_, err := (&upload{all: &uploads{}}).read(t.Context(), bytes.NewReader(want), size+1, mib)
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	}
}

func TestLargeUploadsThatDoNotFitTogetherAllFinish(t *testing.T) {
	for _, c := range []struct{ count, perSecond int }{{12, 100 * mib}, {8, mib}} {
		withUploads(t, func(t *testing.T, all *uploads, requests *sync.WaitGroup) {
			for range c.count {
				requests.Go(func() { assert.NoError(t, send(t, all, 8*mib, 8*mib, c.perSecond, 200*time.Millisecond), c) })
			}
		})
	}
}

func TestStalledUploadsMakeWayOnlyWhenTheirRoomIsNeeded(t *testing.T) {
	withUploads(t, func(t *testing.T, all *uploads, requests *sync.WaitGroup) {
		results := make(chan error, 4)
		for range 4 {
			requests.Go(func() { results <- send(t, all, 8*mib, 8*mib-1, 100*mib, 0) })
		}
		time.Sleep(time.Second)
		start := time.Now()
		require.NoError(t, send(t, all, mib, mib, 100*mib, 0))
		assert.Less(t, time.Since(start), roomPoll, "a modest body does not wait")
		require.NoError(t, send(t, all, 8*mib, 8*mib, 100*mib, 0))
		assert.Greater(t, time.Since(start), time.Second, "a short pause is no stall")
		assert.Equal(t, errCutOff, <-results)
		for range 3 {
			assert.ErrorIs(t, <-results, os.ErrDeadlineExceeded)
		}
	})
}

func TestALargeBodyIsRefusedWhileTheNodeWorksOnOthers(t *testing.T) {
	withUploads(t, func(t *testing.T, all *uploads, requests *sync.WaitGroup) {
		for range 4 {
			requests.Go(func() { assert.NoError(t, send(t, all, 8*mib, 8*mib, 100*mib, time.Minute)) })
		}
		time.Sleep(time.Second)
		start := time.Now()
		assert.Equal(t, errNoRoom, send(t, all, 8*mib, 8*mib, 100*mib, 0))
		assert.InDelta(t, resumeWait, time.Since(start), float64(time.Second))
		assert.NoError(t, send(t, all, smallBodyBytes, smallBodyBytes, 100*mib, 0))
	})
}

func TestThousandsOfStalledUploadsTakeBoundedRoom(t *testing.T) {
	withUploads(t, func(t *testing.T, all *uploads, requests *sync.WaitGroup) {
		const count, kept = 2000, maxSmallBytes / (smallBodyBytes + connectionBytes)
		cutOff := make(chan error, count)
		for range count {
			requests.Go(func() { cutOff <- send(t, all, smallBodyBytes, smallBodyBytes-1, 100*mib, 0) })
		}
		time.Sleep(time.Second)
		require.Len(t, cutOff, count-kept)
		assert.Equal(t, errCutOff, <-cutOff)
		assert.NoError(t, send(t, all, 100_000, 100_000, mib, 0))
	})
}
