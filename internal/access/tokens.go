package access

import (
	"cmp"
	"context"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// Create makes a role token. The result holds its secret, which is not kept.
func (k *Keyring) Create(ctx context.Context, grant model.Grant) (model.Token, error) {
	grant.Name = model.Trim(grant.Name)
	grant, err := ParseGrant(grant)
	if err := cmp.Or(checkName(grant.Name), err); err != nil {
		return model.Token{}, err
	}
	secret := newSecret()
	stored := store.HashedToken{Token: model.Token{Grant: grant}, Hash: hash(secret)}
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

// Revoke removes a token and returns its name. Other nodes learn of it at their next Refresh.
func (k *Keyring) Revoke(ctx context.Context, id int64) (string, error) {
	name, err := k.store.Remove(ctx, id)
	if err == nil {
		_ = k.Refresh(ctx) // if this fails, the next one does the same
	}
	return name, err
}
