package caller

import "github.com/jmsg-relay/jmsg/model"

// Preview returns the type and the body of the first request that would carry a message, and no other, to a consumer.
func Preview(consumer *model.Consumer, m *model.Message) (contentType string, body []byte) {
	call := Call{Consumer: consumer, Message: m, Attempt: 1}
	if consumer.BatchSize > 0 {
		call = Call{Consumer: consumer, Batch: []Part{{Message: m, Attempt: 1}}}
	}
	header, body := call.content()
	for _, own := range consumer.Headers {
		if model.NameKey(own.Name) == "content-type" {
			return "", body // a value of Headers is never read back
		}
	}
	return header.Get("Content-Type"), body
}
