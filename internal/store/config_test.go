package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/jmsg-relay/jmsg/model"
)

func adding(added model.Rows) ConfigChange {
	return ConfigChange{Edit: func(rows *model.Rows) error {
		rows.Messages = append(rows.Messages, added.Messages...)
		rows.Consumers = append(rows.Consumers, added.Consumers...)
		rows.Queues = append(rows.Queues, added.Queues...)
		return nil
	}}
}

func editRows(t *testing.T, s *Store, user string, edit func(rows *model.Rows)) model.Rows {
	t.Helper()
	result, err := s.Config.Change(t.Context(), ConfigChange{User: user, Edit: func(rows *model.Rows) error {
		edit(rows)
		return nil
	}})
	require.NoError(t, err)
	return result.After
}

func TestEveryColumnKeepsItsValueAlsoZeroAndNull(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *Store) {
		zero, cell := new(int64(0)), strings.Repeat(`'\?😀x`, model.MaxCellBytes/8)
		rows := model.Rows{
			Messages: []model.MessageRow{
				{
					MessageName: "📦", ExchangeName: strings.Repeat("e", 255), Priority: "p", UseDelayRetry: new(false), DelayTime: zero,
					MaxRetryCount: zero, Backoff: new(1.1), MaxDelayTime: new(int64(7)), QueueName: "q", History: "failures", Ordered: new(true),
					ExpireAfter: new(int64(8)),
				},
				{MessageName: "🚚", ExchangeName: "e"}, {MessageName: "resume", ExchangeName: "e"}, {MessageName: "résumé", ExchangeName: "e"},
			},
			Consumers: []model.ConsumerRow{{
				MessageName: strings.Repeat("n", model.MaxNameBytes), URL: strings.Repeat("u", model.MaxURLBytes), TimeOut: zero, Paused: new(true),
				MaxParallel: new(int64(3)), RateLimit: new(0.0001), BreakAfter: new(int64(4)), NoRetryStatus: "400",
				Filter: "f" + cell, SuccessWhen: "w" + cell, Headers: "h" + cell, Secret: "s" + cell, Format: "raw",
				DelayTime: zero, MaxRetryCount: new(int64(9)), Backoff: new(1.5), MaxDelayTime: new(int64(10)), ExpireAfter: new(int64(11)),
				BatchSize: new(int64(12)), BatchWait: new(0.25), Transform: "t" + cell, OAuth: "o" + cell, HoldOnDead: new(true), Adaptive: new(false),
			}, {MessageName: "a", URL: "b"}},
			Queues: []model.QueueRow{{QueueName: strings.Repeat("q", 247), QOS: new(int64(5)), ParallelCount: zero, Nodes: "a,b"}},
		}
		result, err := s.Config.Change(t.Context(), adding(rows))
		require.NoError(t, err)
		assert.Empty(t, result.Before)
		assert.Equal(t, result.Added, result.After)
		assert.Equal(t, result.Added, loadRows(t, s))
		rows.Consumers[0].ID, rows.Consumers[1].ID = 1, 2
		assert.Equal(t, rows.Consumers, result.After.Consumers)

		_, err = s.Config.Change(t.Context(), adding(model.Rows{Messages: rows.Messages[1:2]}))
		assert.ErrorIs(t, err, model.ErrConflict)
	})
}

func TestAnUnreadableCellSpoilsOnlyItsRowAndCanBeMended(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *Store) {
		if s.server != nil {
			runSQL(t, s, "ALTER TABLE MessageConsumersConfig MODIFY TimeOut varchar(20), MODIFY Paused varchar(20), MODIFY RateLimit varchar(20)")
		}
		runSQL(t, s, "INSERT INTO MessageConsumersConfig (MessageName, URL, TimeOut, Paused, RateLimit) VALUES "+
			"('a', 'u', 'soon', 2, 'NaN'), ('a', 'v', ' 5 ', ' TRUE', ''), ('a', 'w', 1.5, 0, ' ')")
		rows := loadRows(t, s)
		var cells []string
		for _, problem := range rows.Unreadable {
			cells = append(cells, fmt.Sprint(problem.Table, problem.ID, problem.Column))
		}
		table := model.TableConsumers
		assert.Equal(t, []string{table + "1TimeOut", table + "1Paused", table + "1RateLimit", table + "3TimeOut"}, cells)
		assert.Equal(t, model.ConsumerRow{ID: 2, MessageName: "a", URL: "v", TimeOut: new(int64(5)), Paused: new(true)}, rows.Consumers[1])

		after := editRows(t, s, "", func(edited *model.Rows) {
			edited.Consumers[0].TimeOut = new(int64(3))
			edited.Unreadable = edited.Unreadable[:2]
		})
		assert.Equal(t, rows.Unreadable[1:2], after.Unreadable)
	})
}

func TestAChangeIsAllOrNothing(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *Store) {
		runSQL(t, s, "INSERT INTO MessageConfig (MessageName, ExchangeName) VALUES ('a', 'e')", "INSERT INTO QueueSetting (QueueName) VALUES ('q')")
		before, refused := loadRows(t, s), errors.New("refused")
		change := ConfigChange{
			Edit: func(rows *model.Rows) error {
				rows.Messages = []model.MessageRow{{MessageName: "a", ExchangeName: "other"}}
				rows.Queues[0].QOS = new(int64(1))
				return nil
			},
			Check: func(old, after model.Rows) error {
				assert.Equal(t, before, old)
				assert.Equal(t, "other", after.Messages[0].ExchangeName)
				return refused
			},
		}
		_, err := s.Config.Change(t.Context(), change)
		require.ErrorIs(t, err, refused)
		change.Check, change.DryRun = nil, true
		result, err := s.Config.Change(t.Context(), change)
		require.NoError(t, err)
		assert.Len(t, result.Added.Messages, 1)
		assert.Equal(t, before, loadRows(t, s))
	})
}

func TestOnlyAQueueThatChangesIsStamped(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *Store) {
		editRows(t, s, "first", func(rows *model.Rows) { rows.Queues = []model.QueueRow{{QueueName: "a"}, {QueueName: "b"}} })
		queues := editRows(t, s, "second", func(rows *model.Rows) {
			rows.Queues = []model.QueueRow{{ID: 1, QueueName: "a"}, {ID: 2, QueueName: "b", Nodes: "n"}}
		}).Queues
		assert.Equal(t, "first", queues[0].LastUpdateUserName)
		assert.Equal(t, "second", queues[1].LastUpdateUserName)
		assert.WithinDuration(t, time.Now(), *queues[1].LastUpdateTime, 10*time.Minute)
	})
}

func TestWritersTakeTurnsAndReadersSeeWholeChanges(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *Store) {
		const writers, changes = 4, 10
		var group errgroup.Group
		for range writers {
			group.Go(func() (err error) {
				for i := 0; i < changes && err == nil; i++ {
					_, err = s.Config.Change(t.Context(), ConfigChange{Edit: func(rows *model.Rows) error {
						name := fmt.Sprint(len(rows.Messages))
						return adding(model.Rows{Messages: []model.MessageRow{{MessageName: name, ExchangeName: "e"}}, Queues: []model.QueueRow{{QueueName: name}}}).Edit(rows)
					}})
				}
				return err
			})
		}
		written := make(chan error, 1)
		go func() { written <- group.Wait() }()
		for len(written) == 0 {
			rows := loadRows(t, s)
			assert.Len(t, rows.Queues, len(rows.Messages))
		}
		require.NoError(t, <-written)
		assert.Len(t, loadRows(t, s).Messages, writers*changes)
	})
}
