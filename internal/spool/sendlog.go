package spool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// The statuses in the send log.
const (
	statusQueued  = "queued"
	statusSpooled = "spooled"
	statusResent  = "resent"
	statusFailed  = "failed"
)

// A write that takes logStall counts as hung. Then no send waits for it, and lines past maxStalledLines are dropped.
const (
	logStall        = time.Second
	maxStalledLines = 10_000
)

var errLogStalled = errors.New("its disk does not answer")

// sendLog writes one JSON line for each send, to a file for each day in UTC. It is not synced,
// and its failures fail no send. A nil sendLog writes nothing.
type sendLog struct {
	dir     string
	logger  *slog.Logger
	failing atomic.Bool

	// The writer runs while there are lines, and alone uses day and file.
	writer sync.WaitGroup
	day    string
	file   *os.File

	mu sync.Mutex
	// next gathers lines while current is written. Either can be nil.
	current, next *lineBatch
	// since is when the writer last made progress.
	since  time.Time
	closed bool
}

type lineBatch struct {
	lines   []sendLine
	written chan struct{}
}

type sendLine struct {
	At             time.Time  `json:"at"`
	ID             model.ID   `json:"id,omitzero"`
	Name           string     `json:"name"`
	Size           int        `json:"size"`
	IdempotencyKey string     `json:"idempotencyKey,omitempty"`
	OrderKey       string     `json:"orderKey,omitempty"`
	Status         string     `json:"status"`
	Code           model.Code `json:"code,omitempty"`
	Error          string     `json:"error,omitempty"`
}

func openSendLog(dir string, logger *slog.Logger) (*sendLog, error) {
	dir, err := filepath.Abs(dir)
	l := &sendLog{dir: dir, logger: logger}
	if err == nil {
		err = l.turnTo(time.Now().UTC())
	}
	if err != nil {
		return nil, fmt.Errorf("opening the send log: %w", err)
	}
	return l, nil
}

// add queues a line, and never waits for the disk.
func (l *sendLog) add(m *model.Message, status string, failure error) {
	if l == nil {
		return
	}
	line := sendLine{
		At: time.Now().UTC(), ID: m.ID, Name: model.Clip(m.Name, model.MaxNameBytes), Size: len(m.Body), Status: status,
		IdempotencyKey: model.Clip(m.IdempotencyKey, model.MaxKeyBytes), OrderKey: model.Clip(m.OrderKey, model.MaxKeyBytes),
	}
	if failure != nil {
		line.Code, line.Error = model.CodeOf(failure), failure.Error()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
	case l.next == nil:
		l.next = &lineBatch{lines: []sendLine{line}, written: make(chan struct{})}
		if l.current == nil {
			l.since = time.Now()
			l.writer.Go(l.writeBatches)
		}
	case len(l.next.lines) >= maxStalledLines && time.Since(l.since) >= logStall:
		l.report(errLogStalled)
	default:
		l.next.lines = append(l.next.lines, line)
	}
}

// flush waits until the lines added so far are written, ctx ends, or the disk counts as hung.
func (l *sendLog) flush(ctx context.Context) {
	if l == nil {
		return
	}
	l.mu.Lock()
	last, since := cmp.Or(l.next, l.current), l.since
	l.mu.Unlock()
	if last == nil {
		return
	}
	select {
	case <-last.written:
	case <-ctx.Done():
	case <-time.After(logStall - time.Since(since)):
	}
}

func (l *sendLog) writeBatches() {
	for batch := l.advance(); batch != nil; batch = l.advance() {
		l.report(l.write(batch.lines))
		close(batch.written)
	}
}

func (l *sendLog) advance() *lineBatch {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current, l.next, l.since = l.next, nil, time.Now()
	return l.current
}

// write makes one call for the lines of each day.
func (l *sendLog) write(lines []sendLine) error {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	for i, line := range lines {
		if err := encoder.Encode(line); err != nil {
			return err
		}
		if i+1 < len(lines) && lines[i+1].At.YearDay() == line.At.YearDay() {
			continue
		}
		if err := l.turnTo(line.At); err != nil {
			return err
		}
		if _, err := data.WriteTo(l.file); err != nil {
			return err
		}
	}
	return nil
}

// report logs the first of a row of failures.
func (l *sendLog) report(err error) {
	if wasFailing := l.failing.Swap(err != nil); err != nil && !wasFailing {
		l.logger.Error("jmsg: the send log is missing lines", "error", err)
	}
}

func (l *sendLog) turnTo(now time.Time) error {
	day := now.Format(time.DateOnly)
	if day == l.day {
		return nil
	}
	if err := os.MkdirAll(l.dir, 0o750); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(l.dir, "send-"+day+".jsonl"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return err
	}
	if l.file != nil {
		_ = l.file.Close() // nothing is buffered
	}
	l.day, l.file = day, file
	return nil
}

func (l *sendLog) close() error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.writer.Wait()
	return l.file.Close()
}
