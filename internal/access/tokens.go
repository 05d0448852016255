package access

import (
	"context"
	"slices"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

const maxPatterns = 100

// Create makes a role token. The result holds its secret, which is not kept.
func (k *Keyring) Create(ctx context.Context, grant model.Grant) (model.Token, error) {
	grant.Name, grant.Role = model.Trim(grant.Name), model.Role(model.NameKey(string(grant.Role)))
	if err := checkGrant(grant); err != nil {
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

func checkGrant(grant model.Grant) error {
	badName := func(name string) bool { return model.CheckName(name) != nil }
	switch {
	case badName(grant.Name):
		return model.Invalidf("name", "must have from 1 to %d bytes, and no control characters", model.MaxNameBytes)
	case model.NameKey(grant.Name) == AdminGrant.Name:
		return model.Invalidf("name", "cannot be %s, which is how the audit log names that setting", AdminGrant.Name)
	case !slices.Contains([]model.Role{model.RoleAdmin, model.RoleReader, model.RoleSender}, grant.Role):
		return model.Invalidf("role", "must be admin, reader or sender")
	case len(grant.Messages) > 0 && grant.Role != model.RoleSender:
		return model.Invalidf("messages", "limits only a sender; leave it out for the role %s", grant.Role)
	case grant.Role == model.RoleSender && grant.Messages != nil && len(grant.Messages) == 0:
		return model.Invalidf("messages", "is empty, which could mean all names or none; leave it out for all")
	case len(grant.Messages) > maxPatterns || slices.ContainsFunc(grant.Messages, badName):
		return model.Invalidf("messages", "must list up to %d names, in which * matches anything", maxPatterns)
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
