package main

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jmsg-relay/jmsg/model"
)

// In these trials a quiet name's delay is measured while another name has heavy work.

const quietInterval = time.Second / 100

// besidePour has messages pour in for a paused consumer, on the quiet name's own queue. The rate is that of their recording.
func besidePour(b *bench) (result, error) {
	return b.onSite(b.troubledConfig(), func(s *site) (result, error) {
		if err := errors.Join(s.node.Start(), s.awaitQueue(0, 1)); err != nil {
			return nil, err
		}
		count := b.scaled(40_000)
		return s.timeQuietName(count, func() error {
			if err := s.publish(count, func(number int) *model.Message { return newMessage(parkedName, number) }); err != nil {
				return err
			}
			return s.awaitRecorded(parkedName, count)
		})
	})
}

// besideLargeBodies has a node start on a queue full of the largest bodies, for a consumer that takes 2 s.
func besideLargeBodies(b *bench) (result, error) {
	count, consumer := b.scaled(250), startBulkSink(2*time.Second)
	defer consumer.close()
	return b.onSite(b.bulkConfig(model.QueueEntry{}, consumer.entries(1, false)), func(s *site) (result, error) {
		if err := errors.Join(s.publish(count, largestMessage), s.node.Start(), s.awaitQueue(0, 1)); err != nil {
			return nil, err
		}
		r, err := s.timeQuietName(count, func() error { return consumer.await(count) })
		if err == nil {
			r[repeats] += consumer.repeats()
		}
		return r, err
	})
}

// besideManyRows has each message of another queue make a backlog row for 200 consumers.
func besideManyRows(b *bench) (result, error) {
	const consumers = 200
	count, consumer := b.scaled(2000), startBulkSink(0)
	defer consumer.close()
	config := b.bulkConfig(model.QueueEntry{QOS: new(int64(2000))}, consumer.entries(consumers, true))
	return b.onSite(config, func(s *site) (result, error) {
		message := func(number int) *model.Message { return newMessage(bulkName, number) }
		if err := errors.Join(s.publish(count, message), s.node.Start(), s.awaitQueue(0, 1)); err != nil {
			return nil, err
		}
		return s.timeQuietName(count*consumers, func() error { return s.awaitRecorded(bulkName, count) })
	})
}

// timeQuietName sends 100 messages a second for as long as the work lasts. The rate and the costs are for count of its units.
func (s *site) timeQuietName(count int, work func() error) (result, error) {
	const most = int(20 * time.Minute / quietInterval)
	var (
		tally, meter = s.sink.expect(most, 1), s.startMeter(s.node.PID())
		client       = pooledClient(senders)
		sends        errgroup.Group
		r            result
		done         = make(chan error, 1)
	)
	client.Timeout = time.Minute
	defer client.CloseIdleConnections()
	go func() {
		err := work()
		r = meter.read(count)
		done <- err
	}()
	sent := 0
	for began := time.Now(); sent == 0 || len(done) == 0 && sent < most; sent++ {
		time.Sleep(time.Until(began.Add(time.Duration(sent) * quietInterval)))
		body := newBody(sent)
		sends.Go(func() error { return post(client, s.node.URL+"/v1/send/"+messageName, body) })
	}
	err := errors.Join(<-done, sends.Wait())
	if err == nil {
		err = awaitCount("deliveries of the quiet name", sent, tally.progress)
	}
	// Once the node has stopped, no repeat is still to come.
	if err = errors.Join(err, s.node.Stop()); err != nil {
		return nil, withLog(err, &s.node.Process)
	}
	r[p50], r[p99], r[repeats] = tally.percentile(0.5), tally.percentile(0.99), tally.repeated()
	return r, nil
}

// awaitRecorded waits until the history has so many messages of a name. That is cheaper to count than their backlog rows.
func (s *site) awaitRecorded(name string, messages int) error {
	return awaitCount("recorded messages of "+name, messages, func() (count int, err error) {
		err = queryRow(s.dsn, "SELECT COUNT(*) FROM jmsg_messages WHERE name_key = '"+name+"'", &count)
		return count, err
	})
}

// awaitCount waits until a count is reached, as long as it keeps rising.
func awaitCount(what string, want int, count func() (int, error)) error {
	const pause, patience = 500 * time.Millisecond, time.Minute
	for last, roseAt := 0, time.Now(); time.Since(roseAt) < patience; time.Sleep(pause) {
		got, err := count()
		if err != nil || got >= want {
			return err
		}
		if got > last {
			last, roseAt = got, time.Now()
		}
	}
	return fmt.Errorf("the %s stay below %d", what, want)
}
