package api

import (
	"net/http"
	"net/netip"
	"strings"

	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/model"
)

// Access says who may call a route. Where it is a role, that is the least one: package access says who else acts as it.
// A token with a team gets in too, so the handler of any but an Admin route narrows what it does, with request.scope.
type Access string

// The kinds of access.
const (
	// Public needs no token.
	Public Access = "public"
	// Signed needs no token and works under any host name, because the handler checks a signature in the URL.
	Signed Access = "signed"
	// Anyone takes a token of any role.
	Anyone Access = "anyone"
	// Viewer leaves it to the handler to keep back what only a reader may see.
	Viewer Access = Access(model.RoleViewer)
	Reader Access = Access(model.RoleReader)
	// Sender and Worker leave it to the handler to call request.mayUse for each name, and request.mayRun for each mission.
	Sender Access = Access(model.RoleSender)
	Worker Access = Access(model.RoleWorker)
	// ViewerOrSender is for reading tasks, which a sender may if it may submit them.
	ViewerOrSender        = Viewer + " or " + Sender
	Editor         Access = Access(model.RoleEditor)
	Admin          Access = Access(model.RoleAdmin)
)

// localCaller is whoever reaches a node that has no admin-token.
var localCaller = access.CallerOf(model.Token{Grant: model.Grant{Name: "local", Role: model.RoleAdmin}})

// admit sets the request's caller, or says why it is refused.
func (a *API) admit(r *request, need Access) (err error) {
	switch r.role = model.Role(need); {
	case need == Signed:
		return nil
	case a.Settings.AdminToken == "":
		r.caller = localCaller
		return checkLocal(r.Request)
	case need == Public:
		return checkSameOrigin(r.Request)
	}
	if r.caller, err = a.identify(r); err != nil {
		return err
	}
	if need == ViewerOrSender {
		if r.role = model.RoleViewer; !r.caller.Is(r.role) {
			r.role = model.RoleSender
		}
	}
	if need != Anyone && !r.caller.Is(r.role) {
		return model.Errorf(model.CodeForbidden, "this route needs the role %s, and %q is %s", need, r.caller.Name, rolesInWords(r.caller.Grants))
	}
	if need == Sender {
		return r.takeAllowance()
	}
	return nil
}

// rolesInWords gives such as "editor of shop, viewer".
func rolesInWords(grants []model.Grant) string {
	words := make([]string, len(grants))
	for i, grant := range grants {
		if words[i] = string(grant.Role); grant.Team != "" {
			words[i] += " of " + grant.Team
		}
	}
	return strings.Join(words, ", ")
}

// address is the connection's. Forwarding headers are not trusted.
func (r *request) address() netip.Addr {
	from, _ := netip.ParseAddrPort(r.Request.RemoteAddr) // all that have none count as one
	return from.Addr()
}

func (a *API) identify(r *request) (access.Caller, error) {
	if scheme, secret, _ := strings.Cut(r.GetHeader("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return a.Keyring.ByToken(r.ctx(), strings.TrimSpace(secret), r.address())
	}
	cookies := r.loginCookies()
	if len(cookies) == 0 {
		return access.Caller{}, model.Errorf(model.CodeUnauthorized, `this route needs a token, in the header "Authorization: Bearer TOKEN"`)
	}
	// A browser adds the cookie by itself, also to a request that a neighbouring site makes it send.
	if err := checkSameOrigin(r.Request); err != nil {
		return access.Caller{}, err
	}
	return a.Keyring.ByCookie(r.ctx(), valuesOf(cookies))
}

var (
	crossOrigin    = http.NewCrossOriginProtection()
	errCrossOrigin = model.Errorf(model.CodeForbidden, "a page of another site made this request")
)

// checkSameOrigin refuses a request that changes something, if a browser sent it for another site's page.
func checkSameOrigin(r *http.Request) error {
	if crossOrigin.Check(r) != nil {
		return errCrossOrigin
	}
	return nil
}

// checkLocal keeps web pages away from a node without tokens. A page can reach loopback
// directly, which shows in Origin, or by pointing its own name there, which shows in Host.
func checkLocal(r *http.Request) error {
	if !model.IsLoopback(r.Host) {
		return model.Errorf(model.CodeForbidden, "without admin-token this node answers only as localhost or a loopback address, not as %.100q", r.Host)
	}
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host {
		return errCrossOrigin
	}
	return checkSameOrigin(r)
}

// safetyHeaders are for data, which no browser should run, frame or keep. Pages call setPageHeaders.
var safetyHeaders = http.Header{
	"Content-Security-Policy": {"default-src 'none'; frame-ancestors 'none'; sandbox"},
	"X-Content-Type-Options":  {"nosniff"},
	"Cache-Control":           {"no-store"},
}

func setSafetyHeaders(header http.Header) {
	for name, values := range safetyHeaders {
		header[name] = values
	}
}

// setPageHeaders lets a page load only the node's own files, with no inline script or style.
func setPageHeaders(header http.Header) {
	header.Set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
}
