package spool

import (
	"errors"
	"os"
	"slices"

	"github.com/jmsg-relay/jmsg/model"
)

// taken is a segment that takes no more appends, and has been read to send its entries.
type taken struct {
	*content
	segment *segment
}

// next returns the oldest segment with a number above after, and the kinds in it.
func (s *Spool) next(after uint64) (*segment, kindSet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seg := range s.segments {
		if seg.number > after {
			return seg, seg.kinds
		}
	}
	return nil, kindSet{}
}

func (s *Spool) newest() uint64 {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.lastNumber
}

func (s *Spool) take(seg *segment) (*taken, error) {
	s.writing.Lock()
	if s.active == seg {
		s.seal()
	}
	s.writing.Unlock()
	c, err := readSegment(s.path(seg.number, segmentSuffix))
	if errors.Is(err, os.ErrNotExist) {
		c, err = &content{}, nil
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if missing := seg.waiting - len(c.entries); missing > 0 {
		s.logger.Error("jmsg: a spool file was damaged or removed", "file", s.path(seg.number, segmentSuffix), "lost", missing)
	}
	s.waiting += int64(len(c.entries) - seg.waiting)
	seg.waiting = len(c.entries)
	return &taken{content: c, segment: seg}, nil
}

// finish marks entries as done. The marks are not synced: losing one only repeats a message, under its ID.
func (s *Spool) finish(t *taken, entries []*entry) error {
	if len(entries) == 0 {
		return nil
	}
	file, err := os.OpenFile(s.path(t.segment.number, segmentSuffix), os.O_WRONLY, 0)
	if err == nil {
		defer file.Close()
	}
	for _, e := range entries {
		if err == nil {
			_, err = file.WriteAt([]byte{stateDone}, int64(e.offset))
		}
		e.done = true
		s.keys.add(e.OrderKey, -1)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t.segment.waiting -= len(entries)
	s.waiting -= int64(len(entries))
	return err
}

// release gives back the space of finished entries: all of the file, or most of it if a few entries must stay.
func (s *Spool) release(t *taken) error {
	var kinds kindSet
	size := segmentHeadBytes
	for i := range t.entries {
		if e := &t.entries[i]; !e.done {
			kinds.add(kindOf(&e.Message))
			size += len(e.record)
		}
	}
	if size == segmentHeadBytes {
		if err := os.Remove(s.path(t.segment.number, segmentSuffix)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
		s.resize(t.segment, 0, kinds)
		s.forget(t.segment)
		return nil
	}
	if size > t.size/2 {
		size = t.size
	} else if err := s.putFile(t.segment.number, t.remainder()); err != nil {
		return err
	}
	s.resize(t.segment, int64(size), kinds)
	return nil
}

func (s *Spool) resize(seg *segment, size int64, kinds kindSet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size < seg.size {
		s.trouble = nil
	}
	s.bytes += size - seg.size
	seg.size, seg.kinds = size, kinds
}

func (s *Spool) forget(seg *segment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.segments = slices.DeleteFunc(s.segments, func(other *segment) bool { return other == seg })
	s.bytes -= seg.size
	seg.size = 0
}

// Sift shows visit each waiting message, oldest first, and deletes those for which it returns true.
func (s *Spool) Sift(visit func(*model.Message) (remove bool)) error {
	for seg, _ := s.next(0); seg != nil; seg, _ = s.next(seg.number) {
		t, err := s.take(seg)
		if err != nil {
			return err
		}
		var removed []*entry
		for i := range t.entries {
			if visit(&t.entries[i].Message) {
				removed = append(removed, &t.entries[i])
			}
		}
		if err := errors.Join(s.finish(t, removed), s.release(t)); err != nil {
			return err
		}
	}
	return nil
}
