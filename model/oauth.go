package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// OAuth is the cell of that name: how a consumer's tokens are fetched, by OAuth 2.0's client credentials.
type OAuth struct {
	TokenURL     string `json:"tokenUrl,omitempty"`
	ClientID     string `json:"clientId,omitempty"`
	ClientSecret string `json:"clientSecret,omitempty"`
	// Scopes are separated by spaces. In JSON they may also be a list.
	Scopes   string `json:"scopes,omitempty"`
	Audience string `json:"audience,omitempty"`
}

// None of these errors repeats the text, where any word could be the secret.
var (
	errOAuthShape = errors.New(`must be a JSON object, such as {"tokenUrl": "https://login.example.com/token", "clientId": "jmsg", "clientSecret": "abc"}`)
	errOAuthField = errors.New("has an unknown or repeated field; there can be tokenUrl, clientId, clientSecret, scopes and audience")
)

// UnmarshalJSON takes the object, or a string that holds it as the cell does.
func (o *OAuth) UnmarshalJSON(data []byte) (err error) {
	cell := string(data)
	if data[0] == '"' {
		_ = json.Unmarshal(data, &cell) // the decoder has checked it
	}
	if *o, err = DecodeOAuth(cell); err != nil {
		return Invalidf("oauth", "%v", err)
	}
	return nil
}

// DecodeOAuth reads a cell's fields, and does not judge their values. Its error follows the word "OAuth".
func DecodeOAuth(cell string) (o OAuth, err error) {
	var given map[string]json.RawMessage
	if cell = Trim(cell); cell != "" && json.Unmarshal([]byte(cell), &given) != nil {
		return OAuth{}, errOAuthShape
	}
	fields := map[string]*string{"tokenurl": &o.TokenURL, "clientid": &o.ClientID, "clientsecret": &o.ClientSecret, "scopes": &o.Scopes, "audience": &o.Audience}
	for name, value := range given {
		key := strings.NewReplacer("_", "", "-", "").Replace(NameKey(name))
		field := fields[key]
		if field == nil {
			return OAuth{}, errOAuthField
		}
		delete(fields, key)
		var list []string
		if key == "scopes" && json.Unmarshal(value, &list) == nil {
			*field = strings.Join(list, " ")
		} else if json.Unmarshal(value, field) != nil {
			return OAuth{}, fmt.Errorf("has a value for %s that is not a string in quotes", Trim(name))
		}
		*field = Trim(*field)
	}
	o.Scopes = strings.Join(strings.Fields(o.Scopes), " ")
	return o, nil
}

// parseOAuth reads the OAuth cell. The consumer's URL and headers must be read first.
func (c *Consumer) parseOAuth(cell string) (*OAuth, error) {
	o, err := DecodeOAuth(cell)
	if err != nil || o == (OAuth{}) {
		return nil, err
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	if c.URL != nil && c.URL.User != nil {
		return nil, errors.New("sets the Authorization header, and so does the user in the URL; remove one")
	}
	if slices.ContainsFunc(c.Headers, func(h Header) bool { return strings.EqualFold(h.Name, "Authorization") }) {
		return nil, errors.New("sets the Authorization header, and so does Headers; remove one")
	}
	return &o, nil
}

func (o OAuth) check() error {
	for _, field := range []struct {
		name, value string
		required    bool
	}{
		{"tokenUrl", o.TokenURL, true}, {"clientId", o.ClientID, true}, {"clientSecret", o.ClientSecret, true},
		{"scopes", o.Scopes, false}, {"audience", o.Audience, false},
	} {
		if field.required && field.value == "" {
			return fmt.Errorf("lacks %s", field.name)
		}
		if err := checkText(field.value, MaxCellBytes); err != nil {
			return fmt.Errorf("has a value for %s that %w", field.name, err)
		}
	}
	to, err := ParseConsumerURL(o.TokenURL)
	switch {
	case err != nil:
		return fmt.Errorf("has a tokenUrl that %w", err)
	case to.User != nil:
		return errors.New("has a tokenUrl with a user; give that as clientId and clientSecret")
	}
	return nil
}
