package sso

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"strings"

	"golang.org/x/oauth2"

	"github.com/jmsg-relay/jmsg/model"
)

// CallbackPath follows the console's address in the URL that the provider must know.
const CallbackPath = "v1/sso/callback"

// Attempt is one login on its way. The browser keeps it in a cookie, and the provider sees only hashes of its secret until the code is traded.
type Attempt struct {
	verifier string
	// Page is the console's address as the browser has it, which behind a proxy no node could tell.
	Page *url.URL
}

// NewAttempt starts a login from a page of the console.
func NewAttempt(page string) (Attempt, error) {
	address, fragment, _ := strings.Cut(page, "#")
	parsed, err := model.ParseURL(address)
	if err != nil {
		return Attempt{}, model.Invalidf("page", "%v", err)
	}
	parsed.User, parsed.RawQuery, parsed.ForceQuery = nil, "", false
	// A place that is too long for a cookie is not worth a failed login.
	if place, err := url.Parse("#" + fragment); err == nil && len(parsed.String())+len(place.String()) <= model.MaxURLBytes {
		parsed.Fragment, parsed.RawFragment = place.Fragment, place.RawFragment
	}
	return Attempt{verifier: oauth2.GenerateVerifier(), Page: parsed}, nil
}

// Encode returns the cookie's value.
func (a Attempt) Encode() string {
	return a.verifier + "." + base64.RawURLEncoding.EncodeToString([]byte(a.Page.String()))
}

// DecodeAttempt reads a cookie's value, if it belongs to the state that the provider has sent back.
func DecodeAttempt(cookie, state string) (_ Attempt, ok bool) {
	verifier, encoded, _ := strings.Cut(cookie, ".")
	page, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return Attempt{}, false
	}
	attempt, err := NewAttempt(string(page))
	attempt.verifier = verifier
	return attempt, err == nil && attempt.State() == state
}

// State ties the provider's answer to the browser that began.
func (a Attempt) State() string { return a.derive("state") }

func (a Attempt) nonce() string { return a.derive("nonce") }

func (a Attempt) derive(purpose string) string {
	sum := sha256.Sum256([]byte(purpose + " " + a.verifier))
	return hex.EncodeToString(sum[:16])
}

func (a Attempt) redirectURL() string {
	return a.Page.ResolveReference(&url.URL{Path: CallbackPath}).String()
}
