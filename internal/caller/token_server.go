package caller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// fetchTimeout is the fetch's own, since it serves many attempts and outlives the one that began it.
	fetchTimeout = 30 * time.Second
	// maxTokenLife also stands for a life that the server does not state.
	maxTokenLife  = 24 * time.Hour
	maxTokenBytes = 32 << 10
)

// tokenServer fetches the tokens of one client.
type tokenServer struct {
	// config remembers how the server likes the secret: in a header, or in the form.
	config clientcredentials.Config
	client *http.Client
}

// refusedToken is a token server's answer without a token.
type refusedToken struct {
	detail     string
	retryAfter time.Duration
}

func (e *refusedToken) Error() string { return e.detail }

func newTokenServer(oauth model.OAuth, p *pool) (*tokenServer, error) {
	to, err := model.ParseConsumerURL(oauth.TokenURL)
	if err == nil {
		to, err = withASCIIHost(to)
	}
	if err != nil {
		return nil, err
	}
	s := &tokenServer{
		config: clientcredentials.Config{TokenURL: to.String(), ClientID: oauth.ClientID, ClientSecret: oauth.ClientSecret, Scopes: strings.Fields(oauth.Scopes)},
		// A redirect would take the secret elsewhere.
		client: &http.Client{Transport: p, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
	}
	if oauth.Audience != "" {
		s.config.EndpointParams = url.Values{"audience": {oauth.Audience}}
	}
	return s, nil
}

func (s *tokenServer) fetch(ctx context.Context) (*token, error) {
	ctx, cancel := context.WithTimeout(context.WithValue(ctx, oauth2.HTTPClient, s.client), fetchTimeout)
	defer cancel()
	got, err := s.config.Token(ctx)
	if err != nil {
		return nil, s.explain(ctx, err)
	}
	if len(got.AccessToken) > maxTokenBytes || !httpguts.ValidHeaderFieldValue(got.AccessToken) {
		return nil, errors.New("its token is longer than 32 KiB, or not fit for a header")
	}
	life := maxTokenLife
	if !got.Expiry.IsZero() {
		life = min(life, time.Until(got.Expiry))
	}
	return newToken(got.AccessToken, time.Now(), life), nil
}

// explain words the library's errors anew, as they quote the URL or a whole answer, and either may hold a secret.
func (s *tokenServer) explain(ctx context.Context, err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := refusal.Response.StatusCode
		refused := &refusedToken{detail: answered(status)}
		for _, said := range []string{refusal.ErrorCode, refusal.ErrorDescription} {
			if said != "" {
				refused.detail += ": " + s.withoutSecret(said)
			}
		}
		if asksForRest(status) {
			refused.retryAfter = retryAfter(refusal.Response.Header, time.Now())
		}
		return refused
	}
	if isOver(ctx) {
		return fmt.Errorf("no whole answer within %v", fetchTimeout)
	}
	if unsent, ok := errors.AsType[*url.Error](err); ok {
		return unsent.Err
	}
	return errors.New("its answer is not JSON with an access_token")
}

// withoutSecret masks the secret in each form in which the server got it.
func (s *tokenServer) withoutSecret(text string) string {
	secret := s.config.ClientSecret
	basic := basicCredentials(url.QueryEscape(s.config.ClientID), url.QueryEscape(secret))
	return strings.NewReplacer(basic, model.Masked, url.QueryEscape(secret), model.Masked, secret, model.Masked).Replace(text)
}
