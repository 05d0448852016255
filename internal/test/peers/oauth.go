package peers

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-oauth2/oauth2/v4"
	"github.com/go-oauth2/oauth2/v4/manage"
	"github.com/go-oauth2/oauth2/v4/models"
	"github.com/go-oauth2/oauth2/v4/server"

	"github.com/jmsg-relay/jmsg/model"
)

// ClientSecret needs escapes in a form.
const ClientSecret = "s3cr+t/of=the client"

// OAuthServer is go-oauth2's, with one client. It takes the secret in the form only.
type OAuthServer struct {
	// Client has all that a row needs.
	Client model.OAuth
	// Down makes it answer 503.
	Down atomic.Bool
	// Issued counts the tokens.
	Issued atomic.Int32

	server *server.Server
	store  store
}

// NewOAuthServer starts one whose tokens last that long.
func NewOAuthServer(t testing.TB, life time.Duration) *OAuthServer {
	s, manager := &OAuthServer{}, manage.NewDefaultManager()
	manager.MapClientStorage(&s.store)
	manager.MapTokenStorage(&s.store)
	manager.SetClientTokenCfg(&manage.Config{AccessTokenExp: life})
	s.server = server.NewDefaultServer(manager)
	s.server.SetClientInfoHandler(server.ClientFormHandler)
	s.server.SetExtensionFieldsHandler(func(oauth2.TokenInfo) map[string]any {
		s.Issued.Add(1)
		return nil
	})
	url := Consumer{}.Start(t, func(w http.ResponseWriter, r *http.Request) {
		if s.Down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		_ = s.server.HandleTokenRequest(w, r) // it fails only if the client has gone
	})
	s.Client = model.OAuth{TokenURL: url + "/token", ClientID: "jmsg", ClientSecret: ClientSecret}
	return s
}

// Protect lets only requests with a live token reach the handler.
func (s *OAuthServer) Protect(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, err := s.server.ValidationBearerToken(r); err != nil {
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		handler(w, r)
	}
}

// Revoke ends all tokens so far.
func (s *OAuthServer) Revoke() { s.store.tokens.Clear() }

// store has what client credentials need. The library's own leaves a goroutine running.
type store struct {
	oauth2.TokenStore
	tokens sync.Map
}

func (*store) GetByID(context.Context, string) (oauth2.ClientInfo, error) {
	return &models.Client{ID: "jmsg", Secret: ClientSecret}, nil
}

func (s *store) Create(_ context.Context, token oauth2.TokenInfo) error {
	s.tokens.Store(token.GetAccess(), token)
	return nil
}

func (s *store) GetByAccess(_ context.Context, access string) (oauth2.TokenInfo, error) {
	stored, _ := s.tokens.Load(access)
	token, _ := stored.(oauth2.TokenInfo)
	return token, nil
}
