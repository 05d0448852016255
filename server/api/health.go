package api

import (
	"net/http"
	"net/http/pprof"
	"strconv"

	"github.com/jmsg-relay/jmsg/model"
)

const maxProfileSeconds = 300

type health struct {
	Status string `json:"status"`
	// Database names trouble that does not keep sends from being accepted.
	Database string `json:"database,omitempty"`
}

func (a *API) healthz(r *request) error { return reply(r, http.StatusOK, health{Status: "ok"}) }

// readyz needs no token, so it keeps the cause, which names hosts and users, to the log and the status.
func (a *API) readyz(r *request) error {
	if a.Node.Ready(r.ctx()) != nil {
		return model.Errorf(model.CodeUnavailable, "a send would not be accepted now; /v1/status and the log say why")
	}
	ready := health{Status: "ready"}
	if a.DatabaseTrouble != nil {
		ready.Database = a.DatabaseTrouble()
	}
	return reply(r, http.StatusOK, ready)
}

// profile serves the runtime's profiles, but not the command line, which may hold secrets.
func (a *API) profile(r *request) error {
	if seconds, _ := strconv.ParseFloat(r.Query("seconds"), 64); seconds > maxProfileSeconds {
		return model.Invalidf("seconds", "must be at most %d", maxProfileSeconds)
	}
	switch r.param("profile") {
	case "/profile":
		pprof.Profile(r.Writer, r.Request)
	case "/trace":
		pprof.Trace(r.Writer, r.Request)
	default:
		setPageHeaders(r.Writer.Header())
		pprof.Index(r.Writer, r.Request)
	}
	return nil
}
