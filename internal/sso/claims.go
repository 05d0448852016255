package sso

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"unicode"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/model"
)

// claims are what a provider says of a person. Their types differ from one provider to the next.
type claims map[string]json.RawMessage

// addUserInfo adds the claims that the ID token lacks.
func (c claims) addUserInfo(ctx context.Context, provider *oidc.Provider, token *oauth2.Token, subject string) error {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return errors.New(strings.ReplaceAll(err.Error(), token.AccessToken, model.Masked))
	}
	if info.Subject != subject {
		return errors.New("it is that of another subject")
	}
	var more claims
	if err := info.Claims(&more); err != nil {
		return err
	}
	for name, value := range more {
		if c[name] == nil {
			c[name] = value
		}
	}
	return nil
}

func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c[name], &text) // what is no string counts as missing
	return model.Trim(text)
}

// name passes over an address that the provider has not verified, since that may be anybody's.
func (c claims) name() string {
	email := c.text("email")
	if strings.Trim(string(c["email_verified"]), `"`) == "false" {
		email = ""
	}
	return cmp.Or(email, c.text("preferred_username"), c.text("name"))
}

func (c claims) person(subject, groupsClaim string) access.Person {
	const mark = " (sso)"
	person := access.Person{Subject: subject}
	name := strings.Join(strings.FieldsFunc(cmp.Or(c.name(), subject), unicode.IsControl), " ")
	// People may choose their own names, and must not pass for a token in the audit log.
	if person.Name = model.Clip(name, model.MaxNameBytes-len(mark)); !strings.Contains(person.Name, "@") {
		person.Name += mark
	}
	if json.Unmarshal(c[groupsClaim], &person.Groups) != nil && c.text(groupsClaim) != "" {
		person.Groups = []string{c.text(groupsClaim)}
	}
	return person
}
