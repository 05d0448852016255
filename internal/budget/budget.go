// Package budget shares a number of bytes among accounts, so that none can take it from the others.
//
// An account gets more only while it would then hold no more than is still free. So one account
// takes at most half of the budget, the next at most a quarter, and a small request finds room.
package budget

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// Budget is safe for use by many goroutines.
type Budget struct {
	limit int64
	// free changes only under mu.
	free    atomic.Int64
	mu      sync.Mutex
	waiters []*waiter
}

type waiter struct {
	account *Account
	bytes   int64
	granted chan struct{}
}

// New returns a budget of limit bytes.
func New(limit int64) *Budget {
	b := &Budget{limit: limit}
	b.free.Store(limit)
	return b
}

// Free is what no account holds.
func (b *Budget) Free() int64 { return b.free.Load() }

// Cost is what a body is charged. It is capped, so that one of any size gets its turn.
func (b *Budget) Cost(body []byte) int64 { return b.CostOf(int64(len(body))) }

// CostOf is Cost for a body of that size.
func (b *Budget) CostOf(bytes int64) int64 { return min(bytes, b.limit/4) }

// Account is one holder's part.
type Account struct {
	budget *Budget
	held   int64
}

// NewAccount returns an account that holds nothing.
func (b *Budget) NewAccount() *Account { return &Account{budget: b} }

func (a *Account) roomLocked() int64 { return max(0, (a.budget.Free()-a.held)/2) }

func (a *Account) addLocked(bytes int64) {
	a.held += bytes
	a.budget.free.Add(-bytes)
}

func (a *Account) tryLocked(bytes int64) bool {
	fits := bytes <= a.roomLocked()
	if fits {
		a.addLocked(bytes)
	}
	return fits
}

// Room is the most that Try would give now.
func (a *Account) Room() int64 {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return a.roomLocked()
}

// Try takes the bytes if there is room.
func (a *Account) Try(bytes int64) bool {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return a.tryLocked(bytes)
}

// Take waits for room, in turn with the others that fit. If ctx ends first, it takes the bytes all the same.
func (a *Account) Take(ctx context.Context, bytes int64) {
	b := a.budget
	b.mu.Lock()
	if a.tryLocked(bytes) {
		b.mu.Unlock()
		return
	}
	w := &waiter{account: a, bytes: bytes, granted: make(chan struct{})}
	b.waiters = append(b.waiters, w)
	b.mu.Unlock()
	select {
	case <-w.granted:
	case <-ctx.Done():
		b.mu.Lock()
		defer b.mu.Unlock()
		if at := slices.Index(b.waiters, w); at >= 0 {
			b.waiters = slices.Delete(b.waiters, at, at+1)
			a.addLocked(bytes)
		}
	}
}

// Add takes the bytes, whether there is room or not. A negative number gives them back.
func (a *Account) Add(bytes int64) {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.addLocked(bytes)
	a.budget.grantLocked()
}

// Release gives bytes back.
func (a *Account) Release(bytes int64) { a.Add(-bytes) }

// Move passes bytes on to another account, whatever that holds.
func (a *Account) Move(bytes int64, to *Account) {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.held, to.held = a.held-bytes, to.held+bytes
	a.budget.grantLocked()
}

func (b *Budget) grantLocked() {
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
		granted := w.account.tryLocked(w.bytes)
		if granted {
			close(w.granted)
		}
		return granted
	})
}
