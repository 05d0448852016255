package receiver_test

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/client/receiver"
	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

func TestAnInboxHandlesEachDeliveryOnce(t *testing.T) {
	// With this parameter, an UPDATE that changes nothing counts its row.
	db, err := sql.Open("mysql", testrig.MySQL(t)+"?clientFoundRows=true")
	require.NoError(t, err)
	defer db.Close()
	ctx := t.Context()
	inboxOf := func(consumer string) *receiver.Inbox {
		inbox, err := receiver.NewInbox(db, receiver.InboxOptions{Consumer: consumer})
		require.NoError(t, err)
		require.NoError(t, inbox.CreateTable(ctx))
		return inbox
	}
	_, err = db.Exec("CREATE TABLE effects (n INT)")
	require.NoError(t, err)
	effects := func() (n int) {
		require.NoError(t, db.QueryRow("SELECT COUNT(*) FROM effects").Scan(&n))
		return n
	}
	act := func(ctx context.Context, tx *sql.Tx, _ receiver.Delivery) error {
		_, err := tx.ExecContext(ctx, "INSERT INTO effects VALUES (1)")
		return err
	}
	inbox, d, failure := inboxOf(""), receiver.Delivery{ID: model.NewID().String()}, errors.New("out of stock")

	require.ErrorIs(t, inbox.Once(func(ctx context.Context, tx *sql.Tx, d receiver.Delivery) error {
		return errors.Join(act(ctx, tx, d), failure)
	})(ctx, d), failure)
	require.Panics(t, func() {
		_ = inbox.Once(func(ctx context.Context, tx *sql.Tx, d receiver.Delivery) error { panic(act(ctx, tx, d)) })(ctx, d)
	})
	require.Zero(t, effects(), "a failure leaves nothing behind")

	var copies sync.WaitGroup
	for range 8 {
		copies.Go(func() { assert.NoError(t, inbox.Once(act)(ctx, d)) })
	}
	copies.Wait()
	require.NoError(t, inbox.Once(act)(ctx, receiver.Delivery{ID: strings.ToUpper(d.ID), Attempt: 2}))
	require.Equal(t, 1, effects(), "repeats do nothing")

	replay := receiver.Delivery{ID: d.ID, Replay: 1}
	require.NoError(t, errors.Join(inbox.Once(act)(ctx, replay), inbox.Once(act)(ctx, replay)))
	require.Equal(t, 2, effects(), "a replay runs once more")

	require.NoError(t, inboxOf("other").Once(act)(ctx, d))
	require.Equal(t, 3, effects(), "another consumer has its own")
	require.ErrorContains(t, inbox.Once(act)(ctx, receiver.Delivery{ID: d.ID + "0"}), "not a message ID")

	_, err = db.Exec("UPDATE jmsg_inbox SET handled_at = handled_at - INTERVAL 2 HOUR WHERE replay = 0")
	require.NoError(t, err)
	pruned, err := inbox.Prune(ctx, time.Hour)
	require.NoError(t, err)
	require.EqualValues(t, 1, pruned, "only this consumer's old row")
	_, err = inbox.Prune(ctx, 30)
	require.ErrorContains(t, err, "at least a minute")
}
