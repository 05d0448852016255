package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

// unforeseeable is a rule that a dry run has to apply to each message.
type unforeseeable struct{ deliveryRule }

func (unforeseeable) forecast(context.Context, *Revisions) (tally, error) {
	return tally{}, errNoForecast
}

func TestTheDatabasesForecastAgreesWithTheRule(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		random, start := rand.New(rand.NewPCG(5, 6)), s.Now().Truncate(time.Second)
		records := randomHistory(t, s, random, start)
		rememberOrderGroup(t, s, 3)
		moved := newRecord(s, "Order", s.Now(), model.StateDelivered, model.StateDelivered)
		moved.Deliveries[0].URL, moved.Deliveries[1].URL = mailURL, "http://old/"
		write(t, s, scheduledRecord(s), moved)
		assert.Positive(t, replayed(t, s, model.Selection{Name: "Order", State: model.StateDelivered, Until: records[40].Message.SentAt}, ""))
		runSQL(t, s, "UPDATE jmsg_deliveries SET state = 'delivered', reason = '' WHERE replays = 1")
		assert.Positive(t, erased(t, s, model.EraseRequest{Name: "Order", Since: start.Add(10 * time.Microsecond), Until: start.Add(12 * time.Microsecond)}).Erased)
		s.Revisions.bounds.window, s.Revisions.bounds.step = 200, 200

		foreseen := 0
		for range 150 {
			asked := model.Selection{
				Name:     oneOf(random, "", "order", "order", "refund", "typo"),
				Consumer: oneOf[model.ConsumerChoice](random, "", "", "0", "1", "2", "3", billingURL, mailURL),
				State:    oneOf(random, model.StateAny, model.StateWaiting, model.StateDelivered, model.StateDelivered, model.StateDead, model.StateCancelled),
				Reason:   oneOf(random, "", "", "", "", "", model.ReasonBadStatus, model.ReasonScheduled),
				Since:    oneOf(random, time.Time{}, start.Add(3*time.Microsecond)),
			}
			to := oneOf[model.ConsumerChoice](random, "", "", "", "2", "3")
			p, err := newReplay(model.ReplayRequest{Selection: asked, ToConsumer: to, SkipDelivered: to != "" && oneOf(random, true, false)}, shop())
			if asked.Name == "" && asked.Consumer == "" {
				continue
			}
			require.NoError(t, err)
			rules := []deliveryRule{p}
			if p.state == model.StateWaiting || p.state == model.StateDead {
				rules = append(rules, cancellation{p.selection, oneOf(random, true, false)})
			}
			for _, r := range rules {
				got, err := r.forecast(t.Context(), s.Revisions)
				if errors.Is(err, errNoForecast) {
					continue
				}
				require.NoError(t, err)
				want, err := s.Revisions.revise(t.Context(), p.selection, true, unforeseeable{r})
				require.NoError(t, err)
				require.Equal(t, want, got, "%T of %+v to %q", r, asked, to)
				foreseen += min(got.changed, 1)
			}
		}
		assert.Greater(t, foreseen, 40)
	})
}
