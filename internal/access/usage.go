package access

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// usePrecision is how far a token's last use may be behind, so that a busy token costs one write a minute.
const usePrecision = time.Minute

// usage is what this node knows of a role token's use. It outlasts each reading of the tokens.
type usage struct {
	// usedAt is in seconds since 1970.
	usedAt atomic.Int64

	mu sync.Mutex
	// paidUntil is when the messages so far would all have been sent, at the token's rate.
	paidUntil time.Time
}

// roleToken is a token as the keyring holds it.
type roleToken struct {
	model.Token
	*usage
}

// use notes a request, or refuses it if the token has expired.
func (k *Keyring) use(token roleToken) (Caller, error) {
	now := k.store.Now()
	if token.HasExpired(now) {
		k.Refusals.Expired.Add(1)
		return Caller{}, model.Errorf(model.CodeUnauthorized, "the token %q expired at %s", token.Name, token.ExpiresAt.Format(time.RFC3339))
	}
	if token.usedAt.Load() != now.Unix() {
		token.usedAt.Store(now.Unix())
	}
	caller := CallerOf(token.Token)
	if token.RateLimit > 0 {
		caller.Allowance = &Allowance{PerSecond: token.RateLimit, usage: token.usage}
	}
	return caller, nil
}

// SaveUses writes when tokens were last used on this node, where the database is behind by more than usePrecision.
func (k *Keyring) SaveUses(ctx context.Context) error {
	all := k.keys.Load()
	if all == nil {
		return nil
	}
	uses := map[int64]time.Time{}
	for id, token := range all.byID {
		if at := token.usedAt.Load(); at != 0 && time.Unix(at, 0).Sub(token.LastUsedAt) >= usePrecision {
			uses[id] = time.Unix(at, 0)
		}
	}
	if len(uses) == 0 {
		return nil
	}
	return k.store.NoteUses(ctx, uses)
}

// List returns the role tokens, newest first, with the uses that this node has yet to save.
func (k *Keyring) List(ctx context.Context) ([]model.Token, error) {
	stored, err := k.store.List(ctx)
	if err != nil {
		return nil, err
	}
	all, tokens := k.keys.Load(), make([]model.Token, len(stored))
	for i := range stored {
		tokens[i] = stored[i].Token
		if at := all.usageOf(stored[i].Hash).usedAt.Load(); at > max(0, tokens[i].LastUsedAt.Unix()) {
			tokens[i].LastUsedAt = time.Unix(at, 0).UTC()
		}
	}
	return tokens, nil
}

// Allowance is a token's rate limit on this node. A second's worth may be sent at once.
type Allowance struct {
	PerSecond float64
	usage     *usage
}

// Take spends one message, or else returns how long it is until it could.
func (a *Allowance) Take(now time.Time) (wait time.Duration) {
	a.usage.mu.Lock()
	defer a.usage.mu.Unlock()
	if wait = max(0, a.usage.paidUntil.Sub(now)) - max(0, time.Second-a.cost(1)); wait > 0 {
		return wait
	}
	a.spendLocked(1, now)
	return 0
}

// Owe spends the rest of a batch whose first message was taken. A batch is never split, so later sends wait for it.
func (a *Allowance) Owe(messages int, now time.Time) {
	a.usage.mu.Lock()
	defer a.usage.mu.Unlock()
	a.spendLocked(messages, now)
}

func (a *Allowance) spendLocked(messages int, now time.Time) {
	if a.usage.paidUntil.Before(now) {
		a.usage.paidUntil = now
	}
	a.usage.paidUntil = a.usage.paidUntil.Add(a.cost(messages))
}

func (a *Allowance) cost(messages int) time.Duration {
	return time.Duration(float64(messages) / a.PerSecond * float64(time.Second))
}

// Refusals count the requests that this node has turned away.
type Refusals struct{ Wrong, Expired, RateLimited atomic.Int64 }

// NextExpiry is when the first of the tokens that are in force expires, or the zero time.
func (k *Keyring) NextExpiry() (next time.Time) {
	now := k.store.Now()
	for _, token := range k.Tokens() {
		if token.ExpiresAt.After(now) && (next.IsZero() || token.ExpiresAt.Before(next)) {
			next = token.ExpiresAt
		}
	}
	return next
}
