package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func TestWhatMustBeEncodedIsAndWhatWasEncodedStays(t *testing.T) {
	for typed, want := range map[string]string{
		`/in?city=Köln&q="a"`:          `/in?city=K%C3%B6ln&q=%22a%22`,
		`/in?city=K%c3%b6ln&q=a+b%26c`: `/in?city=K%c3%b6ln&q=a+b%26c`,
		`/in?a[]={x}|y z&off=10%`:      `/in?a%5B%5D=%7Bx%7D%7Cy%20z&off=10%25`,
		`/in?to=a@b/c?d:e,f;g='h'`:     `/in?to=a@b/c?d:e,f;g='h'`,
		`/a%2Fb/Köln (1)`:              `/a%2Fb/K%C3%B6ln%20(1)`,
		`//a/../b?`:                    `//a/../b?`,
		`?a=b#note`:                    `/?a=b`,
	} {
		parsed, err := model.ParseURL("http://billing" + typed)
		require.NoError(t, err, typed)
		assert.Equal(t, want, parsed.RequestURI(), typed)
	}
}

// Stored deliveries and order groups hold these forms.
func TestTheShownFormOfAURLNeverChanges(t *testing.T) {
	for typed, want := range map[string]string{
		`HTTP://me:pw@Billing/in?city=Köln&q="a b"`: `http://me:xxxxx@billing/in?city=Köln&q="a%20b"`,
		`http://billing/a%2Fb/Köln`:                 `http://billing/a/b/K%C3%B6ln`,
		`http://billing/a[1]?off=10%#two`:           `http://billing/a[1]?off=10%#two`,
		`https://Bücher.example/in`:                 `https://b%C3%BCcher.example/in`,
	} {
		assert.Equal(t, want, model.RedactURL(typed))
	}
}

func TestARawPasswordIsRefusedAndNotShown(t *testing.T) {
	for _, password := range []string{
		"2024#Garden", "2024?Garden", "2024/Garden", "#Garden", "/Garden", "?a=Garden", "2024/a#Garden",
		"my#Garden", "my/Garden", "my Garden", "p@ss#Garden", "p@ss/Garden", "Gardenö", "100%Garden",
	} {
		for _, host := range []string{"billing:8080", "example.com", "192.0.2.1"} {
			typed := "https://me:" + password + "@" + host + "/in"
			_, err := model.ParseURL(typed)
			require.ErrorContains(t, err, "as %25", typed)
			assert.NotContains(t, err.Error(), "Garden")
			assert.Equal(t, "xxxxx@"+host+"/in", model.RedactURL(typed))
		}
	}
}

func TestAnAtSignIsAtHomeInAPathOrAQuery(t *testing.T) {
	for _, typed := range []string{
		"http://billing:8080/users/ann@example.com/inbox", "http://billing:8080/ann@example.com", "http://billing:8080/@me",
		"http://billing:8080/orders@v2/in", "http://billing:8080/in?to=ann@example.com", "http://billing:8080?to=ann@example.com",
		"http://localhost:8080/ann@example.com/inbox", "http://[::1]:8080/ann@example.com/inbox",
		"https://chat.example.com/hooks/12ab@34cd/in", "http://billing:8080/in#ask-ann@example.com",
	} {
		_, err := model.ParseURL(typed)
		require.NoError(t, err, typed)
		assert.Equal(t, typed, model.RedactURL(typed))
	}
}
