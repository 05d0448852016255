package spool

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// A window is the entries that are in flight together. It starts at one and doubles, so that
// a broker that is still in trouble gets few copies.
const (
	maxWindowMessages = 512
	maxWindowBytes    = 1 << 20
)

// bindingGrace is how long after an outage the nodes may need to bind the names again, one by one.
const bindingGrace = 30 * time.Second

// errInterrupted ends a pass for a reason that is reported elsewhere.
var errInterrupted = errors.New("interrupted")

// resender is the state of the goroutine that empties the spool.
type resender struct {
	*Sender
	holds  holds
	window int
	// awayAt is when the broker was last known to be away.
	awayAt time.Time
	// trouble is the last disk error that was logged.
	trouble string
}

func (s *Sender) resend(ctx context.Context) {
	r := resender{Sender: s, window: 1}
	ticker := time.NewTicker(s.options.ResendInterval)
	defer ticker.Stop()
	for {
		r.report(r.pass(ctx))
		select {
		case <-s.stop:
			return
		case <-s.wake:
		case <-ticker.C:
			r.holds, r.window = holds{}, 1
		}
	}
}

// pass offers the broker every entry that is not held, oldest first.
func (r *resender) pass(ctx context.Context) error {
	if r.outage.cause() != nil && !r.probe(ctx) {
		return errInterrupted
	}
	newest := r.spool.newest()
	for seg, kinds := r.spool.next(0); seg != nil; seg, kinds = r.spool.next(seg.number) {
		if seg.number > newest { // a pass must end under steady appends too, or held entries get no next try
			waits.Wake(r.wake)
			break
		}
		if r.holds.skipsAll(kinds) {
			continue
		}
		t, err := r.spool.take(seg)
		if err != nil {
			return err
		}
		err = r.sendSegment(ctx, t)
		// On a full disk this fails, and going on is what makes room.
		r.logTrouble(r.spool.release(t))
		if err != nil {
			return err
		}
	}
	return nil
}

// probe spares reading a segment while there is no connection. Only a confirm ends the outage,
// unless there is nothing to send.
func (r *resender) probe(ctx context.Context) bool {
	r.holds, r.window = holds{}, 1
	err := r.transport.Ping(ctx)
	r.awayAt = time.Now()
	if ctx.Err() == nil && (err != nil || r.spool.isEmpty()) {
		r.outage.observe([]error{err})
	}
	return err == nil
}

func (r *resender) sendSegment(ctx context.Context, t *taken) error {
	var window []*entry
	size := 0
	for i := range t.entries {
		e := &t.entries[i]
		if r.holds.skips(kindOf(&e.Message)) {
			continue
		}
		if window, size = append(window, e), size+len(e.record); len(window) < r.window && size < maxWindowBytes {
			continue
		}
		if err := r.sendWindow(ctx, t, window); err != nil {
			return err
		}
		window, size = window[:0], 0
	}
	return r.sendWindow(ctx, t, window)
}

func (r *resender) sendWindow(ctx context.Context, t *taken, window []*entry) error {
	select {
	case <-r.stop:
		return errInterrupted
	default:
	}
	if len(window) == 0 {
		return nil
	}
	messages := make([]*model.Message, len(window))
	for i, e := range window {
		e.Resent, messages[i] = true, &e.Message
	}
	var expected func(string) bool
	if time.Since(r.awayAt) < bindingGrace {
		expected = func(string) bool { return true }
	}
	results := r.offer(ctx, messages, expected)
	if ctx.Err() == nil {
		r.outage.observe(results)
	}
	confirmed := r.sort(window, results)
	r.log.flush(ctx)
	r.resent.Add(int64(len(confirmed)))
	r.logTrouble(r.spool.finish(t, confirmed))
	if slices.ContainsFunc(results, publish.IsOutage) {
		return errInterrupted
	}
	if len(confirmed) == len(window) {
		r.window = min(2*r.window, maxWindowMessages)
	}
	return nil
}

// sort returns the confirmed entries, and holds those that the broker turned down.
func (r *resender) sort(window []*entry, results []error) (confirmed []*entry) {
	for i, err := range results {
		switch m := &window[i].Message; {
		case err == nil:
			confirmed = append(confirmed, window[i])
			r.log.add(m, statusResent, nil)
		case !publish.IsOutage(err):
			r.holds.add(kindOf(m), err)
		}
	}
	return confirmed
}

func (r *resender) report(err error) {
	if err == nil {
		r.reportHolds()
	} else if !errors.Is(err, errInterrupted) {
		r.logTrouble(err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.passed)
	r.passed = make(chan struct{})
}

// reportHolds logs each name once for as long as it stays held.
func (r *resender) reportHolds() {
	list := r.holds.list()
	before := r.held.Swap(&list)
	for _, held := range list {
		if before == nil || !slices.ContainsFunc(*before, func(old Held) bool { return old.Name == held.Name }) {
			r.options.Logger.Error("jmsg: messages stay in the spool, and are tried again", "name", held.Name, "reason", held.Reason)
		}
	}
}

func (r *resender) logTrouble(err error) {
	if err != nil && err.Error() != r.trouble {
		r.trouble = err.Error()
		r.options.Logger.Error("jmsg: resending from the spool", "error", err)
	}
}
