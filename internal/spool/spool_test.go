package spool

import (
	"bytes"
	"context"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/jmsg-relay/jmsg/model"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var quiet = slog.New(slog.DiscardHandler)

func open(t *testing.T, dir string, maxBytes int64) *Spool {
	s, err := Open(dir, maxBytes, quiet)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

func message(name, orderKey string, size int) *model.Message {
	return &model.Message{ID: model.NewID(), Name: name, OrderKey: orderKey, Body: bytes.Repeat([]byte("b"), size)}
}

func idsIn(t *testing.T, s *Spool) (ids []model.ID) {
	require.NoError(t, s.Sift(func(m *model.Message) bool { ids = append(ids, m.ID); return false }))
	return ids
}

func segmentFiles(t *testing.T, dir string) (paths []string, size int64) {
	paths, err := filepath.Glob(filepath.Join(dir, "*"+segmentSuffix))
	require.NoError(t, err)
	for _, path := range paths {
		info, err := os.Stat(path)
		require.NoError(t, err)
		size += info.Size()
	}
	return paths, size
}

// disk knows what each file held at its last sync, and so what a power cut could leave of it.
type disk struct {
	random *rand.Rand
	dir    string
	synced map[string][]byte
	// cutAtSync, if set, makes the next sync the moment of the cut, and fail.
	cutAtSync bool
	remains   map[string][]byte
}

func (d *disk) sync(file *os.File) error {
	if d.cutAtSync {
		d.cutAtSync, d.remains = false, d.cut()
		return syscall.EIO
	}
	data, err := os.ReadFile(file.Name())
	d.synced[strings.TrimSuffix(filepath.Base(file.Name()), "-draft")] = data
	return err
}

// cut keeps any mix of the unsynced changes: marks are lost, and a tail is short or has holes.
func (d *disk) cut() map[string][]byte {
	remains := map[string][]byte{}
	files, _ := os.ReadDir(d.dir)
	for _, file := range files {
		data, _ := os.ReadFile(filepath.Join(d.dir, file.Name()))
		safe := d.synced[file.Name()]
		if strings.HasSuffix(file.Name(), draftSuffix) {
			safe = nil
		}
		data = data[:len(safe)+d.random.IntN(len(data)-len(safe)+1)]
		for i := range data {
			if i < len(safe) && data[i] != safe[i] && d.random.IntN(2) == 0 {
				data[i] = safe[i]
			} else if i >= len(safe) && d.random.IntN(300) == 0 {
				data[i] = 0
			}
		}
		remains[file.Name()] = data
	}
	return remains
}

func (d *disk) restart(t *testing.T) *Spool {
	d.dir, d.synced = t.TempDir(), d.remains
	for name, data := range d.remains {
		require.NoError(t, os.WriteFile(filepath.Join(d.dir, name), data, 0o600))
	}
	d.remains = nil
	s := open(t, d.dir, 32<<10)
	s.sync = d.sync
	return s
}

func TestNoAcceptedEntryIsLostOrReorderedByCrashes(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		d := &disk{random: random, remains: map[string][]byte{}}
		s := d.restart(t)
		var owed []model.ID
		offered := map[model.ID]int{}
		for range 80 {
			switch step := random.IntN(10); {
			case step < 7:
				batch := []*model.Message{message("a", "k", random.IntN(900)), message("b", "", 0)}[:1+random.IntN(2)]
				d.cutAtSync = step == 0
				err := s.Append(t.Context(), batch...)
				for _, m := range batch {
					if offered[m.ID] = len(m.Body); err == nil {
						owed = append(owed, m.ID)
					}
				}
			case step < 9:
				d.cutAtSync = random.IntN(4) == 0
				_ = s.Sift(func(m *model.Message) bool { // fails if the power is cut
					confirmed := random.IntN(2) == 0
					if confirmed {
						owed = slices.DeleteFunc(owed, func(id model.ID) bool { return id == m.ID })
					}
					return confirmed
				})
			default:
				d.remains = d.cut()
			}
			if d.cutAtSync = false; d.remains == nil {
				continue
			}
			s = d.restart(t)
			var found []model.ID
			require.NoError(t, s.Sift(func(m *model.Message) bool {
				require.Contains(t, offered, m.ID, "seed %d", seed)
				require.Equal(t, strings.Repeat("b", offered[m.ID]), string(m.Body), "seed %d", seed)
				if slices.Contains(owed, m.ID) {
					found = append(found, m.ID)
				}
				return false
			}))
			require.True(t, slices.Equal(owed, found), "seed %d: owed %v, found %v", seed, owed, found)
		}
	}
}

func TestConcurrentAppendsShareASync(t *testing.T) {
	s := open(t, t.TempDir(), DefaultMaxBytes)
	require.NoError(t, s.Append(t.Context(), message("a", "", 1)))
	var syncs atomic.Int32
	s.sync = func(file *os.File) error {
		for syncs.Add(1); s.keys.slot("k").Load() < 64; { // until all have arrived
			time.Sleep(time.Millisecond)
		}
		return file.Sync()
	}
	var senders sync.WaitGroup
	for range 64 {
		senders.Go(func() { assert.NoError(t, s.Append(t.Context(), message("a", "k", 1))) })
	}
	senders.Wait()
	require.LessOrEqual(t, syncs.Load(), int32(2))
}

func TestTheLimitRefusesNewEntriesUntilSpaceIsGivenBack(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 20_000)
	var (
		kept []model.ID
		err  error
	)
	for err == nil {
		m := message("a", "", 1000)
		if err = s.Append(t.Context(), m); err == nil {
			kept = append(kept, m.ID)
		}
	}
	require.ErrorIs(t, err, model.ErrSpoolFull)
	require.False(t, s.hasRoom())
	_, size := segmentFiles(t, dir)
	require.InDelta(t, 19_400, size, 600)
	require.Equal(t, kept, idsIn(t, s))

	require.NoError(t, s.Sift(func(*model.Message) bool { return true }))
	files, _ := segmentFiles(t, dir)
	require.Empty(t, files)
	require.True(t, s.isEmpty() && s.hasRoom())
	require.NoError(t, s.Append(t.Context(), message("a", "", 1000)))
}

