// Package sso logs a person in at an OpenID Connect provider, by the code flow with PKCE.
// A node keeps nothing between the two steps, so each may reach another node.
package sso

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/model"
)

// requestTimeout bounds each request to the provider.
const requestTimeout = 10 * time.Second

// Options say who the provider is, and who jmsg is to it.
type Options struct {
	Issuer, ClientID, ClientSecret string
	// GroupsClaim is the claim that lists a person's groups.
	GroupsClaim string
}

// Provider is first asked when someone logs in, so a node starts without it.
type Provider struct {
	options     Options
	client      *http.Client
	discovering singleflight.Group
	discovered  atomic.Pointer[oidc.Provider]
}

// New does no I/O.
func New(options Options) *Provider {
	return &Provider{options: options, client: &http.Client{Timeout: requestTimeout}}
}

func (p *Provider) discover() (*oidc.Provider, error) {
	if known := p.discovered.Load(); known != nil {
		return known, nil
	}
	_, err, _ := p.discovering.Do("", func() (any, error) {
		// The keys are fetched with this context later on, so it is no request's.
		found, err := oidc.NewProvider(oidc.ClientContext(context.Background(), p.client), p.options.Issuer)
		if err == nil {
			p.discovered.Store(found)
		}
		return nil, err
	})
	if err != nil {
		return nil, fmt.Errorf("asking oidc-issuer for its configuration: %w", err)
	}
	return p.discovered.Load(), nil
}

func (p *Provider) config(found *oidc.Provider, attempt Attempt) *oauth2.Config {
	config := &oauth2.Config{
		ClientID: p.options.ClientID, ClientSecret: p.options.ClientSecret, Endpoint: found.Endpoint(),
		RedirectURL: attempt.redirectURL(), Scopes: []string{oidc.ScopeOpenID, "profile", "email"},
	}
	// Some providers give groups only for this scope, and others refuse a scope that they do not know.
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	if found.Claims(&offered) == nil && slices.Contains(offered.Scopes, "groups") {
		config.Scopes = append(config.Scopes, "groups")
	}
	return config
}

// Begin returns the provider's page, to which the browser must go.
func (p *Provider) Begin(attempt Attempt) (string, error) {
	found, err := p.discover()
	if err != nil {
		return "", err
	}
	return p.config(found, attempt).AuthCodeURL(attempt.State(), oidc.Nonce(attempt.nonce()), oauth2.S256ChallengeOption(attempt.verifier)), nil
}

// Finish trades the code that the browser came back with for the person.
func (p *Provider) Finish(ctx context.Context, attempt Attempt, code string) (access.Person, error) {
	found, err := p.discover()
	if err != nil {
		return access.Person{}, err
	}
	ctx = oidc.ClientContext(ctx, p.client)
	token, err := p.config(found, attempt).Exchange(ctx, code, oauth2.VerifierOption(attempt.verifier))
	if err != nil {
		return access.Person{}, fmt.Errorf("trading the code: %w", withoutAnswer(err))
	}
	raw, _ := token.Extra("id_token").(string)
	id, err := found.Verifier(&oidc.Config{ClientID: p.options.ClientID}).Verify(ctx, raw)
	if err != nil {
		return access.Person{}, fmt.Errorf("checking the ID token: %w", err)
	}
	if id.Nonce != attempt.nonce() || id.Subject == "" {
		return access.Person{}, errors.New("the ID token lacks this login's nonce, or a subject")
	}
	var said claims
	if err := id.Claims(&said); err != nil {
		return access.Person{}, fmt.Errorf("reading the ID token: %w", err)
	}
	hasGroups := said[p.options.GroupsClaim] != nil
	if (!hasGroups || said.name() == "") && found.UserInfoEndpoint() != "" {
		if err := said.addUserInfo(ctx, found, token, id.Subject); err != nil && !hasGroups {
			return access.Person{}, fmt.Errorf("the ID token has no claim %q, and asking for the user's info failed: %w", p.options.GroupsClaim, err)
		}
	}
	return said.person(id.Subject, p.options.GroupsClaim), nil
}

// withoutAnswer keeps only the status and the code of a refusal, whose text may quote the client's secret.
func withoutAnswer(err error) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Errorf("the provider answered %d %s", refusal.Response.StatusCode, model.Clip(refusal.ErrorCode, 50))
	}
	if _, unsent := errors.AsType[*url.Error](err); unsent {
		return err
	}
	return errors.New("the provider's answer has no token")
}
