package server

import (
	"context"
	"errors"
	"time"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// bootWait bounds how long a request waits for the node's first try at its back ends.
const bootWait = 5 * time.Second

var errStarting = model.Errorf(model.CodeUnavailable, "the node is starting, and has not reached the database yet")

// booted is closed after the first try at the database and the broker, whatever came of it.
type booted chan struct{}

// await reports whether the node has booted, after a bounded wait.
func (b booted) await(ctx context.Context) bool {
	select {
	case <-b:
		return true
	default:
	}
	select {
	case <-b:
		return true
	case <-ctx.Done():
	case <-time.After(bootWait):
	}
	return false
}

// releaseLeases takes back what a crashed process held in the embedded file. The folder's lock shows that it is gone.
func (n *Node) releaseLeases() {
	if err := n.store.Deliveries.ReleaseLeases(n.life); err != nil && !errors.Is(err, store.ErrReadOnly) {
		n.log.Warn("what the last process held waits for its leases to lapse", "error", err)
	}
}

// boot does at once what the jobs would do within a second, and in the order that makes the node ready.
func (n *Node) boot() {
	defer close(n.booted)
	n.measureJournal()
	if n.database.check.Do(n.life, 0) != nil || n.configuration.reload(n.life) != nil {
		n.lastGood.restore()
	} else {
		// The jobs repeat these, and report their errors.
		_ = n.keyring.Refresh(n.life)
		_ = n.presence.heartbeat(n.life)
		_, _ = n.store.Nodes.CheckFormats(n.life)
	}
	n.declarer.declare(n.life)
}

// measureJournal comes before the first claim, which must know of outcomes that wait there. A broker that hangs is not waited for.
func (n *Node) measureJournal() {
	if n.journal == nil {
		return
	}
	measuring, done := context.WithTimeout(n.life, time.Second)
	n.background.Go(func() {
		defer done()
		n.journal.check(n.life)
	})
	<-measuring.Done()
}
