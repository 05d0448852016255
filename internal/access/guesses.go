package access

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/jmsg-relay/jmsg/internal/store"
)

const (
	// An address has freeGuesses, and gets one back in each guessReturns. Without one, its answers wait for guessDelay.
	freeGuesses  = 10
	guessReturns = 6 * time.Second
	guessDelay   = time.Second
	// trustLasts is how long an address that has shown the admin-token can show it again without a wait.
	trustLasts = time.Hour
	// Beyond maxGuessers, addresses share one record, which is never trusted.
	maxGuessers = 10_000
	// rememberedGuesses lets a few clients behind one proxy repeat their revoked tokens.
	rememberedGuesses = 8
)

// guesses slows an address that tries many tokens. It refuses nobody, and no wait is longer for there being others.
type guesses struct {
	mu       sync.Mutex
	by       map[netip.Prefix]*guesser
	overflow guesser
	sweptAt  time.Time
}

type guesser struct {
	// free is nil before the first wrong token.
	free                      *rate.Limiter
	latest                    []store.Hash
	trustedFrom, trustedUntil time.Time
}

// wrong returns how long the refusal of a token must wait. To repeat one spends no guess.
func (g *guesses) wrong(from netip.Addr, token store.Hash, now time.Time) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	who := g.guesserLocked(from, now)
	if who.freeAt(now) < 1 {
		return guessDelay
	}
	if !slices.Contains(who.latest, token) {
		who.latest = append(who.latest[max(0, len(who.latest)-rememberedGuesses+1):], token)
		if who.free == nil {
			who.free = rate.NewLimiter(rate.Every(guessReturns), freeGuesses)
		}
		who.free.AllowN(now, 1)
	}
	return 0
}

// right returns how long the admin-token, the only one that people choose, must wait. If it never did, a
// guesser could take silence for a refusal, and hang up.
func (g *guesses) right(from netip.Addr, now time.Time) (wait time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	who := g.guesserLocked(from, now)
	trusted := now.Before(who.trustedUntil)
	if !trusted {
		who.trustedFrom = now.Add(guessDelay) // a second request must not tell what the first still keeps back
	}
	if (!trusted || now.Before(who.trustedFrom)) && who.freeAt(now) < 1 {
		wait = guessDelay
	}
	if who != &g.overflow {
		who.trustedUntil = now.Add(trustLasts)
	}
	return wait
}

func (who *guesser) freeAt(now time.Time) float64 {
	if who.free == nil {
		return freeGuesses
	}
	return who.free.TokensAt(now)
}

func (g *guesses) guesserLocked(from netip.Addr, now time.Time) *guesser {
	// One IPv6 host commonly has a whole /64.
	from = from.Unmap()
	network, _ := from.Prefix(min(from.BitLen(), 64))
	if who := g.by[network]; who != nil {
		return who
	}
	if now.Sub(g.sweptAt) >= guessReturns {
		g.sweptAt = now
		maps.DeleteFunc(g.by, func(_ netip.Prefix, who *guesser) bool {
			return !now.Before(who.trustedUntil) && who.freeAt(now) >= freeGuesses
		})
	}
	if len(g.by) >= maxGuessers {
		return &g.overflow
	}
	if g.by == nil {
		g.by = map[netip.Prefix]*guesser{}
	}
	g.by[network] = &guesser{}
	return g.by[network]
}
