package receiver

import (
	"crypto/hmac"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// verifier checks Standard Webhooks signatures. Without secrets it accepts everything.
type verifier struct {
	secrets   [][]byte
	tolerance time.Duration
}

func (v verifier) verify(header http.Header, body []byte, now time.Time) error {
	if len(v.secrets) == 0 {
		return nil
	}
	id, timestamp := header.Get(model.HeaderWebhookID), header.Get(model.HeaderWebhookTimestamp)
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	switch {
	case id == "" || err != nil:
		return errors.New("the request is not signed; set the consumer's Secret column")
	case now.Sub(time.Unix(seconds, 0)).Abs() > v.tolerance:
		return errors.New("the signature's time is too far from now; check the clocks")
	case isBatch(header) != strings.HasPrefix(id, model.BatchIDPrefix):
		return errors.New("the signed ID is not of this kind of request")
	case !isBatch(header) && id != header.Get(model.HeaderID):
		return errors.New("the signed ID is not the message's")
	}
	for _, secret := range v.secrets {
		expected := []byte(model.Sign(secret, id, timestamp, body))
		for given := range strings.FieldsSeq(header.Get(model.HeaderWebhookSignature)) {
			if hmac.Equal([]byte(given), expected) {
				return nil
			}
		}
	}
	return errors.New("the signature matches no secret")
}
