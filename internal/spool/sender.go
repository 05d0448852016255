package spool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// The defaults of the settings.
const (
	DefaultMaxBytes       = 1 << 30
	DefaultResendInterval = time.Second
)

// closeGrace is how long Close waits past its context, so that a sound disk still leaves the folder unlocked.
const closeGrace = 250 * time.Millisecond

var errClosed = model.Errorf(model.CodeClosed, "the sender is closed")

// Transport is the way to the broker, such as a publish.Pool, whose comments give the rules.
// Every call must end soon after its context does.
type Transport interface {
	Publish(ctx context.Context, m *model.Message) error
	PublishBatch(ctx context.Context, messages []*model.Message) []error
	Ping(ctx context.Context) error
}

// Options are a sender's settings.
type Options struct {
	// Dir is the spool's folder. There is no spool if it is empty, or if MaxBytes is 0.
	Dir      string
	MaxBytes int64
	// ResendInterval and Logger have defaults.
	ResendInterval time.Duration
	Logger         *slog.Logger
	// SendLogDir is the send log's folder, if there is to be one.
	SendLogDir string
	// Known, if set, says whether a name is good. Such a message that comes back unroutable is
	// spooled, or else fails as unavailable.
	Known func(name string) bool
	// NeverSpoolOrdered makes a message with an order key fail instead. Nodes need it, since the
	// key's next message may go through another node.
	NeverSpoolOrdered bool
}

// Result is what became of one message. Without an error it is confirmed, or else spooled.
type Result struct {
	Spooled bool
	// Err has a model.Code: unknown_message, too_large, invalid, unavailable, spool_full or closed.
	Err error
}

// Sender publishes messages, spools those that the broker does not take, and resends them.
// It is safe for concurrent use.
type Sender struct {
	transport Transport
	options   Options
	spool     *Spool   // nil if there is none
	log       *sendLog // likewise
	outage    outage

	queued, spooled, failed, resent atomic.Int64
	held                            atomic.Pointer[[]Held]

	// wake asks for the entries that are not held to be sent now.
	wake chan struct{}
	// stop asks the resender to end after its current window, and abort ends that too.
	stop     chan struct{}
	abort    context.CancelFunc
	resender sync.WaitGroup
	// users counts the sends under way, and the resender.
	users sync.WaitGroup

	mu     sync.Mutex
	closed bool
	// passed is closed and replaced after each pass over the spool.
	passed chan struct{}
}

// NewSender opens the spool and starts to resend what it holds. The caller closes the transport, after the sender.
func NewSender(transport Transport, options Options) (*Sender, error) {
	options.ResendInterval = cmp.Or(options.ResendInterval, DefaultResendInterval)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	s := &Sender{
		transport: transport, options: options, outage: outage{logger: options.Logger}, abort: func() {},
		wake: make(chan struct{}, 1), stop: make(chan struct{}), passed: make(chan struct{}),
	}
	var err error
	if options.SendLogDir != "" {
		if s.log, err = openSendLog(options.SendLogDir, options.Logger); err != nil {
			return nil, err
		}
	}
	if options.Dir != "" && options.MaxBytes > 0 {
		if s.spool, err = Open(options.Dir, options.MaxBytes, options.Logger); err != nil {
			return nil, errors.Join(err, s.log.close())
		}
		var ctx context.Context
		ctx, s.abort = context.WithCancel(context.Background())
		s.users.Add(1)
		s.resender.Go(func() {
			defer s.users.Done()
			s.resend(ctx)
		})
	}
	return s, nil
}

// Send publishes a prepared message, or spools it. It keeps nothing of m.
func (s *Sender) Send(ctx context.Context, m *model.Message) Result {
	return s.SendBatch(ctx, []*model.Message{m})[0]
}

// SendBatch is Send for many messages, in order, with a result for each. The caller keeps them
// within model.MaxBatchMessages and MaxBatchBytes.
func (s *Sender) SendBatch(ctx context.Context, messages []*model.Message) []Result {
	results := make([]Result, len(messages))
	if err := s.enter(ctx); err != nil {
		for i := range results {
			results[i].Err = err
		}
		s.failed.Add(int64(len(results)))
		return results
	}
	defer s.users.Done()
	s.publish(ctx, messages, results)
	s.keep(ctx, messages, results)
	for i, result := range results {
		s.count(messages[i], result)
	}
	s.log.flush(ctx)
	return results
}

func (s *Sender) enter(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	if err := ctx.Err(); err != nil {
		return publish.Unavailable("not sent: %w", err)
	}
	s.users.Add(1)
	return nil
}

func (s *Sender) maySpool(m *model.Message) bool {
	return s.spool != nil && (m.OrderKey == "" || !s.options.NeverSpoolOrdered)
}

// publish tries the broker, and sets Spooled on the results of messages that are to go to disk.
func (s *Sender) publish(ctx context.Context, messages []*model.Message, results []Result) {
	direct := s.divert(messages, results)
	if len(direct) == 0 {
		return
	}
	patience, cancel := s.leaveTimeToSpool(ctx)
	defer cancel()
	errs := s.offer(patience, direct, s.options.Known)
	if ctx.Err() == nil {
		s.outage.observe(errs)
	}
	for i, m := range messages {
		if !results[i].Spooled {
			spooled := errors.Is(errs[0], model.ErrUnavailable) && s.maySpool(m) && ctx.Err() == nil
			results[i], errs = Result{Err: errs[0], Spooled: spooled}, errs[1:]
		}
	}
}

