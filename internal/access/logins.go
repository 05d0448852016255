package access

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"time"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// LoginLifetime is how long a console login lasts.
const LoginLifetime = 12 * time.Hour

var errLoggedOut = model.Errorf(model.CodeUnauthorized, "the login has ended: log in again")

// LogIn returns a cookie that stands for the token on every node, so that the browser never keeps the token.
func (k *Keyring) LogIn(ctx context.Context, token model.Token) (string, error) {
	cookie := newSecret()
	login := store.Login{Hash: hash(cookie), TokenID: token.ID, Proof: k.proof(cookie), ExpiresAt: k.store.Now().Add(LoginLifetime)}
	if err := k.store.AddLogin(ctx, login); err != nil {
		return "", err
	}
	return cookie, nil
}

// proof changes with the admin-token. The database lacks the cookie, so its rows give no way to guess that token.
func (k *Keyring) proof(cookie string) store.Hash {
	mac := hmac.New(sha256.New, []byte(cookie))
	mac.Write(k.adminHash[:])
	return store.Hash(mac.Sum(nil))
}

// ByCookie returns the token that a login was made with.
func (k *Keyring) ByCookie(ctx context.Context, cookie string) (model.Token, error) {
	return k.find(ctx, cookie, errLoggedOut, func(all *keys) (model.Token, bool) {
		login, ok := all.logins[hash(cookie)]
		if !ok || !k.store.Now().Before(login.ExpiresAt) {
			return model.Token{}, false
		}
		if login.TokenID == 0 {
			return model.Token{Grant: AdminGrant}, login.Proof == k.proof(cookie)
		}
		token, ok := all.byID[login.TokenID]
		return token, ok
	})
}

// LogOut ends a login.
func (k *Keyring) LogOut(ctx context.Context, cookie string) error {
	if err := k.store.RemoveLogin(ctx, hash(cookie)); err != nil {
		return err
	}
	return k.Refresh(ctx)
}
