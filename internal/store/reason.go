package store

import (
	"slices"

	"github.com/jmsg-relay/jmsg/model"
)

// todaysReason says why a delivery waits now. Its row has the reason for which it entered the backlog,
// and a change of the configuration rewrites no rows.
func todaysReason(d *model.Delivery, config *model.Config) model.Reason {
	consumer := config.Consumer(d.Ref)
	if consumer == nil || d.State != model.StateWaiting {
		return d.Reason
	}
	hold := holdOf(consumer, config)
	switch d.Reason {
	case model.ReasonBreakerOpen, model.ReasonRetryAfter:
		if hold != "" {
			return hold
		}
	case model.ReasonPaused, model.ReasonQueueHeld, model.ReasonBadConfig, model.ReasonRateLimit, model.ReasonBusy:
		switch {
		case hold != "":
			return hold
		case d.Reason != model.ReasonBusy && isRateLimited(consumer, config):
			return model.ReasonRateLimit
		}
		return model.ReasonBusy
	}
	return d.Reason
}

// holdOf says what in the configuration stops all of a consumer's deliveries, if anything does.
func holdOf(consumer *model.Consumer, config *model.Config) model.Reason {
	switch {
	case consumer.Invalid || consumer.Route == nil:
		return model.ReasonBadConfig
	case consumer.Paused:
		return model.ReasonPaused
	case config.Queue(consumer.Route.Queue).Held():
		return model.ReasonQueueHeld
	}
	return ""
}

// isRateLimited also looks at the other rows with the consumer's URL, since they share a limit.
func isRateLimited(consumer *model.Consumer, config *model.Config) bool {
	return consumer.RateLimit > 0 || slices.ContainsFunc(config.Consumers, func(other *model.Consumer) bool {
		return other.RateLimit > 0 && other.ShownURL == consumer.ShownURL
	})
}
