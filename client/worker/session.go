package worker

import (
	"context"
	"sync/atomic"

	"github.com/jmsg-relay/jmsg/model"
)

// session is a time for which the nodes take the worker to be alive: a connection to the broker, or one claim over HTTP.
type session struct {
	*worker
	// queue is empty over HTTP.
	queue string
	// alive ends when the queue or the hold does.
	alive context.Context
	// current is the task in hand, from before its start is reported.
	current atomic.Pointer[Task]
}

// progressReport leaves the instructions to the reports that renew a hold.
func (s *session) progressReport() model.ProgressReport {
	if s.queue == "" {
		return model.ProgressReport{Received: new("")}
	}
	return model.ProgressReport{Queue: s.queue}
}
