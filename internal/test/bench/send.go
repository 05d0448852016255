package main

import (
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

const senders = 64

// sends is how many messages a trial sends over HTTP, which is slower than a drain.
func (b *bench) sends() int { return b.size / 2 }

// send has the senders POST the messages to a node or a bare handler: each as soon
// as a sender is free and, with an interval, its turn has come.
func send(baseURL string, count int, interval time.Duration) error {
	client := pooledClient(senders)
	client.Timeout = time.Minute
	defer client.CloseIdleConnections()

	began := time.Now()
	var next atomic.Int64
	var group errgroup.Group
	for range senders {
		group.Go(func() error {
			for number := int(next.Add(1)) - 1; number < count; number = int(next.Add(1)) - 1 {
				time.Sleep(time.Until(began.Add(time.Duration(number) * interval)))
				if err := post(client, baseURL+"/v1/send/"+messageName, newBody(number)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// sendREST holds the queue, so that the node only sends, like its yardstick.
func sendREST(b *bench) (result, error) {
	config := b.baseConfig(1)
	config.Queues[0].ParallelCount = new(int64(0))
	return b.onSite(config, func(s *site) (result, error) { return s.timeSends(&s.node.Process, s.node.URL) })
}

func sendBare(b *bench) (result, error) {
	return b.onSite(b.baseConfig(1), func(s *site) (result, error) {
		addr := testrig.FreeAddr()
		bare, err := s.bareProcess(false, addr)
		if err != nil {
			return nil, err
		}
		defer bare.Kill()
		return s.timeSends(bare, "http://"+addr)
	})
}

func (s *site) timeSends(server *testrig.Process, url string) (result, error) {
	if err := server.Start(); err != nil {
		return nil, err
	}
	s.settle()
	meter := s.startMeter(server.PID())
	if err := send(url, s.sends(), 0); err != nil {
		return nil, withLog(err, server)
	}
	r := meter.read(s.sends())
	server.Kill() // what it only spooled must not count
	return r, s.awaitQueue(s.sends(), 0)
}

func throughServers(b *bench) (result, error) {
	return b.onSite(b.baseConfig(1), func(s *site) (result, error) {
		if err := errors.Join(s.node.Start(), s.awaitQueue(0, 1)); err != nil {
			return nil, err
		}
		r, _, err := b.timeThrough(&s.node.Process, s.node.URL, b.sends(), 0)
		return r, err
	})
}

func throughEmbedded(b *bench) (result, error) {
	node, err := testrig.StartNode(testrig.NodeOptions{Binary: b.binary})
	if err != nil {
		return nil, err
	}
	defer node.Close()
	if err := configure(node, b.baseConfig(1)); err != nil {
		return nil, err
	}
	r, _, err := b.timeThrough(&node.Process, node.URL, b.sends(), 0)
	return r, err
}

// timeThrough measures from the first send to the last receipt.
func (b *bench) timeThrough(relay *testrig.Process, url string, count int, interval time.Duration) (result, *tally, error) {
	b.settle()
	tally, meter := b.sink.expect(count, 1), b.startMeter(relay.PID())
	if err := send(url, count, interval); err != nil {
		return nil, nil, withLog(err, relay)
	}
	r, err := tally.finish(meter)
	return r, tally, withLog(err, relay)
}
