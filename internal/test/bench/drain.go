package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// drain is a trial in which a node starts on a full queue and empties it.
type drain struct {
	failuresOnly, keyed, patterned, crowded, random bool
	consumers                                       int // of each message; 0 is 1
	times                                           int // -size; 0 is 1
	batchSize                                       int64
}

func (d drain) run(b *bench) (result, error) {
	config := b.baseConfig(cmp.Or(d.consumers, 1))
	if d.crowded {
		config = b.crowdedConfig()
	}
	if d.batchSize > 0 {
		config.Consumers[0].BatchSize = &d.batchSize
	}
	if d.patterned {
		config = b.patternedConfig()
	}
	if d.failuresOnly {
		config.Messages[0].History = new("failures")
	}
	return b.onSite(config, func(s *site) (result, error) {
		r, err := d.on(s)
		if err == nil && !d.failuresOnly {
			r[stored], err = s.bytesPerMessage()
		}
		return r, err
	})
}

func (d drain) on(s *site) (result, error) {
	consumers := cmp.Or(d.consumers, 1)
	count, message := s.size*cmp.Or(d.times, 1)/consumers, plainMessage
	if d.keyed {
		message = keyedMessage
	} else if d.patterned {
		message = patternedMessage
	} else if d.random {
		message = randomMessage
	}
	began := time.Now()
	if err := s.preload(count, message); err != nil {
		return nil, err
	}
	r, err := s.timeDeliveries(&s.node.Process, count, consumers)
	if err != nil {
		return nil, err
	}
	// The figure counts only if the rest of the work was done too.
	if err := errors.Join(s.node.Stop(), s.awaitQueue(0, 0)); err != nil {
		return nil, err
	}
	recorded, err := s.recorded(began)
	if err == nil && recorded != count && !d.failuresOnly {
		err = fmt.Errorf("the history has %d messages of %d", recorded, count)
	}
	return r, err
}

func drainBare(b *bench) (result, error) {
	return b.onSite(b.baseConfig(1), func(s *site) (result, error) {
		bare, err := s.bareProcess(true, "")
		if err != nil {
			return nil, err
		}
		defer bare.Kill()
		if err := s.preload(b.size, plainMessage); err != nil {
			return nil, err
		}
		return s.timeDeliveries(bare, b.size, 1)
	})
}

// timeDeliveries starts a relay that has work waiting, and measures from its first delivery to its last.
func (b *bench) timeDeliveries(relay *testrig.Process, messages, consumers int) (result, error) {
	b.settle()
	tally := b.sink.expect(messages, consumers)
	if err := relay.Launch(); err != nil {
		return nil, err
	}
	if err := tally.await(tally.first); err != nil {
		return nil, withLog(err, relay)
	}
	r, err := tally.finish(b.startMeter(relay.PID()))
	return r, withLog(err, relay)
}

func withLog(err error, p *testrig.Process) error {
	if err != nil {
		return fmt.Errorf("%w\n%s", err, p.LogTail())
	}
	return nil
}

// idleCrowded measures a node that has many rows and no messages.
func idleCrowded(b *bench) (result, error) {
	const warmUp, window = 2 * time.Second, 10 * time.Second
	return b.onSite(b.crowdedConfig(), func(s *site) (result, error) {
		if err := errors.Join(s.node.Start(), s.awaitQueue(0, 1)); err != nil {
			return nil, err
		}
		time.Sleep(warmUp)
		before, ok := cpuTime(s.node.PID())
		if !ok {
			return result{}, nil
		}
		time.Sleep(window)
		after, _ := cpuTime(s.node.PID())
		return result{load: 100 * (after - before).Seconds() / window.Seconds()}, s.node.Stop()
	})
}
