package api

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

func (a *API) listTokens(r *request) error {
	query, err := parseList(r.Request.URL.RawQuery, model.MaxPageSize)
	if err != nil {
		return err
	}
	stored, err := a.Store.Tokens.List(r.ctx())
	if err != nil {
		return err
	}
	tokens := make([]model.Token, len(stored))
	for i := range stored {
		tokens[i] = stored[i].Token
	}
	page, err := pageByID(query, tokens, func(t model.Token) int64 { return t.ID })
	if err != nil {
		return err
	}
	return reply(r, http.StatusOK, page)
}

func (a *API) createToken(r *request) error {
	var grant model.Grant
	if err := readJSON(r, &grant); err != nil {
		return err
	}
	token, err := a.Keyring.Create(r.ctx(), grant)
	if err != nil {
		return err
	}
	_ = a.Keyring.Refresh(r.ctx()) // if this fails, the token's first use does the same
	r.audit(model.ActionCreate, tokenTarget(token.ID, token.Name), strings.TrimSpace(rolesInWords([]model.Grant{token.Grant})+" "+strings.Join(token.Messages, ", ")))
	return reply(r, http.StatusCreated, token)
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