// divert marks the messages that go straight to disk, and returns the others.
func (s *Sender) divert(messages []*model.Message, results []Result) []*model.Message {
	if s.spool == nil {
		return messages
	}
	away := s.outage.cause() != nil
	var behind map[string]bool
	direct := make([]*model.Message, 0, len(messages))
	for i, m := range messages {
		if s.spool.keys.has(m.OrderKey) {
			if behind == nil {
				behind = map[string]bool{}
			}
			behind[m.OrderKey] = true // also if the spool drains before the key's next message
		}
		if results[i].Spooled = s.maySpool(m) && (away || behind[m.OrderKey]); !results[i].Spooled {
			direct = append(direct, m)
		}
	}
	return direct
}

// leaveTimeToSpool gives up on the broker before the caller's deadline, so that the message is still kept.
func (s *Sender) leaveTimeToSpool(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, limited := ctx.Deadline()
	if !limited || s.spool == nil {
		return ctx, func() {}
	}
	return context.WithDeadline(ctx, deadline.Add(-min(time.Until(deadline)/4, time.Second)))
}

// keep appends the messages whose results say Spooled, and makes the results true.
func (s *Sender) keep(ctx context.Context, messages []*model.Message, results []Result) {
	var kept []*model.Message
	for i, result := range results {
		if result.Spooled {
			kept = append(kept, messages[i])
		}
	}
	if len(kept) == 0 {
		return
	}
	err := s.spool.Append(ctx, kept...)
	if cause := s.outage.cause(); cause == nil {
		waits.Wake(s.wake)
	} else if err != nil {
		err = fmt.Errorf("%w; the broker is away: %s", err, cause.Error())
	}
	for i, result := range results {
		switch {
		case !result.Spooled:
		case err != nil && errors.Is(result.Err, publish.ErrRefused):
			results[i] = Result{Err: fmt.Errorf("%w; %w", err, result.Err)} // other names still get through
		default:
			results[i] = Result{Spooled: err == nil, Err: err}
		}
	}
}

func (s *Sender) count(m *model.Message, result Result) {
	switch {
	case result.Err != nil:
		s.failed.Add(1)
		s.log.add(m, statusFailed, result.Err)
	case result.Spooled:
		s.spooled.Add(1)
		s.log.add(m, statusSpooled, nil)
	default:
		s.queued.Add(1)
		s.log.add(m, statusQueued, nil)
	}
}

// NoteRefusal counts and logs a message that the caller itself has refused, such as one that is too large.
func (s *Sender) NoteRefusal(m *model.Message, err error) {
	s.count(m, Result{Err: err})
	s.log.flush(context.Background())
}

// Ready returns nil if a send would be accepted, if only by the spool.
func (s *Sender) Ready(ctx context.Context) error {
	if err := s.enter(ctx); err != nil {
		return err
	}
	defer s.users.Done()
	if s.spool != nil && s.spool.hasRoom() {
		return nil
	}
	return s.transport.Ping(ctx)
}

// Flush returns nil once the spool is empty. If ctx ends first, the error says what holds it up.
func (s *Sender) Flush(ctx context.Context) error {
	waits.Wake(s.wake)
	for {
		s.mu.Lock()
		closed, passed := s.closed, s.passed
		s.mu.Unlock()
		if closed {
			return errClosed
		}
		if s.spool == nil || s.spool.isEmpty() {
			return nil
		}
		select {
		case <-passed:
		case <-s.stop:
		case <-ctx.Done():
			stats := s.Stats()
			return fmt.Errorf("%d messages are still in the spool (%s): %w", stats.Messages, stats.obstacle(), ctx.Err())
		}
	}
}

// Close lets the sends under way finish, until ctx ends, and closes the spool. What it holds
// stays for the next start. A second call does nothing.
func (s *Sender) Close(ctx context.Context) error {
	s.mu.Lock()
	again := s.closed
	s.closed = true
	s.mu.Unlock()
	if again {
		return nil
	}
	close(s.stop)
	if s.outage.cause() != nil {
		s.abort() // a probe is not worth waiting for
	}
	err := s.awaitUsers(ctx)
	s.abort()
	return errors.Join(err, s.awaitFiles(ctx))
}

// awaitFiles may leave its goroutine behind, which keeps the folder locked until the disk answers.
func (s *Sender) awaitFiles(ctx context.Context) error {
	closed := make(chan error, 1)
	go func() { closed <- s.closeFiles() }()
	select {
	case err := <-closed:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-closed:
		return err
	case <-time.After(closeGrace):
		return fmt.Errorf("closing without waiting for the disk: %w", ctx.Err())
	}
}

func (s *Sender) closeFiles() (err error) {
	s.resender.Wait()
	if s.spool != nil {
		err = s.spool.Close()
	}
	return errors.Join(err, s.log.close())
}

// awaitUsers may leave its goroutine behind, until closing the transport ends the last send.
func (s *Sender) awaitUsers(ctx context.Context) error {
	idle := make(chan struct{})
	go func() {
		s.users.Wait()
		close(idle)
	}()
	select {
	case <-idle:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("closing without waiting for sends: %w", ctx.Err())
	}
}
