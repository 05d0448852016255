package spool

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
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

// sendLog writes one JSON line for each send, to a file for each day in UTC. It is not synced,
// and its failures fail no send. A nil sendLog writes nothing.
type sendLog struct {
	dir    string
	logger *slog.Logger

	mu      sync.Mutex
	day     string
	file    *os.File
	failing bool
	closed  bool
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

func (l *sendLog) write(m *model.Message, status string, failure error) {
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
	data, err := json.Marshal(line)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return
	}
	if err == nil {
		err = l.turnTo(line.At)
	}
	if err == nil {
		_, err = l.file.Write(append(data, '\n'))
	}
	if err != nil && !l.failing {
		l.logger.Error("jmsg: the send log is missing lines", "error", err)
	}
	l.failing = err != nil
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
	defer l.mu.Unlock()
	l.closed = true
	return l.file.Close()
}
