package server

import (
	"log/slog"
	"sync"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// newCauseAfter is how soon another cause of the same trouble is logged. Many errors hold a port that differs each time.
const newCauseAfter = 5 * time.Minute

// watch follows something that is tried again and again, and logs only when it starts and stops failing.
type watch struct {
	log  *slog.Logger
	what string

	mu       sync.Mutex
	noted    bool
	failure  error
	since    time.Time
	logged   string
	loggedAt time.Time
}

func newWatch(log *slog.Logger, what string) *watch {
	return &watch{log: log, what: what, since: time.Now()}
}

func (w *watch) note(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	changed := (err == nil) != (w.failure == nil)
	switch {
	case err == nil && changed:
		w.log.Info(w.what+" works again", "after", time.Since(w.since).Round(time.Second).String())
	case err != nil && (changed || err.Error() != w.logged && time.Since(w.loggedAt) >= newCauseAfter):
		w.log.Warn(w.what+" fails; the node keeps trying", "error", err)
		w.logged, w.loggedAt = err.Error(), time.Now()
	}
	if changed {
		w.since = time.Now()
	}
	w.noted, w.failure = true, err
}

// err returns the failure of the last try, if there was a try.
func (w *watch) err() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure
}

// succeeded reports whether there was a try, and the last one worked.
func (w *watch) succeeded() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.noted && w.failure == nil
}

func (w *watch) status(kind string) model.BackEndStatus {
	w.mu.Lock()
	defer w.mu.Unlock()
	status := model.BackEndStatus{Kind: kind, Up: w.noted && w.failure == nil, Since: w.since.UTC().Truncate(time.Second)}
	if w.failure != nil {
		status.Error = w.failure.Error()
	} else if !w.noted {
		status.Error = "the node is starting"
	}
	return status
}
