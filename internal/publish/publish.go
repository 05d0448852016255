package publish

import (
	"context"
	"errors"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// Publish sends a prepared message to the entry exchange, and waits for the confirm. Its error
// matches model.ErrUnknownMessage, ErrTooLarge or ErrInvalid if the message did not arrive,
// and model.ErrUnavailable if it may have. It keeps nothing of m.
func (p *Pool) Publish(ctx context.Context, m *model.Message) error {
	return p.publishAll(ctx, []Envelope{envelopeOf(m)})[0]
}

// PublishTo is Publish for any exchange, key and content. A missing exchange ends the
// connection, and so fails the other calls on it.
func (p *Pool) PublishTo(ctx context.Context, e Envelope) error {
	if e.Mandatory && e.MessageId == "" {
		e.MessageId = model.NewID().String() // to tell its return from others
	}
	return p.publishAll(ctx, []Envelope{e})[0]
}

// PublishBatch is Publish for many messages, with a result for each. They travel together, except
// that one with an order key waits for the confirm of the one before it with that key: the
// broker may refuse a message and take the next. The timeouts apply to each such round.
func (p *Pool) PublishBatch(ctx context.Context, messages []*model.Message) []error {
	return InRounds(messages, func(round []*model.Message) []error {
		envelopes := make([]Envelope, len(round))
		for i, m := range round {
			envelopes[i] = envelopeOf(m)
		}
		return p.publishAll(ctx, envelopes)
	})
}

// InRounds sends one message of each order key at a time, and none that would overtake a failed one.
func InRounds(messages []*model.Message, send func(round []*model.Message) []error) []error {
	results := make([]error, len(messages))
	var (
		outage error
		failed failures
	)
	for _, round := range rounds(messages) {
		free, indexes := make([]*model.Message, 0, len(round)), make([]int, 0, len(round))
		for _, i := range round {
			if results[i] = outage; outage == nil {
				results[i] = failed.before(messages[i])
			}
			if results[i] == nil {
				free, indexes = append(free, messages[i]), append(indexes, i)
			}
		}
		if len(free) == 0 {
			continue
		}
		for j, err := range send(free) {
			results[indexes[j]] = err
			failed.note(messages[indexes[j]], err)
			if IsOutage(err) {
				outage = err
			}
		}
	}
	return results
}

// IsOutage reports whether an error concerns the way to the broker, and not one message.
func IsOutage(err error) bool {
	return errors.Is(err, model.ErrUnavailable) && !errors.Is(err, ErrRefused)
}

// rounds puts the nth message of each order key, by its index, in the nth round.
func rounds(messages []*model.Message) [][]int {
	all := [][]int{nil}
	earlier := map[string]int{}
	for i, m := range messages {
		round := 0
		if m.OrderKey != "" {
			round = earlier[m.OrderKey]
			earlier[m.OrderKey]++
		}
		if round == len(all) {
			all = append(all, nil)
		}
		all[round] = append(all[round], i)
	}
	return all
}

// failures are the errors that later messages of an order key share, so that they do not
// overtake. An unknown name holds up only its own messages.
type failures map[failureScope]error

type failureScope struct{ orderKey, nameKey string }

func (f *failures) note(m *model.Message, err error) {
	if err == nil || m.OrderKey == "" {
		return
	}
	if *f == nil {
		*f = failures{}
	}
	switch {
	case errors.Is(err, model.ErrUnavailable):
		(*f)[failureScope{m.OrderKey, ""}] = err
	case errors.Is(err, model.ErrUnknownMessage):
		(*f)[failureScope{m.OrderKey, model.NameKey(m.Name)}] = err
	}
}

func (f *failures) before(m *model.Message) error {
	if len(*f) == 0 {
		return nil
	}
	if err := (*f)[failureScope{m.OrderKey, ""}]; err != nil {
		return err
	}
	return (*f)[failureScope{m.OrderKey, model.NameKey(m.Name)}]
}

// publishAll writes the envelopes to one channel, and then collects the confirms.
func (p *Pool) publishAll(ctx context.Context, envelopes []Envelope) []error {
	results := make([]error, len(envelopes))
	if len(envelopes) == 0 {
		return results
	}
	timeout := time.NewTimer(p.options.SendTimeout)
	defer timeout.Stop()
	l, sizeLimit, outage := p.borrow(ctx, timeout.C)
	if outage == nil {
		defer p.giveBack(l)
	}
	flights := make([]*flight, len(envelopes))
	for i := range envelopes {
		switch size := len(envelopes[i].Body); {
		case outage != nil:
			results[i] = outage
		case sizeLimit > 0 && size > sizeLimit:
			results[i] = tooLarge(size, sizeLimit)
		default:
			if flights[i], results[i] = l.write(ctx, timeout.C, &envelopes[i]); IsOutage(results[i]) {
				outage = results[i]
			}
		}
	}
	timeout.Reset(p.options.ReceiveTimeout)
	l.await(ctx, timeout.C, flights, results)
	return results
}

// await fills in the results of the flights that are not nil.
func (l *link) await(ctx context.Context, timeout <-chan time.Time, flights []*flight, results []error) {
	var gaveUp error
	for i, f := range flights {
		if f == nil {
			continue
		}
		if gaveUp == nil {
			select {
			case results[i] = <-f.outcome:
				continue
			case <-timeout:
				gaveUp = Unavailable("%s: %w", l.conn.Broker, errStalled)
			case <-ctx.Done():
				gaveUp = Unavailable("waiting for the confirm of %s: %w", l.conn.Broker, ctx.Err())
			}
		}
		select {
		case results[i] = <-f.outcome:
		default:
			results[i] = gaveUp
		}
	}
}
