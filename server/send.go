package server

import (
	"context"
	"errors"
	"slices"

	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/internal/spool"
	"github.com/jmsg-relay/jmsg/internal/tracing"
	"github.com/jmsg-relay/jmsg/model"
)

// sending takes the API's messages to the broker or the spool.
type sending struct {
	sender    *spool.Sender
	transport spool.Transport
	// spoolless says that max-spool-bytes is 0.
	spoolless     bool
	booted        booted
	database      *database
	configuration *configuration
	declarer      *declarer
	lastGood      *lastGood
	metrics       *metrics.Metrics
	tracer        *tracing.Tracer
}

// Send implements api.Node.
func (s *sending) Send(ctx context.Context, messages []*model.Message) []model.SendResult {
	spans := s.tracer.StartSends(messages)
	results := s.send(ctx, messages)
	spans.End(results)
	for i, m := range messages {
		s.metrics.Sent(m.Name, results[i])
	}
	return results
}

func (s *sending) send(ctx context.Context, messages []*model.Message) []model.SendResult {
	var (
		results  = make([]model.SendResult, len(messages))
		known    = make([]*model.Message, 0, len(messages))
		config   = s.configFor(ctx, messages)
		doubtful []*model.Message
		// askedKeys are the order keys of doubtful messages. Their later messages go the same way, so as not to overtake.
		askedKeys = map[string]bool{}
	)
	for i, m := range messages {
		switch err := refusal(config, m); {
		case err != nil:
			s.sender.NoteRefusal(m, err)
			results[i] = model.SendResult{Code: err.Code, Detail: err.Detail}
		case s.knows(config, m.Name) && !askedKeys[m.OrderKey]:
			known = append(known, m)
		default:
			doubtful, askedKeys[m.OrderKey] = append(doubtful, m), m.OrderKey != ""
		}
	}
	sent, tried := s.sender.SendBatch(ctx, known), s.askBroker(ctx, doubtful)
	for i, m := range messages {
		if len(known) > 0 && known[0] == m {
			results[i], known, sent = resultOf(m, sent[0]), known[1:], sent[1:]
		} else if results[i].Code == "" {
			results[i], tried = resultOf(m, tried[0]), tried[1:]
		}
	}
	return results
}

// refusal says why a message is not sent. Without a configuration, the reader will check its body.
func refusal(config *model.Config, m *model.Message) *model.Error {
	var route *model.Route
	if config != nil {
		route = config.Route(m.Name)
	}
	switch {
	case route != nil && route.Event, route == nil && model.IsEvent(m.Name):
		return model.Errorf(model.CodeInvalid, "%q is one of jmsg's own events, which only jmsg sends", m.Name)
	case config == nil:
		return nil
	case route == nil:
		return model.Errorf(model.CodeUnknownMessage, "the message name %q is not in %s: add it with PUT /v1/config/messages/{name}", m.Name, model.TableMessages)
	}
	if breach := route.BodySchema.Check(m); breach != nil {
		return model.Errorf(model.CodeInvalid, "%v", breach)
	}
	return nil
}

// configFor returns a configuration that has the messages' names if the tables do, after
// waiting for their bindings. It is nil if the node has not read the tables yet.
func (s *sending) configFor(ctx context.Context, messages []*model.Message) *model.Config {
	lacks := func(config *model.Config) bool {
		return config == nil || slices.ContainsFunc(messages, func(m *model.Message) bool { return config.Route(m.Name) == nil })
	}
	config := s.configuration.current.Load()
	if lacks(config) {
		s.booted.await(ctx)
		config = s.configuration.fresh(ctx, freshRest)
	}
	if declared := s.declarer.declared.Load(); config != declared && config != nil {
		isNew := func(m *model.Message) bool {
			return config.Route(m.Name) != nil && (declared == nil || declared.Route(m.Name) == nil)
		}
		if slices.ContainsFunc(messages, isNew) && s.database.up() {
			s.declarer.declare(ctx)
		}
	}
	return config
}

func (s *sending) knows(config *model.Config, name string) bool {
	if config == nil {
		return s.lastGood.hasName(name)
	}
	return config.Route(name) != nil
}

// teamOf is api.Options.TeamOf.
func (s *sending) teamOf(ctx context.Context, name string, fresh bool) (string, error) {
	config := s.configuration.current.Load()
	if fresh {
		s.booted.await(ctx)
		config = s.configuration.fresh(ctx, freshRest)
	}
	if config == nil {
		return s.lastGood.teamOf(name)
	}
	if route := config.Route(name); route != nil {
		return route.Team, nil
	}
	return "", nil
}

// expectedRoutable is asked about a name that the broker has returned.
func (s *sending) expectedRoutable(name string) bool {
	config := s.configuration.current.Load()
	if config != nil && config.Route(name) != nil && !config.Route(name).Invalid {
		s.declarer.reconciler.Suspect()
	}
	return s.knows(config, name)
}

// askBroker sends names that a node without the tables cannot judge. A binding shows that one is good.
// Nothing shows that one is bad, so it is neither called unknown nor spooled.
func (s *sending) askBroker(ctx context.Context, messages []*model.Message) []spool.Result {
	if len(messages) == 0 {
		return nil
	}
	results := make([]spool.Result, len(messages))
	ask := func(round []*model.Message) []error {
		errs := s.transport.PublishBatch(ctx, round)
		for i, m := range round {
			if errors.Is(errs[i], model.ErrUnknownMessage) {
				errs[i] = model.Errorf(model.CodeUnavailable, "the broker does not know the name %q, and this node has not reached the database yet", m.Name)
			}
		}
		return errs
	}
	for i, err := range publish.InRounds(messages, ask) {
		results[i].Err = err
	}
	return results
}

func resultOf(m *model.Message, result spool.Result) model.SendResult {
	switch code := model.CodeOf(result.Err); {
	case result.Err == nil && result.Spooled:
		return model.SendResult{ID: m.ID, Status: model.SendSpooled}
	case result.Err == nil:
		return model.SendResult{ID: m.ID, Status: model.SendQueued}
	case code == model.CodeUnknownMessage || code == model.CodeTooLarge || code == model.CodeInvalid:
		return model.SendResult{Code: code, Detail: result.Err.Error()}
	}
	return model.SendResult{Code: model.CodeUnavailable, Detail: result.Err.Error(), Refused: errors.Is(result.Err, publish.ErrRefused)}
}

// Refused implements api.Node.
func (s *sending) Refused(m *model.Message, err error) {
	m.Name = model.Clip(m.Name, model.MaxNameBytes)
	s.metrics.Sent(m.Name, model.SendResult{Code: model.CodeOf(err)})
	s.sender.NoteRefusal(m, err)
}

// Ready implements api.Node.
func (s *sending) Ready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, freshTimeout)
	defer cancel()
	switch {
	case !s.booted.await(ctx):
		return errStarting
	case s.configuration.current.Load() == nil && !s.lastGood.restored():
		// Some sends may get through, but a balancer should prefer a node that knows the names.
		return errStarting
	case s.database.kind == "sqlite" && s.database.readOnly():
		return model.Errorf(model.CodeUnavailable, "the file that holds the queues is read-only")
	case s.spoolless && s.configuration.current.Load() != nil && s.declarer.declared.Load() == nil:
		return errStarting // the broker may be there, but the names are not bound yet
	}
	return s.sender.Ready(ctx)
}
