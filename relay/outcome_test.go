package relay

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/model"
)

func TestWhatAnAnswerMakesOfADelivery(t *testing.T) {
	now := time.Now()
	consumer := &model.Consumer{
		NoRetryStatus: []int{422},
		Retry:         model.Retry{Count: 2, Delay: time.Second, Backoff: 2, MaxDelay: time.Hour},
	}
	failed := answer{Answer: caller.Answer{Status: 500, Failure: model.ReasonBadStatus}}
	for name, c := range map[string]struct {
		spent  int
		answer answer
		state  model.State
		reason model.Reason
		wait   time.Duration
	}{
		"success":        {2, answer{Answer: caller.Answer{Status: 204}}, model.StateDelivered, "", 0},
		"first failure":  {0, failed, model.StateWaiting, model.ReasonRetry, time.Second},
		"second failure": {1, failed, model.StateWaiting, model.ReasonRetry, 2 * time.Second},
		"last failure":   {2, failed, model.StateDead, model.ReasonBadStatus, 0},
		"listed status":  {0, answer{Answer: caller.Answer{Status: 422, Failure: model.ReasonBadStatus}}, model.StateDead, model.ReasonNoRetryStatus, 0},
		"retry after":    {0, answer{Answer: caller.Answer{Status: 429, Failure: model.ReasonBadStatus, RetryAfter: time.Minute}}, model.StateWaiting, model.ReasonRetry, time.Minute},
		"failed probe":   {2, answer{Answer: caller.Answer{Failure: model.ReasonTimeout}, probe: true}, model.StateWaiting, model.ReasonRetry, 0},
	} {
		d := model.Delivery{State: model.StateWaiting, Spent: c.spent}
		judge(&d, c.answer, consumer, "a", now, 0)
		assert.Equal(t, c.state, d.State, name)
		assert.Equal(t, c.reason, d.Reason, name)
		assert.Equal(t, c.wait, d.DueAt.Sub(now), name)
	}

	var d model.Delivery
	failed.Body = []byte("\xff" + strings.Repeat("é", 2000))
	judge(&d, failed, consumer, "a", now, 0)
	assert.Len(t, d.Attempts[0].Response, model.MaxKeptResponseBytes)
	assert.True(t, utf8.ValidString(d.Attempts[0].Response))
}
