package access

import (
	"fmt"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestGuessesAreSlowedAndTheRightTokenIsNeverRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := NewKeyring(nil, "right")
		takes := func(token, from string) time.Duration {
			start := time.Now()
			_, err := k.ByToken(t.Context(), token, netip.MustParseAddr(from))
			assert.Equal(t, token == "right", err == nil)
			return time.Since(start)
		}
		spendGuesses := func(from string) {
			for i := range freeGuesses {
				assert.Zero(t, takes(fmt.Sprint("guess ", i), from))
			}
		}
		for range 3 * freeGuesses {
			assert.Zero(t, takes("revoked", "192.0.2.1"), "a repeat is no guess")
		}

		spendGuesses("2001:db8::1")
		assert.Equal(t, guessDelay, takes("another", "2001:db8::2"))
		assert.Equal(t, guessDelay, takes("another", "2001:db8::2"), "a quick refusal of a repeat would tell as much")
		assert.Zero(t, takes("right", "192.0.2.2"), "from elsewhere")
		go takes("right", "2001:db8::1")
		synctest.Wait()
		assert.Equal(t, guessDelay, takes("right", "2001:db8::1"), "silence must not mean a refusal")
		assert.Zero(t, takes("right", "2001:db8::1"), "once it has shown the token")

		spendGuesses("192.0.2.2")
		assert.Equal(t, guessDelay, takes("another", "192.0.2.2"))
		assert.Zero(t, takes("right", "192.0.2.2"), "behind the same proxy as a guesser")
		time.Sleep(guessReturns)
		assert.Zero(t, takes("one more", "192.0.2.2"))
	})
}

func TestTheRecordOfGuessersIsBounded(t *testing.T) {
	var g guesses
	now, from := time.Now(), netip.MustParseAddr("10.0.0.0")
	for i := range maxGuessers + freeGuesses {
		from = from.Next()
		assert.Zero(t, g.wrong(from, hash(fmt.Sprint(i)), now))
	}
	assert.Len(t, g.by, maxGuessers)
	assert.Equal(t, guessDelay, g.wrong(from.Next(), hash("more"), now))
	assert.Zero(t, g.wrong(from.Next(), hash("more"), now.Add(time.Minute)))
	assert.Len(t, g.by, 1)
}

func TestAnAllowanceHoldsItsRateAfterASecondsWorth(t *testing.T) {
	for perSecond, want := range map[float64]int{100: 100 + 1000, 1: 1 + 10, 0.5: 1 + 5} {
		a, start, taken := Allowance{PerSecond: perSecond, usage: &usage{}}, time.Now(), 0
		for at := time.Duration(0); at <= 10*time.Second; at += time.Millisecond {
			for a.Take(start.Add(at)) == 0 {
				taken++
			}
		}
		assert.Equal(t, want, taken, perSecond)
		now := start.Add(time.Hour)
		a.Owe(500, now)
		wait := a.Take(now)
		assert.Positive(t, a.Take(now.Add(wait-time.Millisecond)))
		assert.Zero(t, a.Take(now.Add(wait)))
	}
}
