package main

import (
	"errors"
	"time"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// lineChoice picks the connections that a fault spoils.
type lineChoice func(*trial) *testrig.Proxy

func brokerLine(t *trial) *testrig.Proxy   { return t.brokerLine }
func databaseLine(t *trial) *testrig.Proxy { return t.databaseLine }

// cut first holds back the server's answers, so that it leaves requests whose outcome nobody knows.
func cut(choose lineChoice) func(*trial) error {
	return func(t *trial) error {
		line := choose(t)
		return inTurn(surely(line.StallAnswers), t.hold(0, 0.5), surely(line.Cut), line.Heal)
	}
}

// stall may or may not outlast the timeouts. What was held up arrives afterwards.
func stall(choose lineChoice) func(*trial) error {
	return func(t *trial) error {
		line := choose(t)
		return inTurn(surely(line.Stall), t.hold(3, 10), line.Heal)
	}
}

func slow(choose lineChoice) func(*trial) error {
	return func(t *trial) error {
		line, delay := choose(t), time.Duration(50+t.random.IntN(200))*time.Millisecond
		return inTurn(surely(func() { line.Slow(delay) }), t.hold(2, 3), line.Heal)
	}
}

// loseCommitAnswer loses several, since the recorder is not all that commits.
func loseCommitAnswer(t *trial) error {
	for range 5 {
		select {
		case <-t.databaseLine.LoseAnswerTo("COMMIT"):
		case <-time.After(patience):
			return errors.New("nothing was committed")
		}
	}
	return nil
}
