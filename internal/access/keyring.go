// Package access says who a token or a console login belongs to, and what that caller may do. Each
// node keeps all their hashes in memory, so a request costs no query and outlasts the database.
package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/coalesce"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

const (
	// secretPrefix starts role tokens and cookies, so that scanners can find one that has leaked.
	secretPrefix = "jmsg_"
	// A secret that is not in memory may be new from another node. Looking for it takes at
	// most missTimeout, and the lookups of all callers together are missRest apart.
	missTimeout = 2 * time.Second
	missRest    = 100 * time.Millisecond
)

// AdminGrant is what the admin-token allows.
var AdminGrant = model.Grant{Name: "admin-token", Role: model.RoleAdmin}

var adminCaller = CallerOf(model.Token{Grant: AdminGrant})

var errUnknown = model.Errorf(model.CodeUnauthorized, "the token is not valid: it is mistyped, or was revoked")

// Keyring holds the admin-token, the role tokens and the logins.
type Keyring struct {
	Refusals Refusals

	store     *store.Tokens
	adminHash store.Hash
	refresh   *coalesce.Job
	// keys is nil until they have been read or restored.
	keys atomic.Pointer[keys]
	// installation is nil until it has been read.
	installation atomic.Pointer[Installation]
	// ended has the store.Hash of each login that has ended, but may still be in the database.
	ended   sync.Map
	guesses guesses
	// provider and groups are what AdmitPeople was given.
	provider store.Hash
	groups   []model.Grant
}

type keys struct {
	tokens []store.HashedToken
	byHash map[store.Hash]roleToken
	byID   map[int64]roleToken
	logins map[store.Hash]store.Login
}

// NewKeyring returns a keyring that knows only the admin-token until Refresh or Restore.
func NewKeyring(s *store.Tokens, adminToken string) *Keyring {
	k := &Keyring{store: s, adminHash: hash(adminToken)}
	k.refresh = coalesce.New(k.read)
	return k
}

// Secrets have 130 random bits, so a fast hash is enough.
func hash(secret string) store.Hash { return sha256.Sum256([]byte(secret)) }

func newSecret() string { return secretPrefix + strings.ToLower(rand.Text()) }

// Refresh reads the tokens and logins afresh. Call it every second.
func (k *Keyring) Refresh(ctx context.Context) error { return k.refresh.Do(ctx, 0) }

func (k *Keyring) read(ctx context.Context) error {
	removed := k.removeEnded(ctx)
	tokens, err := k.store.List(ctx)
	if err != nil {
		return err
	}
	logins, err := k.store.Logins(ctx)
	if err != nil {
		return err
	}
	k.keys.Store(newKeys(tokens, logins, k.keys.Load()))
	for _, login := range removed {
		k.ended.Delete(login)
	}
	return nil
}

func newKeys(tokens []store.HashedToken, logins []store.Login, last *keys) *keys {
	all := &keys{tokens, map[store.Hash]roleToken{}, map[int64]roleToken{}, map[store.Hash]store.Login{}}
	for _, token := range tokens {
		held := roleToken{token.Token, last.usageOf(token.Hash)}
		all.byHash[token.Hash], all.byID[token.ID] = held, held
	}
	for _, login := range logins {
		all.logins[login.Hash] = login
	}
	return all
}

// usageOf is new for a token that the keys lack. They may be nil.
func (all *keys) usageOf(token store.Hash) *usage {
	if all != nil && all.byHash[token].usage != nil {
		return all.byHash[token].usage
	}
	return &usage{}
}

// Tokens returns the role tokens as they were last read.
func (k *Keyring) Tokens() []store.HashedToken {
	if all := k.keys.Load(); all != nil {
		return all.tokens
	}
	return nil
}

// Restore puts an earlier run's Tokens in force until the first Refresh.
func (k *Keyring) Restore(tokens []store.HashedToken) {
	k.keys.CompareAndSwap(nil, newKeys(tokens, nil, nil))
}

// ByToken returns who shows a token from an address. It takes its time if that address has tried many.
func (k *Keyring) ByToken(ctx context.Context, secret string, from netip.Addr) (Caller, error) {
	sum := hash(secret)
	if secret != "" && subtle.ConstantTimeCompare(sum[:], k.adminHash[:]) == 1 {
		time.Sleep(k.guesses.right(from, time.Now()))
		return adminCaller, nil
	}
	var err error = errUnknown
	if strings.HasPrefix(secret, secretPrefix) {
		var token roleToken
		token, err = find(ctx, k, errUnknown, func(all *keys) (roleToken, bool) {
			token, ok := all.byHash[sum]
			return token, ok
		})
		if err == nil {
			return k.use(token)
		}
	}
	if model.CodeOf(err) == model.CodeUnauthorized {
		k.Refusals.Wrong.Add(1)
	}
	// The wait outlasts ctx, which a guesser can end by half closing the connection, and still read the answer.
	time.Sleep(k.guesses.wrong(from, sum, time.Now()))
	return Caller{}, err
}

func find[T any](ctx context.Context, k *Keyring, unknown error, look func(*keys) (T, bool)) (none T, _ error) {
	if all := k.keys.Load(); all != nil {
		if found, ok := look(all); ok {
			return found, nil
		}
	}
	ctx, cancel := context.WithTimeout(ctx, missTimeout)
	defer cancel()
	if k.refresh.Do(ctx, missRest) != nil {
		// A sender gives up on a 401, and the token may be good. Whoever asks is a stranger, and is not told the cause.
		return none, model.Errorf(model.CodeUnavailable, "this node does not know the token, and cannot ask the database now")
	}
	if found, ok := look(k.keys.Load()); ok {
		return found, nil
	}
	return none, unknown
}
