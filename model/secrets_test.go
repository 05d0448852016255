package model_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

var secretFiles = map[string]string{
	"odd": `p@ss/w"rd #1+&`, "path": "T1/B2/key", "url": "https://me:hush@Hooks.example.com/a?b=c", "host": "hooks.example.com",
	"query": "sv=1&sig=2", "signers": "whsec_b2xk\r\nwhsec_bmV3", "lines": "hush\nhush", "nested": "${secret:path}",
}

func withSecrets(row model.ConsumerRow) (*model.Consumer, []model.Problem) {
	rows := plainRows()
	row.ID, row.MessageName = 1, "order"
	rows.Consumers = []model.ConsumerRow{row}
	config := model.NewConfigWithSecrets(rows, refusingExpressions{}, func(_, name string) (string, error) {
		if value, ok := secretFiles[name]; ok {
			return value, nil
		}
		return "", errors.New("is missing")
	})
	return config.Consumers[0], config.Problems
}

func TestAReferenceInAURLIsEncodedForItsPlaceAndShownAsItIs(t *testing.T) {
	const odd = "p%40ss%2Fw%22rd%20%231%2B%26"
	for _, c := range []struct{ cell, called, shown, host string }{
		{cell: "${secret:url}", called: "https://me:hush@hooks.example.com/a?b=c", host: "${secret:url}"},
		{cell: "https://${secret:host}:8443/a", called: "https://hooks.example.com:8443/a", host: "${secret:host}:8443"},
		{cell: "https://h/hooks/${secret:path}", called: "https://h/hooks/T1/B2/key", host: "h"},
		{cell: "https://h/?a=1&key=${ Secret: odd }", called: "https://h/?a=1&key=" + odd, host: "h"},
		{cell: "https://h/?${secret:query}", called: "https://h/?sv=1&sig=2", host: "h"},
		{cell: "https://me:${secret:odd}@h/", called: "https://me:p%40ss%2Fw%22rd%20%231+&@h/", host: "h"},
		{cell: " https://me:hush@H/${secret:path}\n", called: "https://me:hush@h/T1/B2/key", shown: "https://me:xxxxx@h/${secret:path}", host: "h"},
	} {
		consumer, problems := withSecrets(model.ConsumerRow{URL: c.cell})
		require.Empty(t, problems, c.cell)
		if c.shown == "" {
			c.shown = c.cell
		}
		assert.Equal(t, c.called, consumer.URL.String())
		assert.Equal(t, c.shown, consumer.ShownURL)
		assert.Equal(t, c.shown, model.RedactURL(consumer.ShownURL))
		assert.Equal(t, c.host, consumer.ShownHost())
	}
}

func TestReferencesAreFilledInSecretHeadersAndOAuth(t *testing.T) {
	consumer, problems := withSecrets(model.ConsumerRow{
		URL: "http://h/", Secret: "${secret:signers} whsec_b3du", Headers: `{"A": "Bearer ${secret:odd}", "B": "${secret:nested} ${HOME}"}`,
		OAuth: `{"tokenUrl": "https://${secret:host}/token", "clientId": "me", "clientSecret": "${secret:odd}"}`,
	})
	require.Empty(t, problems)
	assert.Equal(t, [][]byte{[]byte("old"), []byte("new"), []byte("own")}, consumer.Secrets)
	assert.Equal(t, []model.Header{{Name: "A", Value: "Bearer " + secretFiles["odd"]}, {Name: "B", Value: "${secret:path} ${HOME}"}}, consumer.Headers)
	assert.Equal(t, &model.OAuth{TokenURL: "https://hooks.example.com/token", ClientID: "me", ClientSecret: secretFiles["odd"]}, consumer.OAuth)
}

func TestABadReferenceMakesTheRowBadAndQuotesNoValue(t *testing.T) {
	for want, rows := range map[string][]model.ConsumerRow{
		"has ${secret:gone}, whose file is missing": {
			{URL: "${secret:gone}"}, {Secret: "${secret:gone}"}, {Headers: `{"A": "${secret:gone}"}`},
			{OAuth: `{"tokenUrl": "http://h/", "clientId": "me", "clientSecret": "${secret:gone}"}`},
		},
		"has a reference that is not": {
			{URL: "http://h/${secret:../path}"}, {URL: "http://h/${secret:..}"}, {URL: "http://h/${secret:shop/path}"}, {URL: `http://h/${secret:..\path}`},
			{URL: "http://h/${secret:/etc/path}"}, {URL: "http://h/${secret:..data}"}, {URL: "http://h/${secret:}"}, {Headers: `{"A": "${secret:path"}`},
		},
		"control character": {{Headers: `{"A": "${secret:lines}"}`}, {URL: "http://h/${secret:lines}"}},
		"must":              {{URL: "${secret:path}"}, {Secret: "${secret:odd}"}},
	} {
		for _, row := range rows {
			if row.URL == "" {
				row.URL = "http://h/"
			}
			consumer, problems := withSecrets(row)
			require.Len(t, problems, 1, row)
			assert.True(t, consumer.Invalid)
			assert.Contains(t, problems[0].Detail, want)
			assert.NotRegexp(t, "hush|T1|p@ss", problems[0].Detail)
		}
	}
}

func TestWithoutAReaderAReferenceIsNoProblemAndIsNeverSent(t *testing.T) {
	rows := plainRows()
	rows.Consumers = []model.ConsumerRow{{ID: 1, MessageName: "order", URL: "${secret:url}", Secret: "${secret:signers}"}}
	config := newConfig(rows)
	assert.Empty(t, config.Problems)
	assert.True(t, config.Consumers[0].Invalid)
}
