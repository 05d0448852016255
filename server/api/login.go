package api

import (
	"net/http"
	"strings"

	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/model"
)

const loginCookie = "jmsg_login"

func (a *API) whoAmI(r *request) error {
	return reply(r, http.StatusOK, model.Identity{
		Grant: r.caller.Grant, Open: a.Settings.AdminToken == "", Node: a.Settings.Node, Version: a.Version,
	})
}

func (a *API) logIn(r *request) error {
	// Anyone may call this route, so it takes no share of the room for large bodies.
	body, err := r.body(2 * model.MaxTokenBytes)
	if err != nil {
		return err
	}
	var login model.Login
	if err := decodeJSON(body, &login); err != nil {
		return err
	}
	if a.Settings.AdminToken == "" {
		return a.whoAmI(r)
	}
	if r.caller, err = a.Keyring.ByToken(r.ctx(), model.Trim(login.Token)); err != nil {
		return err
	}
	if err := a.Node.Database(r.ctx()); err != nil {
		return err
	}
	cookie, err := a.Keyring.LogIn(r.ctx(), r.caller)
	if err != nil {
		return err
	}
	r.setLoginCookie(cookie, int(access.LoginLifetime.Seconds()))
	r.audit("login", "console", "")
	return a.whoAmI(r)
}

func (a *API) logOut(r *request) error {
	r.setLoginCookie("", -1)
	if cookie, err := r.Request.Cookie(loginCookie); err == nil {
		if err := a.Keyring.LogOut(r.ctx(), cookie.Value); err != nil {
			return err
		}
	}
	return r.replyNothing()
}

func (r *request) setLoginCookie(value string, maxAge int) {
	http.SetCookie(r.Writer, &http.Cookie{
		Name: loginCookie, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		// Origin shows HTTPS also where a proxy ends it.
		Secure: r.Request.TLS != nil || strings.HasPrefix(r.GetHeader("Origin"), "https://"),
	})
}
