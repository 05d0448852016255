package api

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/internal/sso"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// attemptCookie is followed by the attempt's state, so that two tabs can log in at once.
	attemptCookie = "jmsg_sso_"
	attemptLasts  = 10 * time.Minute
)

// ssoFailure tells the login page what to say. It is a word and not the text, so that no link can put its own text there.
type ssoFailure string

const (
	ssoStale  ssoFailure = "stale"
	ssoDenied ssoFailure = "denied"
	ssoNoRole ssoFailure = "no_role"
	ssoFailed ssoFailure = "failed"
)

type (
	ssoOffer struct {
		Enabled bool `json:"enabled"`
	}
	ssoStart struct {
		Page string `json:"page"`
	}
	ssoTarget struct {
		URL string `json:"url"`
	}
)

func (a *API) offerSSO(r *request) error { return reply(r, http.StatusOK, ssoOffer{a.SSO != nil}) }

func (a *API) startSSO(r *request) error {
	if a.SSO == nil {
		return model.Errorf(model.CodeNotFound, "this node has no single sign-on; it needs the setting oidc-issuer")
	}
	// Anyone may call this route, so it takes no share of the room for large bodies.
	body, err := r.body(8 * model.MaxURLBytes)
	if err != nil {
		return err
	}
	var start ssoStart
	if err := decodeJSON(body, &start); err != nil {
		return err
	}
	attempt, err := sso.NewAttempt(start.Page)
	if err != nil {
		return err
	}
	target, err := a.SSO.Begin(attempt)
	if err != nil {
		a.logSSOFailure(err)
		return model.Errorf(model.CodeUnavailable, "the node cannot use the provider of single sign-on; its log has the cause")
	}
	r.setAttemptCookie(attempt, attempt.Encode(), int(attemptLasts.Seconds()))
	return reply(r, http.StatusOK, ssoTarget{target})
}

// setAttemptCookie makes one that the browser also sends when it comes back from the provider's site.
func (r *request) setAttemptCookie(attempt sso.Attempt, value string, maxAge int) {
	http.SetCookie(r.Writer, &http.Cookie{
		Name: attemptCookie + attempt.State(), Value: value, Path: "/", MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: attempt.Page.Scheme == "https",
	})
}

// finishSSO always leads back to the console, by a relative address.
func (a *API) finishSSO(r *request) error {
	state, failure, place := r.Query("state"), ssoStale, ""
	if cookie, err := r.Request.Cookie(attemptCookie + state); err == nil && a.SSO != nil {
		if attempt, ok := sso.DecodeAttempt(cookie.Value, state); ok {
			r.setAttemptCookie(attempt, "", -1)
			failure, place = a.logInPerson(r, attempt), attempt.Page.EscapedFragment()
		}
	}
	console := strings.Repeat("../", strings.Count(sso.CallbackPath, "/"))
	if failure != "" {
		console += "?sso=" + string(failure)
	}
	if place != "" {
		console += "#" + place
	}
	r.Header("Location", console)
	r.Header("Referrer-Policy", "no-referrer")
	r.Status(http.StatusSeeOther)
	return nil
}

func (a *API) logInPerson(r *request, attempt sso.Attempt) ssoFailure {
	if refusal := r.Query("error"); refusal != "" {
		a.logSSOFailure(errors.New("the provider answered " + refusal + " " + r.Query("error_description")))
		return ssoDenied
	}
	person, err := a.SSO.Finish(r.ctx(), attempt, r.Query("code"))
	if err == nil {
		err = a.startLogin(r, attempt.Page.Scheme == "https", func() (cookie string, err error) {
			r.caller, cookie, err = a.Keyring.LogInPerson(r.ctx(), person)
			return cookie, err
		})
	}
	switch {
	case errors.Is(err, access.ErrNoRole):
		a.Logger.Warn("single sign-on refused someone whose groups are not in oidc-roles",
			"person", person.Name, "groups", model.Clip(strings.Join(person.Groups, ", "), maxLoggedBytes))
		return ssoNoRole
	case err != nil:
		a.logSSOFailure(err)
		return ssoFailed
	}
	r.auditFor(r.caller.Grants[0].Team, "login", "console", "single sign-on, as "+rolesInWords(r.caller.Grants)+"; subject "+model.Clip(person.Subject, maxLoggedBytes))
	return ""
}

// maxLoggedBytes bounds what a provider or a browser has chosen.
const maxLoggedBytes = 500

func (a *API) logSSOFailure(err error) {
	a.Logger.Warn("single sign-on failed", "error", model.Clip(err.Error(), maxLoggedBytes))
}
