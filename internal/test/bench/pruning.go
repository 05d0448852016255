package main

import (
	"errors"
	"fmt"
	"time"
)

// shortRetention has a node prune once a second.
const shortRetention = 2 * time.Second

// drainWhilePruning is a drain of three times -size, in which retention deletes as fast as the node records.
// It is timed from when that has begun.
func drainWhilePruning(b *bench) (result, error) {
	return b.onSite(b.baseConfig(1), func(s *site) (result, error) {
		count := 3 * s.size
		s.node.Command = append(s.node.Command, "--retention", shortRetention.String())
		if err := s.preload(count, plainMessage); err != nil {
			return nil, err
		}
		s.settle()
		tally := s.sink.expect(count, 1)
		if err := s.node.Launch(); err != nil {
			return nil, err
		}
		r, err := s.timeSteadyState(tally)
		if err == nil {
			err = errors.Join(s.node.Stop(), s.awaitQueue(0, 0))
		}
		return r, withLog(err, &s.node.Process)
	})
}

func (s *site) timeSteadyState(tally *tally) (result, error) {
	if err := tally.await(tally.first); err != nil {
		return nil, err
	}
	time.Sleep(shortRetention + 1500*time.Millisecond)
	keptBefore, err := s.recorded(time.Time{})
	if err != nil {
		return nil, err
	}
	early, _ := tally.progress()
	meter, timed := s.startMeter(s.node.PID()), tally.messages-early
	if timed < early {
		return nil, fmt.Errorf("%d messages of %d arrived before pruning was steady: raise -size", early, tally.messages)
	}
	if err := tally.await(tally.last); err != nil {
		return nil, err
	}
	r := meter.read(timed)
	keptAfter, err := s.recorded(time.Time{})
	r[repeats], r[growth] = tally.repeated(), 100*float64(keptAfter-keptBefore)/float64(timed)
	return r, err
}
