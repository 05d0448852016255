package access

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// Person is someone whom the provider of single sign-on has vouched for.
type Person struct {
	// Subject never changes, and Name is for people to read.
	Subject, Name string
	Groups        []string
}

// ErrNoRole is for a person in none of the groups that have one.
var ErrNoRole = model.Errorf(model.CodeForbidden, "none of your groups has a role in jmsg")

// rolesOfPeople is in the order in which a person's grants are listed.
var rolesOfPeople = []model.Role{model.RoleAdmin, model.RoleEditor, model.RoleReader, model.RoleViewer, model.RoleSender}

// AdmitPeople lets in those whom a provider puts in a group. Each grant is named for its group. Call it before any use of the keyring.
func (k *Keyring) AdmitPeople(provider string, groups []model.Grant) error {
	k.provider = hash(provider)
	for _, given := range groups {
		grant, err := ParseGrant(given)
		if !slices.Contains(rolesOfPeople, grant.Role) {
			err = model.Invalidf("role", "must be admin, editor, reader, viewer or sender")
		}
		if err != nil {
			return fmt.Errorf("oidc-roles, for the group %q: %w", given.Name, err)
		}
		k.groups = append(k.groups, grant)
	}
	slices.SortStableFunc(k.groups, func(a, b model.Grant) int {
		return cmp.Compare(slices.Index(rolesOfPeople, a.Role), slices.Index(rolesOfPeople, b.Role))
	})
	return nil
}

// personCalled goes by today's oidc-roles, so that a right taken from a group is taken from its open logins too.
func (k *Keyring) personCalled(name string, groups []string) Caller {
	caller := Caller{Name: name}
	for _, grant := range k.groups {
		repeats := slices.ContainsFunc(caller.Grants, func(g model.Grant) bool { return g.Role == grant.Role && g.Team == grant.Team })
		if slices.Contains(groups, grant.Name) && !repeats {
			caller.Grants = append(caller.Grants, grant)
		}
	}
	return caller
}

// LogInPerson returns a cookie that stands for the person on every node.
func (k *Keyring) LogInPerson(ctx context.Context, person Person) (Caller, string, error) {
	groups := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(person.Groups))), func(group string) bool {
		return !slices.ContainsFunc(k.groups, func(grant model.Grant) bool { return grant.Name == group })
	})
	if len(groups) == 0 {
		return Caller{}, "", ErrNoRole
	}
	cookie, subject := newSecret(), hash(person.Subject)
	err := k.store.AddLogin(ctx, store.Login{
		Hash: hash(cookie), TokenID: -1 - int64(binary.BigEndian.Uint64(subject[:])>>1), Proof: proof(cookie, k.provider),
		ExpiresAt: k.store.Now().Add(LoginLifetime), Person: person.Name, Groups: groups,
	})
	return k.personCalled(person.Name, groups), cookie, err
}
