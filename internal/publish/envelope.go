package publish

import (
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/model"
)

// Envelope is something to publish, and where to.
type Envelope struct {
	Exchange, Key string
	// Mandatory makes it an error, model.ErrUnknownMessage, if no queue takes it.
	Mandatory bool
	amqp.Publishing
}

func envelopeOf(m *model.Message) Envelope {
	return Envelope{Exchange: model.EntryExchange, Key: model.NameKey(m.Name), Mandatory: true, Publishing: Encode(m)}
}

const (
	maxShortString = 255
	// frameReserve is left for framing, and for the headers that the broker adds on the way.
	frameReserve = 1024
)

// check refuses what would cost the whole connection, the publisher's or a reader's.
func (e *Envelope) check(frameSize int) error {
	size := frameReserve
	for _, text := range [...]string{
		e.Exchange, e.Key, e.Type, e.MessageId, e.ContentType, e.ContentEncoding,
		e.CorrelationId, e.ReplyTo, e.Expiration, e.UserId, e.AppId,
	} {
		if len(text) > maxShortString {
			return model.Errorf(model.CodeInvalid, "%.60q has %d bytes, and AMQP's limit is %d", text, len(text), maxShortString)
		}
		size += len(text)
	}
	for name, value := range e.Headers {
		const framing = 10 // two lengths and a type, or a length, a type and a number
		if len(name) > maxShortString {
			return model.Errorf(model.CodeInvalid, "the header name %.60q is longer than %d bytes", name, maxShortString)
		}
		text, err := lengthOf(value)
		if err != nil {
			return model.Errorf(model.CodeInvalid, "the header %q %v", name, err)
		}
		size += len(name) + text + framing
	}
	if frameSize > 0 && size > frameSize {
		return model.Errorf(model.CodeInvalid, "the headers need %d bytes, and the broker's frame_max is %d", size, frameSize)
	}
	return nil
}

func lengthOf(value any) (int, error) {
	if _, isNumber := value.(int64); isNumber {
		return 0, nil
	}
	text, err := textOf(value)
	return len(text), err
}
