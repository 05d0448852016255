package sso

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/access"
)

func TestAPersonIsReadAsProvidersDescribeThem(t *testing.T) {
	for text, want := range map[string]access.Person{
		`{"email": "a@example.com", "groups": ["x", "y"]}`:                                         {Name: "a@example.com", Groups: []string{"x", "y"}},
		`{"email": "a@example.com", "email_verified": "false", "name": "A\nB", "groups": "x"}`:     {Name: "A B (sso)", Groups: []string{"x"}},
		`{"email": "a@example.com", "email_verified": false, "preferred_username": "admin-token"}`: {Name: "admin-token (sso)"},
		`{"email": 5, "groups": {"x": true}}`:                                                      {Name: "7 (sso)"},
	} {
		var said claims
		require.NoError(t, json.Unmarshal([]byte(text), &said))
		want.Subject = "7"
		assert.Equal(t, want, said.person("7", "groups"), text)
	}
}
