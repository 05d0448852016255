package main

import "errors"

// misbehave outlasts the timeout of the consumers that it upsets. The others must not notice.
func misbehave(how mood) func(*trial) error {
	return func(t *trial) error {
		othersGoOn := func() error {
			t.ledger.watch()
			return t.await("the other consumers", func() error {
				if _, silent, all := t.ledger.resumedAt([]*route{routePlain, routeRetried, routeKeyed}); !all {
					return errors.New("nothing of the route " + silent.name + " is delivered")
				}
				return nil
			})
		}
		return t.withMood(how, t.hold(3, 3.5), othersGoOn)
	}
}

// withMood runs steps while the consumers misbehave, from the first request that meets it.
func (t *trial) withMood(how mood, steps ...func() error) error {
	before := t.consumers.upset.Load()
	t.consumers.mood.Store(&how)
	defer t.consumers.mood.Store(nil)
	t.mend = t.awaitCalm
	if err := t.await("a request", func() error {
		if t.consumers.upset.Load() == before {
			return errors.New("none came")
		}
		return nil
	}); err != nil {
		return err
	}
	return inTurn(steps...)
}

// awaitCalm keeps the retries of requests that are still open from counting against the next fault.
func (t *trial) awaitCalm() error {
	return t.await("the last upset request to end", func() error {
		if t.consumers.over.Load() < t.consumers.upset.Load() {
			return errors.New("it is still open")
		}
		return nil
	})
}
