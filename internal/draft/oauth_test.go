package draft_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/model"
)

const storedOAuth = `{ "tokenUrl": "https://login/token", "client_id": "jmsg", "clientSecret": "SECRET" }`

func withOAuth(stored string, change func(*model.OAuth)) (string, error) {
	row, err := edited(model.ConsumerRow{URL: "http://host/", OAuth: stored}, func(e *model.ConsumerEntry) { change(&e.OAuth.Value) })
	return row.OAuth, err
}

func TestAClientSecretSurvivesItsMask(t *testing.T) {
	for want, change := range map[string]func(*model.OAuth){
		storedOAuth: func(*model.OAuth) {},
		"":          func(o *model.OAuth) { *o = model.OAuth{} },
		`{"tokenUrl":"https://login/v2","clientId":"jmsg","clientSecret":"SECRET"}`:                 func(o *model.OAuth) { o.TokenURL = "https://login/v2" },
		`{"tokenUrl":"https://login/token","clientId":"jmsg","clientSecret":"SECRET","scopes":"a"}`: func(o *model.OAuth) { o.Scopes, o.ClientSecret = "a", "" },
		`{"tokenUrl":"https://other","clientId":"jmsg","clientSecret":"new"}`:                       func(o *model.OAuth) { o.TokenURL, o.ClientSecret = "https://other", "new" },
	} {
		got, err := withOAuth(storedOAuth, change)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestAStoredClientSecretGoesNowhereNew(t *testing.T) {
	for _, c := range []struct {
		want   string
		change func(*model.OAuth)
	}{
		{"not stored", func(o *model.OAuth) { o.TokenURL = "https://other/token" }},
		{"not stored", func(o *model.OAuth) { o.TokenURL = "h2c://login/token" }},
		{"not stored", func(o *model.OAuth) { o.ClientID = "other" }},
		{"lacks clientSecret", func(o *model.OAuth) { o.TokenURL, o.ClientSecret = "https://other/token", "" }},
		{"mistyped mask", func(o *model.OAuth) { o.ClientSecret = "xxxx" }},
	} {
		_, err := withOAuth(storedOAuth, c.change)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestABrokenOAuthIsNeitherShownNorLost(t *testing.T) {
	for _, cell := range []string{"SECRET", storedOAuth + "}", strings.Replace(storedOAuth, "//", "//me:SECRET@", 1), strings.Replace(storedOAuth, "clientSecret", "secret", 1)} {
		shown, err := json.Marshal(draft.Consumers.Entry(model.ConsumerRow{OAuth: cell}))
		require.NoError(t, err)
		assert.NotContains(t, string(shown), "SECRET")
		kept, err := withOAuth(cell, func(*model.OAuth) {})
		require.NoError(t, err)
		assert.Equal(t, cell, kept)
	}
}
