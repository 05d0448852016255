package api

import "github.com/jmsg-relay/jmsg/server/console"

// consolePage needs no token because it is also the login page. Its data comes from the other routes.
func (a *API) consolePage(r *request) error {
	console.Serve(r.Writer, r.Request, console.Index)
	return nil
}

func (a *API) consoleAsset(r *request) error {
	if !console.Serve(r.Writer, r.Request, "assets"+r.param("file")) {
		return noRoute(a, r)
	}
	return nil
}
