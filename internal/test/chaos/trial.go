package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

// trial is one fault, from the calm before it to the calm after it. Every message belongs to one.
type trial struct {
	*campaign
	fault    *fault
	from, to mark
	// mend, if the fault sets it, brings a part back after the rest has recovered without it.
	mend              func() error
	resumed, caughtUp time.Duration
	// straggler is the route that caught up last.
	straggler string
	// keyedOnce, if the fault sets it, allows no repeat of a keyed message.
	keyedOnce bool
	// pruned says that retention has taken its messages, so the history cannot be checked.
	pruned bool
	// broken are the promises that did not hold, and brokerFaults what went wrong in RabbitMQ itself.
	broken, brokerFaults []string
}

// injectAll stops at the first fault from which the cluster does not recover.
func (c *campaign) injectAll(p plan, r *round) error {
	var (
		trials []*trial
		from   mark
		err    error
	)
	faults := append(p.faults[:len(p.faults):len(p.faults)], lastFault(p.messages))
	for i, f := range faults {
		t := &trial{campaign: c, fault: f, from: from}
		trials = append(trials, t)
		if err = t.run(); err != nil {
			err = fmt.Errorf("%s: %w", f.name, err)
			break
		}
		go c.erase(c.ledger.acceptedIDs(from, t.to))
		from = t.to
		c.say("%3d/%d %s", i+1, len(faults), t.progress())
	}
	if last := trials[len(trials)-1]; err != nil && c.ctx.Err() != nil {
		// What was under way at the interrupt is neither delivered nor lost.
		last.to = last.from
	}
	if err == nil {
		err = c.await("the work beside the load", c.sideline.busy)
	}
	broken := writeReport(os.Stdout, trials, r)
	c.say("%s", &c.sideline)
	if len(broken) > 0 {
		err = errors.Join(errors.New(strings.Join(broken, "\n")), err)
	}
	return err
}

// lastFault is none: it keeps up the load until enough is accepted, and then ends it.
func lastFault(messages int) *fault {
	return &fault{name: "none", promise: harmless, inject: func(t *trial) error {
		for t.ledger.mark().accepted < messages {
			t.say("%d of %d messages", t.ledger.mark().accepted, messages)
			if err := t.sleep(10 * time.Second); err != nil {
				return err
			}
		}
		t.mend = surely(func() { t.paused.Store(true) })
		return nil
	}}
}

func (t *trial) run() (err error) {
	err = inTurn(
		func() error { return t.fault.inject(t) },
		func() error {
			err := t.timeRecovery()
			if t.mend != nil {
				// Also after an error, or what only waits for that part would count as lost.
				err = errors.Join(err, t.mend())
			}
			return err
		},
		func() (err error) {
			t.to, err = t.settle()
			return err
		},
	)
	if err == nil && !t.pruned {
		err = t.awaitHistory(t.from, t.to)
	}
	if err != nil {
		// What is under way would count as lost.
		t.paused.Store(true)
		_ = t.sleep(20 * time.Second)
		t.to = t.ledger.mark()
		return err
	}
	t.broken = append(t.broken, t.troubles()...)
	return nil
}

func (t *trial) timeRecovery() (err error) {
	t.ledger.watch()
	back := t.ledger.mark()
	if err := t.await("delivery to resume", t.flowing); err != nil {
		t.resumed, t.caughtUp = time.Since(back.at), time.Since(back.at)
		return err
	}
	at, slowest, _ := t.ledger.resumedAt(loadedRoutes)
	t.resumed = at.Sub(back.at)
	t.expect(t.resumed <= t.fault.resume, "the route %s resumed after %.1f s, not within %s", slowest.name, t.resumed.Seconds(), t.fault.resume)
	t.straggler, err = t.catchUp(back)
	t.caughtUp = time.Since(back.at)
	t.expect(t.fault.catchUp == 0 || t.caughtUp <= t.fault.catchUp, "caught up after %.1f s, not within %s", t.caughtUp.Seconds(), t.fault.catchUp)
	return err
}

// expect notes a broken promise, and lets the campaign go on.
func (t *trial) expect(holds bool, format string, args ...any) {
	if !holds {
		t.broken = append(t.broken, fmt.Sprintf(format, args...))
	}
}

// verdict is asked again at the end, since a message can still come again, or out of order, in a later trial.
func (t *trial) verdict() (counts tally, broken []string) {
	counts = t.ledger.tally(t.from, t.to)
	broken = append(broken, t.broken...)
	if counts.lost > 0 || counts.misordered > 0 {
		broken = append(broken, fmt.Sprintf("%d lost, %d out of order", counts.lost, counts.misordered))
	}
	if counts.repeated > t.fault.repeats {
		broken = append(broken, fmt.Sprintf("%d repeats, where %d are allowed; the first is %s", counts.repeated, t.fault.repeats, counts.firstRepeat))
	}
	if t.keyedOnce && counts.keyedRepeats > 0 {
		broken = append(broken, fmt.Sprintf("%d keyed messages came twice", counts.keyedRepeats))
	}
	return counts, append(broken, counts.examples...)
}

func (t *trial) progress() string {
	counts, broken := t.verdict()
	line := fmt.Sprintf("%-22s accepted %6d  lost %d  repeated %3d  out of order %d  resumed %4.1f s  caught up %4.1f s  %s",
		t.fault.name, counts.accepted, counts.lost, counts.repeated, counts.misordered, t.resumed.Seconds(), t.caughtUp.Seconds(), t.straggler)
	return strings.Join(append([]string{line}, broken...), "\n       BROKEN: ")
}

// hold is a step that lasts between so many seconds, as the seed decides.
func (t *trial) hold(least, most float64) func() error {
	seconds := least + (most-least)*t.random.Float64()
	return func() error { return t.sleep(time.Duration(seconds * float64(time.Second))) }
}

func pick[T any](t *trial, choices []T) T { return choices[t.random.IntN(len(choices))] }
