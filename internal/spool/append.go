package spool

import (
	"context"
	"errors"
	"os"
	"runtime"
	"syscall"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// group is the appends that share one write and one sync.
type group struct {
	data      []byte
	count     int
	kinds     kindSet
	orderKeys []string
	// err is set when done is closed.
	done chan struct{}
	err  error
}

// Append keeps all the messages, in order, or none. It returns nil once they are synced to disk.
// If ctx ends first, they may be kept all the same.
func (s *Spool) Append(ctx context.Context, messages ...*model.Message) error {
	g, err := s.enqueue(messages)
	if err != nil {
		return err
	}
	select {
	case <-g.done:
		return g.err
	case <-ctx.Done():
		return publish.Unavailable("waiting for the spool's disk: %w", ctx.Err())
	}
}

func (s *Spool) enqueue(messages []*model.Message) (*group, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	g := s.openGroup()
	before := len(g.data)
	for _, m := range messages {
		g.data = s.salt.appendRecord(g.data, m)
	}
	added := int64(len(g.data) - before)
	if s.bytes+added+int64(segmentHeadBytes) > s.maxBytes {
		g.data = g.data[:before]
		err := model.Errorf(model.CodeSpoolFull, "the spool in %s holds %d bytes, and %d more would pass its limit of %d", s.dir, s.bytes, added, s.maxBytes)
		if s.bytes > s.maxBytes/2 { // else the messages are large, and others still fit
			s.trouble = err
		}
		return nil, err
	}
	s.bytes += added
	g.count += len(messages)
	for _, m := range messages {
		g.kinds.add(kindOf(m))
		if m.OrderKey != "" {
			g.orderKeys = append(g.orderKeys, m.OrderKey)
			s.keys.add(m.OrderKey, 1)
		}
	}
	waits.Wake(s.wake)
	return g, nil
}

func (s *Spool) openGroup() *group {
	if last := len(s.groups) - 1; last >= 0 && int64(len(s.groups[last].data)) < s.segmentLimit() {
		return s.groups[last]
	}
	g := &group{data: s.spare, done: make(chan struct{})}
	s.spare, s.groups = nil, append(s.groups, g)
	return g
}

// segmentLimit keeps segments small beside the spool's limit, since space comes back a segment at a time.
func (s *Spool) segmentLimit() int64 { return min(segmentBytes, s.maxBytes/8+1) }

// writeGroups is the spool's one goroutine.
func (s *Spool) writeGroups() {
	defer close(s.stopped)
	for {
		runtime.Gosched() // senders that the last sync released can join this one
		g, closed := s.nextGroup()
		switch {
		case g != nil:
			s.commit(g)
		case closed:
			return
		default:
			<-s.wake
		}
	}
}

func (s *Spool) nextGroup() (g *group, closed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.groups) > 0 {
		g, s.groups[0], s.groups = s.groups[0], nil, s.groups[1:]
	}
	return g, s.closed
}

func (s *Spool) commit(g *group) {
	defer close(g.done)
	if g.count == 0 {
		return
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	g.err = s.diskError(s.write(g.data))
	s.account(g)
	if g.err != nil {
		s.retreat()
	} else if s.active.size >= s.segmentLimit() {
		s.seal()
	}
}

func (s *Spool) write(data []byte) error {
	if s.active == nil {
		if err := s.startSegment(); err != nil {
			return err
		}
	}
	return s.writeSynced(s.file, data)
}

func (s *Spool) startSegment() (err error) {
	s.lastNumber++
	if err := s.putFile(s.lastNumber, segmentHead(s.salt)); err != nil {
		return err
	}
	if s.file, err = os.OpenFile(s.path(s.lastNumber, segmentSuffix), os.O_WRONLY|os.O_APPEND, 0); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active = &segment{number: s.lastNumber, size: int64(segmentHeadBytes)}
	s.segments = append(s.segments, s.active)
	s.bytes += s.active.size
	return nil
}

func (s *Spool) account(g *group) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trouble = g.err
	if g.err == nil {
		s.active.size += int64(len(g.data))
		s.active.waiting += g.count
		s.active.kinds.merge(g.kinds)
		s.waiting += int64(g.count)
	} else {
		s.bytes -= int64(len(g.data))
		for _, key := range g.orderKeys {
			s.keys.add(key, -1)
		}
	}
	if cap(g.data) <= segmentBytes/4 {
		s.spare = g.data[:0]
	}
}

// retreat takes a failed write back, and leaves the file: after a failed sync, a later one proves nothing.
func (s *Spool) retreat() {
	seg := s.active
	if seg == nil {
		return
	}
	s.seal()
	path := s.path(seg.number, segmentSuffix)
	var err error
	if seg.waiting == 0 {
		s.forget(seg)
		err = os.Remove(path)
	} else {
		err = os.Truncate(path, seg.size)
	}
	if err != nil {
		s.logger.Error("jmsg: a failed write stays in the spool, and may be sent after a restart", "error", err)
	}
}

// seal ends appends to the active segment. It needs the writing lock.
func (s *Spool) seal() {
	if s.active != nil {
		_ = s.file.Close() // all that counts is synced
		s.file, s.active = nil, nil
	}
}

func (s *Spool) diskError(err error) error {
	switch {
	case err == nil:
		return nil
	case isDiskFull(err):
		return model.Errorf(model.CodeSpoolFull, "the spool's disk is full: %v", err)
	}
	return publish.Unavailable("writing to the spool: %w", err)
}

func isDiskFull(err error) bool {
	const windowsDiskFull = syscall.Errno(112)
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG) ||
		runtime.GOOS == "windows" && errors.Is(err, windowsDiskFull)
}
