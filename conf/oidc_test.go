package conf

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func TestGroupsAreGivenRolesAsPeopleTypeThem(t *testing.T) {
	settings, err := load(t, "oidc-roles:\r\n  - Customer Support = Reader:Shop\r\n  - cn=ops%2Cou=a:b=admin\r\n", nil)
	require.NoError(t, err)
	assert.Equal(t, []model.Grant{{Name: "Customer Support", Role: "reader", Team: "shop"}, {Name: "cn=ops,ou=a:b", Role: "admin"}}, settings.OIDCRoles)
	assert.ErrorContains(t, settings.Check(), "needs all of")
	settings.OIDCIssuer, settings.OIDCClientID = "https://login.example.com", "jmsg"
	assert.ErrorContains(t, settings.Check(), "needs admin-token")

	for flag, want := range map[string]string{
		"--oidc-roles=admin": "GROUP=ROLE", "--oidc-roles==admin": "GROUP=ROLE", "--oidc-roles=a=reader:": "no team",
		"--oidc-issuer=http://login.example.com": "https://", "--oidc-issuer=https://h/.well-known/openid-configuration": "issuer itself",
	} {
		_, err := load(t, "", nil, flag)
		assert.ErrorContains(t, err, want, flag)
	}
}
