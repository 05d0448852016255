package access

import (
	"cmp"
	"context"
	"time"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// Create makes a role token. The result holds its secret, which is not kept.
func (k *Keyring) Create(ctx context.Context, asked model.TokenRequest) (model.Token, error) {
	asked.Name, asked.ExpiresAt = model.Trim(asked.Name), asked.ExpiresAt.UTC().Truncate(time.Second)
	grant, err := ParseGrant(asked.Grant)
	if err := cmp.Or(checkName(grant.Name), err, checkTerms(asked, grant, k.store.Now())); err != nil {
		return model.Token{}, err
	}
	secret := newSecret()
	stored := store.HashedToken{Token: model.Token{Grant: grant, ExpiresAt: asked.ExpiresAt}, Hash: hash(secret)}
	if asked.RateLimit != nil {
		stored.RateLimit = *asked.RateLimit
	}
	if err := k.store.Add(ctx, &stored); err != nil {
		return model.Token{}, err
	}
	stored.Token.Token = secret
	return stored.Token, nil
}

func checkName(name string) error {
	switch {
	case isBadName(name):
		return model.Invalidf("name", "must have from 1 to %d bytes, and no control characters", model.MaxNameBytes)
	case model.NameKey(name) == AdminGrant.Name:
		return model.Invalidf("name", "cannot be %s, which is how the audit log names that setting", AdminGrant.Name)
	}
	return nil
}

// The bounds of a token's terms.
const (
	lowestRate, highestRate = 0.001, 1_000_000
	longestLifeYears        = 100
)

func checkTerms(asked model.TokenRequest, grant model.Grant, now time.Time) error {
	switch at, limit := asked.ExpiresAt, asked.RateLimit; {
	case !at.IsZero() && (!at.After(now) || at.After(now.AddDate(longestLifeYears, 0, 0))):
		return model.Invalidf("expiresAt", "must lie in the next %d years; leave it out for a token that never expires", longestLifeYears)
	case limit != nil && !actsAs(grant, model.RoleSender):
		return model.Invalidf("rateLimit", "limits only sends; leave it out for the role %s", grant.Role)
	case limit != nil && (*limit < lowestRate || *limit > highestRate):
		return model.Invalidf("rateLimit", "must be from %v to %d messages a second; leave it out for no limit", lowestRate, highestRate)
	}
	return nil
}

// Revoke removes a token and returns its name. Other nodes learn of it at their next Refresh.
func (k *Keyring) Revoke(ctx context.Context, id int64) (string, error) {
	name, err := k.store.Remove(ctx, id)
	if err == nil {
		_ = k.Refresh(ctx) // if this fails, the next one does the same
	}
	return name, err
}
