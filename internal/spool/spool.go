package spool

import (
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// LockFile is in every folder that has been opened as a spool.
const LockFile = "spool.lock"

// Spool is a folder of waiting messages, locked for one process. Any number of goroutines may
// append to it, while one at a time takes entries out.
type Spool struct {
	dir      string
	maxBytes int64
	lock     *flock.Flock
	salt     salt
	logger   *slog.Logger
	sync     func(*os.File) error
	keys     keyCounts

	wake    chan struct{}
	stopped chan struct{}

	// writing guards the file that appends go to. It is taken before mu.
	writing    sync.Mutex
	file       *os.File
	active     *segment
	lastNumber uint64

	mu       sync.Mutex
	segments []*segment
	groups   []*group
	spare    []byte
	// bytes includes the groups that are not written yet; waiting does not.
	bytes, waiting int64
	// trouble is why the last append failed, until one succeeds or space is freed.
	trouble error
	closed  bool
}

// Open locks the folder, making it if need be, and reads what an earlier run left.
func Open(dir string, maxBytes int64, logger *slog.Logger) (*Spool, error) {
	// The program may change its working folder later.
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = makeFolder(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("making the spool's folder: %w", err)
	}
	s := &Spool{
		dir: dir, maxBytes: maxBytes, lock: flock.New(filepath.Join(dir, LockFile)), salt: salt(rand.Uint32()),
		logger: logger, sync: (*os.File).Sync, keys: keyCounts{seed: maphash.MakeSeed()},
		wake: make(chan struct{}, 1), stopped: make(chan struct{}),
	}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking the spool in %s: %w", dir, err)
	} else if !locked {
		return nil, model.Errorf(model.CodeConflict, "the spool in %s is in use by another process or client; each needs a folder of its own", dir)
	}
	if err := s.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the spool: %w", err), s.lock.Unlock())
	}
	go s.writeGroups()
	return s, nil
}

// makeFolder syncs the parent of each folder that it makes: an entry is only as safe as its path.
func makeFolder(dir string) error {
	parent := filepath.Dir(dir)
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) || parent == dir {
		return os.MkdirAll(dir, 0o700)
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(dir, 0o700), syncFolder(parent))
}

func (s *Spool) load() error {
	files, err := os.ReadDir(s.dir) // sorted by name, and so by number
	if err != nil {
		return err
	}
	for _, file := range files {
		stem, _, _ := strings.Cut(file.Name(), ".")
		number, _ := strconv.ParseUint(stem, 10, 64)
		switch path := filepath.Join(s.dir, file.Name()); path {
		case s.path(number, draftSuffix):
			err = os.Remove(path)
		case s.path(number, segmentSuffix):
			err = s.loadSegment(number)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// loadSegment only counts. A file of an earlier run is never appended to, since its end may be torn.
func (s *Spool) loadSegment(number uint64) error {
	path := s.path(number, segmentSuffix)
	c, err := readSegment(path)
	if err != nil {
		return err
	}
	if c.damaged > 0 {
		s.logger.Warn("jmsg: skipping part of a spool file: a write cut short by a crash, or damage", "file", path, "bytes", c.damaged)
	}
	s.lastNumber = number
	if len(c.entries) == 0 {
		return os.Remove(path)
	}
	seg := &segment{number: number, size: int64(c.size), waiting: len(c.entries)}
	for i := range c.entries {
		seg.kinds.add(kindOf(&c.entries[i].Message))
		s.keys.add(c.entries[i].OrderKey, 1)
	}
	s.segments = append(s.segments, seg)
	s.bytes += seg.size
	s.waiting += int64(seg.waiting)
	return nil
}

// Size returns the number of waiting messages, and the size of the files.
func (s *Spool) Size() (messages, bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waiting, s.bytes
}

// isEmpty waits for the files to be gone too.
func (s *Spool) isEmpty() bool {
	_, bytes := s.Size()
	return bytes == 0
}

func (s *Spool) hasRoom() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.trouble == nil && !s.closed && s.bytes < s.maxBytes
}

// Close finishes the appends under way, and unlocks the folder.
func (s *Spool) Close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	waits.Wake(s.wake)
	<-s.stopped
	s.writing.Lock()
	defer s.writing.Unlock()
	s.seal()
	return s.lock.Unlock()
}

// keyCounts says, in fixed space, whether the spool may hold a message with an order key.
// Keys that share a slot only send each other through the spool needlessly.
type keyCounts struct {
	seed  maphash.Seed
	slots [1 << 14]atomic.Int32
}

func (k *keyCounts) slot(key string) *atomic.Int32 {
	return &k.slots[maphash.String(k.seed, key)%uint64(len(k.slots))]
}

func (k *keyCounts) add(key string, delta int32) {
	if key != "" {
		k.slot(key).Add(delta)
	}
}

func (k *keyCounts) has(key string) bool { return key != "" && k.slot(key).Load() > 0 }
