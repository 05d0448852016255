package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/model"
)

// A browser keeps one cookie of a name for all ports and paths of a host, so a login also gets
// one whose name ends in the installation's mark. Older nodes know only the plain name.
const loginCookie = "jmsg_login"

func (a *API) whoAmI(r *request) error {
	first := r.caller.Grants[0]
	first.Name = r.caller.Name
	return reply(r, http.StatusOK, model.Identity{
		Grant: first, Grants: r.caller.Grants, Rights: r.caller.Rights(),
		Open: a.Settings.AdminToken == "", Node: a.Settings.Node, Version: a.Version,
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
	if r.caller, err = a.Keyring.ByToken(r.ctx(), model.Trim(login.Token), r.address()); err != nil {
		return err
	}
	if err := a.startLogin(r, r.isHTTPS(), func() (string, error) { return a.Keyring.LogIn(r.ctx(), r.caller) }); err != nil {
		return model.Errorf(model.CodeUnavailable, "the token is right, but the login cannot be stored: %v", err)
	}
	r.auditFor(r.caller.Grants[0].Team, "login", "console", "")
	return a.whoAmI(r)
}

// startLogin gives the browser the cookie that logIn has stored.
func (a *API) startLogin(r *request, secure bool, logIn func() (cookie string, err error)) error {
	if err := a.Node.Database(r.ctx()); err != nil {
		return err
	}
	installation, err := a.Keyring.Installation(r.ctx())
	if err != nil {
		return err
	}
	cookie, err := logIn()
	if err != nil {
		return err
	}
	for _, name := range []string{loginCookie, loginCookie + "_" + installation.Fingerprint([]byte(loginCookie))} {
		r.setLoginCookie(name, cookie, int(access.LoginLifetime.Seconds()), secure)
	}
	return nil
}

func (a *API) logOut(r *request) error {
	cookies := r.loginCookies()
	ended := a.Keyring.LogOut(r.ctx(), valuesOf(cookies))
	for _, cookie := range cookies {
		if slices.Contains(ended, cookie.Value) {
			r.setLoginCookie(cookie.Name, "", -1, r.isHTTPS())
		}
	}
	return r.replyNothing()
}

// loginCookies returns those of every installation on this host. The one with the plain name is the newest, and comes first.
func (r *request) loginCookies() []*http.Cookie {
	cookies := slices.DeleteFunc(r.Request.Cookies(), func(c *http.Cookie) bool { return !strings.HasPrefix(c.Name, loginCookie) })
	slices.SortStableFunc(cookies, func(a, b *http.Cookie) int { return len(a.Name) - len(b.Name) })
	return cookies
}

func valuesOf(cookies []*http.Cookie) []string {
	values := make([]string, len(cookies))
	for i, cookie := range cookies {
		values[i] = cookie.Value
	}
	return values
}

// isHTTPS also asks Origin, which shows it where a proxy ends it.
func (r *request) isHTTPS() bool {
	return r.Request.TLS != nil || strings.HasPrefix(r.GetHeader("Origin"), "https://")
}

func (r *request) setLoginCookie(name, value string, maxAge int, secure bool) {
	http.SetCookie(r.Writer, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: secure,
	})
}
