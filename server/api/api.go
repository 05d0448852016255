// Package api is a node's REST API: its routes, who may call them, and their limits.
package api

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"

	"github.com/gin-gonic/gin"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/internal/sso"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/tasks"
	"github.com/jmsg-relay/jmsg/model"
)

// Node is what the API needs of the running node.
type Node interface {
	// Send takes prepared messages, and has a result for each.
	Send(ctx context.Context, messages []*model.Message) []model.SendResult
	// Refused notes a send that did not get as far as Send.
	Refused(m *model.Message, err error)
	// Ready returns nil while a send would be accepted.
	Ready(ctx context.Context) error
	// Database returns nil while the store can be used.
	Database(ctx context.Context) error
	// Config returns the tables as they are now, or as last read if the database is away.
	Config(ctx context.Context) (*model.Config, error)
	// LastConfig returns the tables as last read, at most a second ago. It is empty if they never were.
	LastConfig(ctx context.Context) *model.Config
	// Enforce puts a change of the tables in force.
	Enforce(ctx context.Context)
	// Wake has the relay look for due deliveries now.
	Wake()
	Status(ctx context.Context) model.Status
}

// Options are the API's parts.
type Options struct {
	Settings conf.Settings
	Version  string
	Node     Node
	Store    *store.Store
	Keyring  *access.Keyring
	// Secrets reads this node's secrets-dir, to warn of a file that it lacks.
	Secrets model.SecretReader
	// SSO is nil without oidc-issuer.
	SSO   *sso.Provider
	Tasks *tasks.Service
	// DatabaseTrouble, if set, returns "away" or "read-only" for /readyz to show, or else nothing. It must not wait.
	DatabaseTrouble func() string
	// JournalBehind, if set, reports whether the journal may have messages that the history lacks.
	JournalBehind func() bool
	// OnErased, if set, is told how many messages an erasure took.
	OnErased func(int)
	// TeamOf returns the team that owns a message name, with fresh from tables that it has just read.
	// It fails if the node cannot tell. Without it, a team's token sends nothing.
	TeamOf  func(ctx context.Context, name string, fresh bool) (string, error)
	Metrics http.Handler
	// NarrowedMetrics answers a team's scrape. Without it, that is refused.
	NarrowedMetrics func(keep func(metrics.Subject) bool) http.Handler
	Logger          *slog.Logger
}

// API is an http.Handler.
type API struct {
	Options
	http.Handler
	uploads uploads
}

func init() { gin.SetMode(gin.ReleaseMode) }

// New returns the API with all its routes.
func New(options Options) *API {
	engine := gin.New()
	engine.ForwardedByClientIP = false
	// A name may hold a slash or a plus, so routes match the escaped path, and param decodes it.
	engine.UseEscapedPath, engine.UnescapePathValues = true, false
	engine.RedirectTrailingSlash, engine.HandleMethodNotAllowed = false, true
	a := &API{Options: options, Handler: engine}
	for _, route := range Routes() {
		engine.Handle(route.Method, route.Path, a.handler(route))
		if route.Method == http.MethodGet {
			engine.HEAD(route.Path, a.handler(route))
		}
	}
	engine.NoRoute(a.handler(Route{Access: Anyone, handle: noRoute}))
	engine.NoMethod(a.handler(Route{Access: Anyone, handle: noMethod}))
	return a
}

// handler takes a request through what all routes have in common.
func (a *API) handler(route Route) gin.HandlerFunc {
	return func(c *gin.Context) {
		r := &request{Context: c, api: a}
		defer r.finish()
		setSafetyHeaders(c.Writer.Header())
		err := a.admit(r, route.Access)
		if err == nil {
			err = route.handle(a, r)
		}
		if err != nil {
			r.fail(err)
		}
	}
}

// finish frees what the request held, and turns a panic into an answer.
func (r *request) finish() {
	if r.upload != nil {
		r.upload.release()
	}
	if cause := recover(); cause != nil {
		r.api.Logger.Error("a request panicked", "route", r.FullPath(), "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
		r.fail(model.Errorf(model.CodeInternal, "this is a bug in jmsg; the node's log has the details"))
	}
}

// withDatabase refuses at once while the database is away, where the handler would wait for a timeout.
func withDatabase(handle handlerFunc) handlerFunc {
	return func(a *API, r *request) error {
		if err := a.Node.Database(r.ctx()); err != nil {
			return err
		}
		return handle(a, r)
	}
}

func noRoute(_ *API, r *request) error {
	return model.Errorf(model.CodeNotFound, "there is no route %.200q; a slash in a name must be written %%2F", r.Request.URL.EscapedPath())
}

func noMethod(_ *API, r *request) error {
	return statusError{http.StatusMethodNotAllowed,
		model.Errorf(model.CodeInvalid, "this route does not take %.20s; use %s", r.Request.Method, r.Writer.Header().Get("Allow"))}
}
