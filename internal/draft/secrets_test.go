package draft_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// edited returns a consumer's row after a checked change of its entry.
func edited(row model.ConsumerRow, change func(*model.ConsumerEntry)) (model.ConsumerRow, error) {
	row.ID, row.MessageName = 1, "a"
	d := draft.New(model.Rows{Messages: []model.MessageRow{{ID: 1, MessageName: "a", ExchangeName: "main"}}, Consumers: []model.ConsumerRow{row}})
	entry := draft.Consumers.Entry(row)
	change(&entry)
	if err := draft.Consumers.Put(d, 1, entry, draft.AllFields); err != nil {
		return row, err
	}
	return d.Wanted().Consumers[0], d.Check(relay.NewConfig)
}

func withSecret(stored, given string) (string, error) {
	row, err := edited(model.ConsumerRow{URL: "http://host/", Secret: stored}, func(e *model.ConsumerEntry) {
		e.Secret = model.Guarded[string]{Given: true, Value: given}
	})
	return row.Secret, err
}

const oldSecret, newSecret = "whsec_b2xkb2xk", "whsec_bmV3bmV3"

func TestASecretIsRotatedWithoutKnowingTheStoredOne(t *testing.T) {
	bare := strings.Repeat("YmFy", 8)
	for _, c := range []struct{ stored, given, want string }{
		{oldSecret, "xxxxx " + newSecret, oldSecret + " " + newSecret},
		{oldSecret, newSecret + ",\nxxxxx", newSecret + " " + oldSecret},
		{oldSecret + " " + newSecret, "xxxxx " + newSecret, oldSecret + " " + newSecret},
		{newSecret + ", " + oldSecret, newSecret + " xxxxx", newSecret + ", " + oldSecret},
		{oldSecret + " " + newSecret, newSecret, newSecret},
		{oldSecret, bare, bare},
		{oldSecret, "", ""},
		{"hunter2", "xxxxx", "hunter2"},
		{"hunter2", "hunter2 " + newSecret, "hunter2 " + newSecret},
		{"xxxx", "xxxxx " + newSecret, "xxxx " + newSecret},
	} {
		got, err := withSecret(c.stored, c.given)
		require.NoError(t, err, c)
		assert.Equal(t, c.want, got, c)
	}
}

func TestWhatIsNoSecretReplacesNone(t *testing.T) {
	for given, want := range map[string]string{
		"xxxx": "mistyped mask", "XXXXXX": "mistyped mask", "*****": "mistyped mask", "whsec_xxxx": "mistyped mask",
		"xxxxx" + newSecret: "mistyped mask", newSecret + "xxxxx": "mistyped mask", "xxxx " + newSecret: "mistyped mask",
		"hunter2": "too short", "null": "too short", "xxxxx changeme": "too short", ",": "only separators", "whsec_": "and then base64",
	} {
		_, err := withSecret(oldSecret, given)
		require.ErrorContains(t, err, want, given)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	_, err := withSecret("", "xxxxx "+newSecret)
	assert.ErrorContains(t, err, "not stored")
}

func TestAMistypedMaskReplacesNoHeaderOrPassword(t *testing.T) {
	stored := model.ConsumerRow{URL: "http://me:hush@host/", Headers: `{"Key": "hush"}`}
	for _, slip := range []string{"xxxx", "xxxxxx", "XXXXX", "xxxxxnew", "Bearerxxxxx"} {
		_, err := edited(stored, func(e *model.ConsumerEntry) { e.URL = "http://me:" + slip + "@host/" })
		assert.ErrorContains(t, err, "url has a password that looks like a mistyped mask", slip)
		_, err = edited(stored, func(e *model.ConsumerEntry) { e.Headers.Value = map[string]string{"key": slip} })
		assert.ErrorContains(t, err, `headers has a value for "key" that looks like a mistyped mask`, slip)
	}
	row, err := edited(stored, func(e *model.ConsumerEntry) { e.Headers.Value = map[string]string{"Key": " xxxxx ", "New": "xxx"} })
	require.NoError(t, err)
	assert.JSONEq(t, `{"Key": "hush", "New": "xxx"}`, row.Headers)
}

func TestAURLThatKeepsItsPasswordIsStoredAsItWasTyped(t *testing.T) {
	row, err := edited(model.ConsumerRow{URL: "http://me:2024%23Garden@host/"}, func(e *model.ConsumerEntry) {
		e.URL = "http://me:xxxxx@host/a%2Fb/Köln?city=Köln"
	})
	require.NoError(t, err)
	assert.Equal(t, "http://me:2024%23Garden@host/a%2Fb/Köln?city=Köln", row.URL)
}

func TestAReferenceIsShownAndTheSecretsBesideItAreNot(t *testing.T) {
	stored := model.ConsumerRow{
		URL: "https://host/${secret:path}", Secret: "${ secret: new } " + oldSecret, Headers: `{"A":"Bearer ${secret:a}","B":"hush"}`,
		OAuth: `{"tokenUrl": "${secret:server}", "clientId": "me", "clientSecret": "${secret:client}"}`,
	}
	row, err := edited(stored, func(e *model.ConsumerEntry) {
		assert.Equal(t, stored.URL, e.URL)
		assert.Equal(t, "${ secret: new } xxxxx", e.Secret.Value)
		assert.Equal(t, map[string]string{"A": "Bearer ${secret:a}", "B": "xxxxx"}, e.Headers.Value)
		assert.Equal(t, model.OAuth{TokenURL: "${secret:server}", ClientID: "me", ClientSecret: "${secret:client}"}, e.OAuth.Value)
	})
	require.NoError(t, err)
	stored.ID, stored.MessageName = 1, "a"
	assert.Equal(t, stored, row, "what is read back changes nothing")

	_, err = withSecret("", "${secret:../other/key}")
	assert.ErrorContains(t, err, "secret has a reference that is not ${secret:NAME}")
	_, err = edited(model.ConsumerRow{URL: "http://me:hush@host/"}, func(e *model.ConsumerEntry) { e.URL = "http://me:xxxxx@${secret:host}/" })
	assert.ErrorContains(t, err, "give the password")
}
