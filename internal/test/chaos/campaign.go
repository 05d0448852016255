package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// campaign is the cluster, its load and the ledger.
type campaign struct {
	cluster
	ctx     context.Context
	dir     string
	started time.Time
	random  *rand.Rand

	ledger    *ledger
	consumers consumers
	sideline  sideline
	// server has the consumers and the senders' desks.
	server    http.Server
	serverURL string
	senders   []*testrig.Process
	workers   []*testrig.Process
	paused    atomic.Bool
}

// runCampaign fills in the counts of the round.
func runCampaign(ctx context.Context, o options, p plan, r *round) error {
	dir, err := os.MkdirTemp("", "jmsg-chaos-")
	if err != nil {
		return err
	}
	c := &campaign{ctx: ctx, dir: dir, started: time.Now(), random: rand.New(rand.NewPCG(o.seed, 1)), ledger: newLedger()}
	c.consumers.ledger, c.sideline.ledger = c.ledger, c.ledger
	defer c.close()

	c.say("seed %d, %.0f messages a second, %d faults; starting the cluster", o.seed, p.rate, len(p.faults))
	if err = c.start(o, p); err == nil && p.soak {
		err = c.soak(o.duration)
	} else if err == nil {
		err = c.injectAll(p, r)
	}
	if err != nil {
		return errors.Join(err, c.keepLogs())
	}
	c.say("passed")
	return nil
}

func (c *campaign) start(o options, p plan) (err error) {
	var node testrig.NodeOptions
	if p.soak {
		// The load's cancels and replays fill the audit log, which is kept as long as the dead.
		keep := soakRetention(o.duration).String()
		node.Flags = []string{"--retention", keep, "--dead-retention", keep}
	}
	if o.earlyAck {
		if node.Binary, err = buildEarlyAck(c.dir); err != nil {
			return err
		}
	}
	return inTurn(
		func() error { return c.cluster.start(c.dir, node) },
		func() error { return c.serve(o.seed, p.rate) },
		func() error { return configure(c.db, c.serverURL+"/consumers/") },
		func() error { return configureSideline(c.db, c.serverURL) },
		c.awaitTopology,
		c.startChildren,
		surely(func() { go c.replayDead() }),
		surely(func() { go c.recall() }),
		func() error { return c.await("the first deliveries", c.flowing) },
	)
}

func (c *campaign) serve(seed uint64, rate float64) error {
	listener, err := net.Listen("tcp", testrig.FreeAddr())
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("POST /consumers/{consumer}", &c.consumers)
	c.sideline.serve(routes)
	for i, spec := range senderSpecs {
		routes.Handle("POST /desks/"+spec.name, &desk{
			ledger: c.ledger, spec: spec, rate: spec.rate(rate), paused: &c.paused, random: rand.New(rand.NewPCG(seed, uint64(2+i))),
		})
	}
	c.server.Handler, c.serverURL = routes, "http://"+listener.Addr().String()
	go func() { _ = c.server.Serve(listener) }() // close ends it
	return nil
}

// awaitTopology waits until the names can be sent, and their queues have all their copies.
func (c *campaign) awaitTopology() error {
	return c.await("the queues", func() error {
		var bindings []struct{}
		if err := c.brokers[0].Management.Call("GET", "/api/exchanges/%2F/jmsg/bindings/source", nil, &bindings); err != nil {
			return err
		}
		if len(bindings) < len(mixedRoutes)+len([]string{routeLone.name, nameRecalled, nameTick}) {
			return fmt.Errorf("there are %d bindings", len(bindings))
		}
		return c.replicated(mainQueue, mainQueue+".ordered", loneQueue)
	})
}

// flowing returns nil once every route has had a delivery since the ledger's last watch.
func (c *campaign) flowing() error {
	if _, silent, all := c.ledger.resumedAt(loadedRoutes); !all {
		return fmt.Errorf("nothing of the route %s is delivered", silent.name)
	}
	return nil
}

// patience ends a wait that is past every promise.
const patience = 75 * time.Second

// await polls until condition returns nil.
func (c *campaign) await(what string, condition func() error) error {
	deadline := time.Now().Add(patience)
	for {
		err := condition()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("waited %s for %s: %w", patience, what, err)
		}
		if err := c.sleep(50 * time.Millisecond); err != nil {
			return err
		}
	}
}

// catchUp waits until every message before m is delivered, for as long as their number falls.
// It names the route that was last.
func (c *campaign) catchUp(m mark) (last string, err error) {
	for left, oldest := c.ledger.unsettled(m); left > 0 && err == nil; {
		before := left
		last = oldest
		err = c.await("deliveries", func() error {
			if left, oldest = c.ledger.unsettled(m); left == before {
				return fmt.Errorf("%d messages are outstanding, the oldest of the route %s", left, oldest)
			}
			return nil
		})
	}
	return last, err
}

// settle waits until nothing from before now can still be delivered or repeated. It returns that moment.
func (c *campaign) settle() (mark, error) {
	m := c.ledger.mark()
	if _, err := c.catchUp(m); err != nil {
		return m, err
	}
	return m, c.await("the backlog to empty", func() error {
		var waiting int
		err := c.db.QueryRow("SELECT COUNT(*) FROM jmsg_deliveries WHERE state = 'waiting' AND sent_at < ?", m.at.UnixMicro()).Scan(&waiting)
		if err == nil && waiting > 0 {
			return fmt.Errorf("%d deliveries wait", waiting)
		}
		return err
	})
}

func (c *campaign) sleep(duration time.Duration) error {
	select {
	case <-c.ctx.Done():
		return errors.New("interrupted")
	case <-time.After(duration):
		return nil
	}
}

func (c *campaign) say(format string, args ...any) {
	elapsed := int(time.Since(c.started).Seconds())
	fmt.Printf("%02d:%02d  %s\n", elapsed/60, elapsed%60, fmt.Sprintf(format, args...))
}

func (c *campaign) processes() map[string]*testrig.Process {
	all := c.cluster.processes()
	for i, sender := range c.senders {
		all["sender-"+senderSpecs[i].name] = sender
	}
	for i, worker := range c.workers {
		all[fmt.Sprintf("worker%d", i+1)] = worker
	}
	return all
}

// troubles names what is wrong whatever the fault: a process that ended by itself, a panic, a false receipt.
func (c *campaign) troubles() (found []string) {
	for name, process := range c.processes() {
		if !process.Running() {
			found = append(found, name+" has ended by itself")
		}
	}
	for _, node := range c.nodes {
		if log := node.Log(); strings.Contains(log, "panic") || strings.Contains(log, "fatal error:") {
			found = append(found, "a node's log has a panic")
		}
	}
	flaws := c.ledger.takeFlaws()
	return append(found, flaws[:min(len(flaws), 5)]...)
}

func (c *campaign) keepLogs() error {
	dir, err := os.MkdirTemp("", "jmsg-chaos-logs-")
	if err != nil {
		return err
	}
	for name, process := range c.processes() {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name+".log"), []byte(process.Log()), 0o600))
	}
	c.say("the logs are in %s; the run began at %s", dir, c.started.Format(time.TimeOnly))
	return err
}

func (c *campaign) close() {
	for _, process := range c.processes() {
		process.Kill()
	}
	_ = c.server.Close()
	c.cluster.close()
	_ = os.RemoveAll(c.dir)
}

// inTurn runs steps until one fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// surely makes a step of what cannot fail.
func surely(do func()) func() error {
	return func() error {
		do()
		return nil
	}
}
