package worker_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/client/worker"
	"github.com/jmsg-relay/jmsg/model"
)

// The tests that need a node and a broker are in internal/tasks.

func TestRunRefusesABadConfiguration(t *testing.T) {
	type handlers = map[string]worker.Handler
	nothing, urls := func(context.Context, *worker.Task) error { return nil }, []string{"amqp://127.0.0.1:1/"}
	for cause, config := range map[string]worker.Config{
		"no Handlers":      {URLs: urls},
		"no broker URL":    {Handlers: handlers{"a": nothing}},
		"mission is empty": {URLs: urls, Handlers: handlers{" ": nothing}},
		`"a" must have`:    {URLs: urls, Handlers: handlers{"a": nothing, " a": nothing}},
		"must all be":      {URLs: []string{"http://127.0.0.1:1, amqp://127.0.0.1:1"}, Handlers: handlers{"a": nothing}},
		"no query":         {URLs: []string{"http://127.0.0.1:1/?a"}, Handlers: handlers{"a": nothing}},
		`"b" must have`:    {URLs: urls, Handlers: handlers{"b": nil}},
	} {
		err := worker.Run(t.Context(), config)
		assert.ErrorIs(t, err, model.ErrInvalid)
		assert.ErrorContains(t, err, cause)
	}
}
