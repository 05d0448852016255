package rabbit

import (
	"context"
	"errors"
	"regexp"
	"strconv"

	amqp "github.com/rabbitmq/amqp091-go"
)

// shape is how a queue was declared. Policies change what a queue does, but AMQP does not show them.
type shape struct {
	durable, autoDelete bool
	arguments           amqp.Table
}

// maxDifferences is more than a queue has arguments.
const maxDifferences = 32

// difference matches the refusal of a declare. The broker cuts it at 255 bytes, so after a long name it does not match.
var difference = regexp.MustCompile(`(?s)^PRECONDITION_FAILED - inequivalent arg '([^']+)' .* but current is (none|(?:the value )?'(.*?)'(?: of type '\w+')?)$`)

// learnShape finds out how an existing queue was declared. AMQP cannot ask that, but the refusal of a
// declare names one difference, so it declares until none is left. The broker logs each refusal.
func (b *Broker) learnShape(ctx context.Context, name string, guess shape) (shape, error) {
	for tries := 1; ; tries++ {
		err := b.call(ctx, func(channel *amqp.Channel) error {
			_, err := channel.QueueDeclare(name, guess.durable, guess.autoDelete, false, false, guess.arguments)
			return err
		})
		refusal, refused := errors.AsType[*amqp.Error](err)
		if !refused || tries == maxDifferences || !guess.correct(refusal.Reason) {
			return guess, err
		}
	}
}

// correct takes over the difference that a refusal names, and reports whether it names one.
func (s *shape) correct(refusal string) bool {
	match := difference.FindStringSubmatch(refusal)
	if match == nil {
		return false
	}
	switch key, absent, value := match[1], match[2] == "none", match[3]; {
	case key == "durable":
		s.durable = value == "true"
	case key == "auto_delete":
		s.autoDelete = value == "true"
	case key == argType && absent:
		s.arguments[key] = amqp.QueueTypeClassic // without it, the broker fills in the virtual host's default
	case absent:
		delete(s.arguments, key)
	default:
		s.arguments[key] = argumentValue(key, value)
	}
	return true
}

func argumentValue(key, text string) any {
	switch key {
	case "x-dead-letter-exchange", "x-dead-letter-routing-key":
		return text
	case argSingleActive:
		return text == "true"
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		return number
	}
	return text
}

func (s shape) number(key string) (int64, bool) {
	number, has := s.arguments[key].(int64)
	return number, has
}