func TestAFullDiskFailsTheAppendAndHarmsNoOther(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, DefaultMaxBytes)
	before, after := message("a", "", 10), message("a", "", 10)
	require.NoError(t, s.Append(t.Context(), before))
	s.sync = func(*os.File) error { return syscall.ENOSPC }
	for range 2 { // in the open file, and then in a new one
		require.ErrorIs(t, s.Append(t.Context(), message("a", "k", 10)), model.ErrSpoolFull)
	}
	require.False(t, s.keys.has("k") || s.hasRoom())
	s.sync = (*os.File).Sync
	require.NoError(t, s.Append(t.Context(), after))
	_, counted := s.Size()
	_, size := segmentFiles(t, dir)
	require.Equal(t, size, counted)
	require.NoError(t, s.Close())
	require.Equal(t, []model.ID{before.ID, after.ID}, idsIn(t, open(t, dir, DefaultMaxBytes)))
}

func TestAnAppendDoesNotOutlastItsContextOnAHungDisk(t *testing.T) {
	s := open(t, t.TempDir(), DefaultMaxBytes)
	ctx, cancel := context.WithCancel(t.Context())
	s.sync = func(*os.File) error { cancel(); <-t.Context().Done(); return nil }
	require.ErrorIs(t, s.Append(ctx, message("a", "", 1)), context.Canceled)
}

func TestAFileOfAnotherFormatIsNamedAndLeftAlone(t *testing.T) {
	for content, why := range map[string]string{"jmsg spool 2\nsalt": "cannot read", "notes": "move it"} {
		path := filepath.Join(t.TempDir(), "0000000000000001.spool")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		_, err := Open(filepath.Dir(path), DefaultMaxBytes, quiet)
		require.ErrorContains(t, err, path)
		require.ErrorContains(t, err, why)
		require.FileExists(t, path)
	}
}
