package conf

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

// parseIssuer keeps the text as it is, since the provider's tokens must have exactly that.
func parseIssuer(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if _, err := parsePublicURL(text); err != nil {
		return "", err
	}
	if parsed, _ := model.ParseURL(text); parsed.Scheme != "https" && !model.IsLoopback(parsed.Host) {
		return "", errors.New("must start with https://, unless the provider is on this host")
	}
	if strings.Contains(text, "/.well-known/") {
		return "", errors.New("must be the issuer itself, without /.well-known/openid-configuration")
	}
	return text, nil
}

// groupRoles is a list that is not split at spaces, which the names of groups often have.
func groupRoles(field *[]model.Grant) *value {
	return &value{isList: true, parse: func(text string) error {
		*field = nil
		for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
			if item = model.Trim(item); item == "" {
				continue
			}
			at := strings.LastIndex(item, "=")
			group, err := url.PathUnescape(model.Trim(item[:max(at, 0)]))
			if err != nil || group == "" {
				return fmt.Errorf("holds %.60q; it must list GROUP=ROLE or GROUP=ROLE:TEAM, such as ops=admin,shop-devs=editor:shop. "+
					"In a group's name, write a comma as %%2C and %% as %%25", item)
			}
			role, team, hasTeam := strings.Cut(item[at+1:], ":")
			// A template's unset variable leaves this, and must not give the role for all teams.
			if hasTeam && model.Trim(team) == "" {
				return fmt.Errorf("holds %.60q, which has no team after its colon", item)
			}
			*field = append(*field, model.Grant{Name: group, Role: model.Role(model.NameKey(role)), Team: model.NameKey(team)})
		}
		return nil
	}}
}

func (s *Settings) checkOIDC() error {
	switch {
	case s.OIDCIssuer == "" && s.OIDCClientID == "" && s.OIDCClientSecret == "" && len(s.OIDCRoles) == 0:
		return nil
	case s.OIDCIssuer == "" || s.OIDCClientID == "" || len(s.OIDCRoles) == 0:
		return errors.New("single sign-on needs all of oidc-issuer, oidc-client-id and oidc-roles")
	case s.AdminToken == "":
		return errors.New("single sign-on needs admin-token too: without one, the node asks nobody who they are")
	}
	return nil
}
