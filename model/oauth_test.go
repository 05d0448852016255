package model_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

const oauthCell = `{"tokenUrl": "https://login/token", "clientId": "jmsg", "clientSecret": "SECRET"}`

func configWith(row model.ConsumerRow) *model.Config {
	row.ID, row.MessageName = 1, "a"
	return newConfig(model.Rows{Messages: []model.MessageRow{{ID: 1, MessageName: "a", ExchangeName: "main"}}, Consumers: []model.ConsumerRow{row}})
}

func TestOAuthIsReadAsPeopleTypeIt(t *testing.T) {
	want := &model.OAuth{TokenURL: "https://login/token", ClientID: "jmsg", ClientSecret: "SECRET", Scopes: "read write"}
	for cell, want := range map[string]*model.OAuth{
		strings.Replace(oauthCell, "}", `, "scopes": ["read", "write"], "audience": null}`, 1):                                                           want,
		"\uFEFF{\r\n\"TokenURL\": \" https://login/token\", \"client_id\": \"jmsg\", \"client-secret\": \"SECRET\\n\", \"scopes\": \"read  write\"}\r\n": want,
		" ": nil, "{}": nil, "null": nil,
	} {
		config := configWith(model.ConsumerRow{URL: "h2c://billing", OAuth: cell})
		require.Empty(t, config.Problems, cell)
		assert.Equal(t, want, config.Consumers[0].OAuth, cell)
	}
}

func TestABadOAuthIsNamedWithoutItsSecret(t *testing.T) {
	with := func(old, replacement string) model.ConsumerRow {
		return model.ConsumerRow{URL: "http://billing", OAuth: strings.Replace(oauthCell, old, replacement, 1)}
	}
	for want, row := range map[string]model.ConsumerRow{
		"must be a JSON object":         with(`"SECRET"`, "SECRET"),
		"unknown or repeated":           with(`"clientSecret"`, `"SECRET"`),
		"or repeated field":             with("}", `, "client_secret": "SECRET"}`),
		"clientId that is not a string": with(`"jmsg"`, `["SECRET"]`),
		"lacks clientId":                with("jmsg", " "),
		"lacks clientSecret":            with("SECRET", ""),
		"tokenUrl that must look like":  with("https://", ""),
		"tokenUrl with a user":          with("//", "//jmsg:SECRET@"),
		"value for clientSecret":        with("SECRET", `SECRET\u0000a`),
		"the limit is 8192":             with("SECRET", strings.Repeat("SECRET", 2000)),
		"the user in the URL":           {URL: "http://me:pw@billing", OAuth: oauthCell},
		"so does Headers":               {URL: "http://billing", OAuth: oauthCell, Headers: `{"authorization": "a"}`},
	} {
		config := configWith(row)
		require.Len(t, config.Problems, 1, want)
		problem := config.Problems[0]
		assert.Contains(t, problem.Detail, want)
		assert.NotContains(t, problem.Detail+problem.Value, "SECRET")
		assert.True(t, config.Consumers[0].Invalid)
	}
}
