package budget

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func fill(a *Account, size int64) (held int64) {
	for a.Try(size) {
		held += size
	}
	return held
}

func TestGreedyAccountsLeaveRoomForSmallRequests(t *testing.T) {
	b := New(1000)
	assert.EqualValues(t, 500, fill(b.NewAccount(), 50))
	assert.EqualValues(t, 250, fill(b.NewAccount(), 50))
	for range 100 {
		fill(b.NewAccount(), 50)
	}
	assert.EqualValues(t, 50, b.Free())
	assert.True(t, b.NewAccount().Try(10))
}

func TestWhoWaitsGoesBeforeWhoReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(100)
		first, second := b.NewAccount(), b.NewAccount()
		first.Take(t.Context(), 40)
		taken := false
		go func() { second.Take(t.Context(), 40); taken = true }()
		synctest.Wait()
		assert.False(t, taken)
		first.Release(40)
		assert.False(t, first.Try(40))
		synctest.Wait()
		assert.True(t, taken)
	})
}

func TestAWaitThatIsCutShortIsStillCharged(t *testing.T) {
	b := New(100)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	account, other := b.NewAccount(), b.NewAccount()
	account.Take(ended, 90)
	account.Move(90, other)
	assert.EqualValues(t, 5, account.Room())
	other.Release(90)
	assert.EqualValues(t, 100, b.Free())
}

func TestABodyOfAnySizeFitsAnEmptyBudget(t *testing.T) {
	b := New(100)
	assert.True(t, b.NewAccount().Try(b.Cost(make([]byte, 1000))))
}
