package api

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

func (a *API) listTokens(r *request) error {
	query, err := parseList(r.Request.URL.RawQuery, model.MaxPageSize)
	if err != nil {
		return err
	}
	tokens, err := a.Keyring.List(r.ctx())
	if err != nil {
		return err
	}
	page, err := pageByID(query, tokens, func(t model.Token) int64 { return t.ID })
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, page)
}

func (a *API) createToken(r *request) error {
	asked, err := readTokenRequest(r)
	if err != nil {
		return err
	}
	token, err := a.Keyring.Create(r.ctx(), asked)
	if err != nil {
		return err
	}
	_ = a.Keyring.Refresh(r.ctx()) // if this fails, the token's first use does the same
	r.audit(model.ActionCreate, tokenTarget(token.ID, token.Name), describeToken(token))
	return reply(r, http.StatusCreated, token)
}

// readTokenRequest parses the time itself, since the decoder's error would name no field.
// An empty team or time, as a template's unset variable leaves it, must not give a token without that limit.
func readTokenRequest(r *request) (model.TokenRequest, error) {
	var given struct {
		model.TokenRequest
		Expiry    *string `json:"expiresAt"`
		GivenTeam *string `json:"team"`
	}
	err := readJSON(r, &given)
	if err == nil && given.GivenTeam != nil {
		if given.Team = model.Trim(*given.GivenTeam); given.Team == "" {
			err = model.Invalidf("team", "is empty; leave it out for a token that reaches all teams")
		}
	}
	if err != nil || given.Expiry == nil {
		return given.TokenRequest, err
	}
	if given.ExpiresAt, err = parseTime("expiresAt", *given.Expiry); err == nil && given.ExpiresAt.IsZero() {
		err = model.Invalidf("expiresAt", "is empty; leave it out for a token that never expires")
	}
	return given.TokenRequest, err
}

func (a *API) revokeToken(r *request) error {
	id, err := r.idParam()
	if err != nil {
		return err
	}
	name, err := a.Keyring.Revoke(r.ctx(), id)
	if err != nil {
		return err
	}
	r.audit("revoke", tokenTarget(id, name), "")
	return r.replyNothing()
}

func tokenTarget(id int64, name string) string { return fmt.Sprintf("token %d %s", id, name) }

func describeToken(token model.Token) string {
	text := strings.TrimSpace(rolesInWords([]model.Grant{token.Grant}) + " " + strings.Join(token.Messages, ", "))
	if token.RateLimit > 0 {
		text += "; " + strconv.FormatFloat(token.RateLimit, 'f', -1, 64) + " a second"
	}
	if !token.ExpiresAt.IsZero() {
		text += "; until " + token.ExpiresAt.Format(time.RFC3339)
	}
	return text
}
