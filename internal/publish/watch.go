package publish

import (
	"context"
	"time"
)

// shutTimeout bounds the farewell to the broker.
const shutTimeout = time.Second

// watch is a link's one goroutine. It reads every notice, and ends the link when it fails,
// stalls or has done its time.
func (p *Pool) watch(l *link) {
	sizeLimit, cause := p.follow(l)
	if cause != nil {
		p.dialer.leave(l.conn.index)
	}
	p.withdraw(l, sizeLimit)
	orderly := cause == nil && l.alarm.Load() == nil
	if cause == nil {
		cause = errPoolClosed
	}
	l.abandon(cause, sizeLimit)

	drained := make(chan struct{})
	go func() {
		defer close(drained)
		l.discardNotices()
	}()
	if orderly {
		ctx, cancel := context.WithTimeout(p.closing, shutTimeout)
		l.conn.Shut(ctx)
		cancel()
	} else {
		l.conn.Abort()
	}
	<-drained
	p.remove(l)
}

// follow returns why the link is lost, or nil if it is retired and unused.
func (p *Pool) follow(l *link) (sizeLimit int, cause error) {
	ticker := time.NewTicker(p.watchInterval())
	defer ticker.Stop()
	returns, blocks := l.returns, l.blocks
	var unblocked time.Time
	for {
		select {
		case confirmation, open := <-l.confirms:
			if !open {
				return l.explain(<-l.closes)
			}
			l.confirm(confirmation)
		case r, open := <-returns:
			if open {
				l.takeReturn(r)
			} else {
				returns = nil
			}
		case block, open := <-blocks:
			switch {
			case !open:
				blocks = nil
			case block.Active:
				l.alarm.Store(&block.Reason)
			default:
				l.alarm.Store(nil)
				unblocked = time.Now()
			}
		case now := <-ticker.C:
			if p.stalled(l, now, unblocked) {
				return 0, Unavailable("%s: %w", l.conn.Broker, errStalled)
			}
			p.retireIfOld(l, now)
		case <-l.idle:
			return 0, nil
		case <-p.closing.Done():
			return 0, nil
		}
	}
}

// stalled spares a link that the broker has blocked. A new one would be blocked too, and the
// broker keeps each, with its unread messages, until the alarm ends.
func (p *Pool) stalled(l *link, now, unblocked time.Time) bool {
	since, waiting := l.oldest()
	limit := p.options.ReceiveTimeout
	return waiting && l.alarm.Load() == nil && now.Sub(since) > limit && now.Sub(unblocked) > limit
}

func (p *Pool) watchInterval() time.Duration {
	interval := p.options.ReceiveTimeout
	if p.options.MaxAge > 0 {
		interval = min(interval, p.options.MaxAge)
	}
	return max(interval/10, time.Millisecond)
}

// discardNotices keeps the library's reader moving until it has shut the connection down.
func (l *link) discardNotices() {
	confirms, returns, blocks := l.confirms, l.returns, l.blocks
	for confirms != nil || returns != nil || blocks != nil {
		select {
		case _, open := <-confirms:
			if !open {
				confirms = nil
			}
		case _, open := <-returns:
			if !open {
				returns = nil
			}
		case _, open := <-blocks:
			if !open {
				blocks = nil
			}
		}
	}
}
