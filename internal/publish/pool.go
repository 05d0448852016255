package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// Options are a pool's settings. A zero value means the default.
type Options struct {
	// DialOptions.SendTimeout bounds getting a connection and writing.
	DialOptions
	MaxPoolSize int
	// ReceiveTimeout bounds the wait for a confirm.
	ReceiveTimeout time.Duration
	// MaxAge is when a connection is replaced, once its confirms are in; 0 is never.
	MaxAge time.Duration
}

// Stats describe a pool.
type Stats struct {
	// Connections are open now, and InFlight calls are using them.
	Connections int `json:"connections"`
	InFlight    int `json:"inFlight"`
	// Dials counts the connections ever opened.
	Dials int64 `json:"dials"`
	// Blocked says that the broker takes no messages, because of a memory or disk alarm.
	Blocked bool `json:"blocked"`
}

const (
	// busyUsers is how many calls each connection must carry before another is worth its cost.
	busyUsers = 64
	// growthPause follows a failed dial, while other connections work.
	growthPause = time.Second
	// sizeLimitMemory is how long the broker's size limit is believed.
	sizeLimitMemory = time.Minute
)

var errPoolClosed = Unavailable("the publisher is %w", model.ErrClosed)

// Pool publishes with confirms over shared connections, which it dials when they are needed.
// It is safe for concurrent use.
type Pool struct {
	options Options
	dialer  *Dialer
	// accepting ends when Close is called, and closing when its patience does.
	accepting, closing context.Context
	stopDials, cut     context.CancelFunc
	goroutines         sync.WaitGroup

	mu      sync.Mutex
	links   []*link
	dialing bool
	// changed is closed and replaced when a dial ends or a link leaves.
	changed        chan struct{}
	dials          int64
	dialErr        error
	dialErrAt      time.Time
	sizeLimit      int
	sizeLimitUntil time.Time
}

// NewPool checks the options. It does no I/O.
func NewPool(options Options) (*Pool, error) {
	dialer, err := NewDialer(options.DialOptions)
	if err != nil {
		return nil, err
	}
	options.DialOptions = dialer.options
	options.MaxPoolSize = cmp.Or(options.MaxPoolSize, DefaultMaxPoolSize)
	options.ReceiveTimeout = cmp.Or(options.ReceiveTimeout, DefaultReceiveTimeout)
	p := &Pool{options: options, dialer: dialer, changed: make(chan struct{})}
	p.accepting, p.stopDials = context.WithCancel(context.Background())
	p.closing, p.cut = context.WithCancel(context.Background())
	return p, nil
}

// Ping reports whether there is a connection that the broker does not block, and dials one if need be.
func (p *Pool) Ping(ctx context.Context) error {
	timeout := time.NewTimer(p.options.SendTimeout)
	defer timeout.Stop()
	l, _, err := p.borrow(ctx, timeout.C)
	if err == nil {
		p.giveBack(l)
	}
	return err
}

// Stats describes the pool now.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := Stats{Connections: len(p.links), Dials: p.dials}
	for _, l := range p.links {
		stats.InFlight += l.users
		stats.Blocked = stats.Blocked || l.alarm.Load() != nil
	}
	return stats
}

// Refusal says why the pool has no connection, if the broker has just refused it one.
func (p *Pool) Refusal() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if failure := p.dialer.failure.Load(); len(p.links) == 0 && failure != nil && isRefusal(*failure) && time.Since(p.dialErrAt) < RefusalMemory {
		return *failure
	}
	return nil
}

// Close lets the calls under way finish, until ctx ends, and then cuts the connections.
func (p *Pool) Close(ctx context.Context) {
	p.mu.Lock()
	p.stopDials()
	for _, l := range p.links {
		l.retire()
	}
	p.mu.Unlock()
	defer context.AfterFunc(ctx, p.cut)()
	p.goroutines.Wait()
	p.cut()
}

// borrow returns the least busy link, and the broker's size limit if that is known.
func (p *Pool) borrow(ctx context.Context, timeout <-chan time.Time) (*link, int, error) {
	var waitingSince time.Time
	for {
		p.mu.Lock()
		l, err := p.pick(waitingSince)
		changed, sizeLimit := p.changed, p.knownSizeLimit()
		if l != nil || err != nil {
			p.mu.Unlock()
			return l, sizeLimit, err
		}
		if waitingSince.IsZero() {
			waitingSince = time.Now()
		}
		p.mu.Unlock()
		select {
		case <-changed:
		case <-timeout:
			return nil, 0, p.dialer.explain(fmt.Errorf("no connection to the broker within the send timeout of %v", p.options.SendTimeout))
		case <-ctx.Done():
			return nil, 0, p.dialer.explain(fmt.Errorf("connecting to the broker: %w", ctx.Err()))
		}
	}
}

// pick returns neither a link nor an error if the caller is to wait for a change.
func (p *Pool) pick(waitingSince time.Time) (*link, error) {
	if p.accepting.Err() != nil {
		return nil, errPoolClosed
	}
	var best *link
	for _, l := range p.links {
		if reason := l.alarm.Load(); reason != nil {
			return nil, Unavailable("%s blocks publishers: %s", l.conn.Broker, *reason)
		}
		if !l.retired && (best == nil || l.users < best.users) {
			best = l
		}
	}
	if best != nil {
		if best.users++; best.users > busyUsers && time.Since(p.dialErrAt) > growthPause {
			p.grow()
		}
		return best, nil
	}
	if !waitingSince.IsZero() && !p.dialErrAt.Before(waitingSince) {
		return nil, p.dialErr
	}
	p.grow()
	return nil, nil
}

func (p *Pool) knownSizeLimit() int {
	if p.sizeLimit > 0 && time.Now().After(p.sizeLimitUntil) {
		p.sizeLimit = 0
	}
	return p.sizeLimit
}

func (p *Pool) giveBack(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.users--; l.retired && l.users == 0 {
		waits.Wake(l.idle)
	}
}

// grow starts a dial, unless one is under way or the pool is full. It outlives the call that
// asked for it, so that a slow dial serves a later one.
func (p *Pool) grow() {
	if p.dialing || len(p.links) >= p.options.MaxPoolSize {
		return
	}
	p.dialing = true
	p.goroutines.Go(func() {
		l, err := openLink(p.accepting, p.dialer)
		p.admit(l, err)
		if err == nil {
			p.watch(l)
		}
	})
}

func (p *Pool) admit(l *link, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dialing = false
	p.announce()
	if err != nil {
		p.dialErr, p.dialErrAt = err, time.Now()
		return
	}
	p.dials++
	p.links = append(p.links, l)
	if p.accepting.Err() != nil {
		l.retire()
	}
}

func (p *Pool) retireIfOld(l *link, now time.Time) {
	if p.options.MaxAge > 0 && now.Sub(l.opened) >= p.options.MaxAge && l.alarm.Load() == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		l.retire()
	}
}

// retire needs the pool's lock.
func (l *link) retire() {
	if l.retired = true; l.users == 0 {
		waits.Wake(l.idle)
	}
}

// withdraw keeps new calls off a link that is ending.
func (p *Pool) withdraw(l *link, sizeLimit int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.retired = true
	if sizeLimit > 0 {
		p.sizeLimit, p.sizeLimitUntil = sizeLimit, time.Now().Add(sizeLimitMemory)
	}
}

func (p *Pool) remove(l *link) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.links = slices.DeleteFunc(p.links, func(other *link) bool { return other == l })
	p.announce()
}

func (p *Pool) announce() {
	close(p.changed)
	p.changed = make(chan struct{})
}
