package api

import (
	"math"
	"strconv"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// takeAllowance holds a request that sends to its token's rate limit, before its body is read.
func (r *request) takeAllowance() error {
	allowance := r.caller.Allowance
	if allowance == nil {
		return nil
	}
	wait := allowance.Take(time.Now())
	if wait == 0 {
		return nil
	}
	r.api.Keyring.Refusals.RateLimited.Add(1)
	seconds := int(math.Ceil(wait.Seconds()))
	r.Header("Retry-After", strconv.Itoa(seconds))
	return model.Errorf(model.CodeRateLimited, "the token %q is over its limit of %s messages a second; nothing was taken, so send again in %d s",
		r.caller.Name, strconv.FormatFloat(allowance.PerSecond, 'f', -1, 64), seconds)
}

// oweAllowance charges a batch for its messages beyond the one that takeAllowance has.
func (r *request) oweAllowance(messages int) {
	if r.caller.Allowance != nil && messages > 1 {
		r.caller.Allowance.Owe(messages-1, time.Now())
	}
}
