package access

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// LoginLifetime is how long a console login lasts.
const LoginLifetime = 12 * time.Hour

var errLoggedOut = model.Errorf(model.CodeUnauthorized, "the login has ended: log in again")

// LogIn returns a cookie that stands for the caller's token on every node, so that the browser never keeps the token.
func (k *Keyring) LogIn(ctx context.Context, caller Caller) (string, error) {
	cookie := newSecret()
	login := store.Login{Hash: hash(cookie), TokenID: caller.TokenID, Proof: proof(cookie, k.adminHash), ExpiresAt: k.store.Now().Add(LoginLifetime)}
	if err := k.store.AddLogin(ctx, login); err != nil {
		return "", err
	}
	return cookie, nil
}

// proof ties a login to the admin-token, or to the provider, that it was made with.
// The database lacks the cookie, so its rows give no way to guess that token.
func proof(cookie string, madeWith store.Hash) store.Hash {
	mac := hmac.New(sha256.New, []byte(cookie))
	mac.Write(madeWith[:])
	return store.Hash(mac.Sum(nil))
}

// ByCookie returns who has logged in. A browser also sends the cookies of
// other installations on the same host, so the first that is known here counts.
func (k *Keyring) ByCookie(ctx context.Context, cookies []string) (Caller, error) {
	cookies = slices.DeleteFunc(slices.Clone(cookies), func(cookie string) bool {
		_, ended := k.ended.Load(hash(cookie))
		return ended || !strings.HasPrefix(cookie, secretPrefix)
	})
	if len(cookies) == 0 {
		return Caller{}, errLoggedOut
	}
	return find(ctx, k, errLoggedOut, func(all *keys) (Caller, bool) {
		for _, cookie := range cookies {
			if caller, ok := k.loggedIn(all, cookie); ok {
				return caller, true
			}
		}
		return Caller{}, false
	})
}

func (k *Keyring) loggedIn(all *keys, cookie string) (Caller, bool) {
	login, ok := all.logins[hash(cookie)]
	switch {
	case !ok || !k.store.Now().Before(login.ExpiresAt):
		return Caller{}, false
	case login.TokenID < 0:
		person := k.personCalled(login.Person, login.Groups)
		return person, len(person.Grants) > 0 && login.Proof == proof(cookie, k.provider)
	case login.TokenID == 0:
		return adminCaller, login.Proof == proof(cookie, k.adminHash)
	}
	token, ok := all.byID[login.TokenID]
	if !ok {
		return Caller{}, false
	}
	caller, err := k.use(token)
	return caller, err == nil
}

// LogOut ends the logins among the cookies, and returns those. On this node they end at once,
// and on the others with the first Refresh that can write to the database.
func (k *Keyring) LogOut(ctx context.Context, cookies []string) (ended []string) {
	ctx, cancel := context.WithTimeout(ctx, missTimeout)
	defer cancel()
	_, _ = k.ByCookie(ctx, cookies) // learns of a login that another node has just made
	all := k.keys.Load()
	if all == nil {
		return nil
	}
	for _, cookie := range cookies {
		if _, known := all.logins[hash(cookie)]; known {
			k.ended.Store(hash(cookie), true)
			ended = append(ended, cookie)
		}
	}
	if len(ended) > 0 {
		_ = k.Refresh(ctx) // if this fails, the next one does the same
	}
	return ended
}

// removeEnded returns the logins that it has taken out of the database. The others wait for the next try.
func (k *Keyring) removeEnded(ctx context.Context) (removed []store.Hash) {
	for key := range k.ended.Range {
		login := key.(store.Hash)
		if k.store.RemoveLogin(ctx, login) != nil {
			break
		}
		removed = append(removed, login)
	}
	return removed
}
