package store

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

// erased also checks that a dry run foretells the result.
func erased(t *testing.T, s *Store, request model.EraseRequest) model.EraseResult {
	t.Helper()
	dry := request
	dry.DryRun = true
	foretold, err := s.Revisions.Erase(t.Context(), dry, nil)
	require.NoError(t, err)
	result, err := s.Revisions.Erase(t.Context(), request, nil)
	require.NoError(t, err)
	assert.Equal(t, foretold, result)
	return result
}

func TestAnErasureLeavesOnlyTheIDAndTheOutcome(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		neighbours := deliveredBatch(s, 8)
		targets := append(deliveredBatch(s, 2),
			newRecord(s, "Order", s.Now()), newRecord(s, "Order", s.Now(), model.StateDead, model.StateDelivered),
			newRecord(s, "Order", s.Now(), model.StateWaiting, model.StateRunning), newRecord(s, "Typo", s.Now()))
		for i, record := range targets {
			m := record.Message
			m.Body, m.Meta, m.IdempotencyKey, m.OrderKey, m.TraceState = []byte("secret"), map[string]string{"a": "secret"}, "secret", "secret", "secret"
			record.Tags, record.Token = []model.Tag{"customer:secret", "mail:secret"}, int64(i+1)
		}
		targets[3].Deliveries[0].Attempts[0].Response, targets[3].Deliveries[0].Attempts[0].Error = "secret", "secret"
		write(t, s, append(neighbours, targets...)...)
		require.Contains(t, blockTexts(t, s)[0], "secret")
		running := targets[4].Deliveries[1]

		assert.Equal(t, model.EraseResult{Erased: 6, Cancelled: 2, Running: 1}, erased(t, s, model.EraseRequest{Tag: "customer:secret"}))
		// The journal brings the records again, and the outcome of the open request.
		write(t, s, targets...)
		running.Attempts = []model.Attempt{{Status: 500, Response: "secret"}}
		conclude(t, s, running)

		var states []string
		for _, record := range targets {
			info := show(t, s, record.Message.ID)
			assert.NotContains(t, fmt.Sprintf("%+v", info), "secret")
			assert.False(t, info.ErasedAt.IsZero())
			states = append(states, fmt.Sprint(info.State, len(info.Deliveries)))
			_, err := s.History.Body(t.Context(), info.ID)
			assert.ErrorContains(t, err, "was erased at")
			_, err = s.Revisions.Replay(t.Context(), model.ReplayRequest{Selection: model.Selection{ID: info.ID, State: model.StateAny}}, shop())
			assert.ErrorContains(t, err, "so it cannot be replayed")
		}
		assert.Equal(t, []string{"delivered2", "delivered2", "delivered0", "dead2", "cancelled2", "dead0"}, states)
		assert.NotContains(t, strings.Join(blockTexts(t, s), ""), "secret")
		assert.Equal(t, "0", countRows(t, s, "jmsg_messages WHERE INSTR(body, 'secret') > 0 OR INSTR(envelope, 'secret') > 0"))
		assert.Equal(t, "0", countRows(t, s, "jmsg_tags WHERE tag <> 'erased'"))
		assert.Equal(t, "8", countPacked(t, s))
		requireBodies(t, s, neighbours)

		assert.Equal(t, model.ReplayResult{Erased: 1}, replayResult(t, s, model.ReplayRequest{Selection: model.Selection{Name: "order"}}))
		assert.Equal(t, model.ReplayResult{Replayed: 16, Repeated: 16, Erased: 8},
			replayResult(t, s, model.ReplayRequest{Selection: model.Selection{Name: "order", State: model.StateAny}}))
		assert.Zero(t, erased(t, s, model.EraseRequest{ID: targets[0].Message.ID}))
	})
}

func TestAnErasureTakesOnlyWhatItNames(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		records := deliveredBatch(s, 10)
		refund := newRecord(s, "Refund", records[3].Message.SentAt, model.StateDelivered)
		records[9].Tags, refund.Tags = []model.Tag{"a:1"}, []model.Tag{"a:1"}
		write(t, s, append(records, refund)...)
		for _, request := range []model.EraseRequest{{}, {Name: "order"}, {Until: s.Now()}, {Tag: " ", Name: "order", Until: s.Now()}} {
			_, err := s.Revisions.Erase(t.Context(), request, nil)
			assert.ErrorIs(t, err, model.ErrInvalid, "%+v", request)
		}
		_, err := s.Revisions.Erase(t.Context(), model.EraseRequest{ID: model.NewID()}, nil)
		assert.ErrorIs(t, err, model.ErrNotFound)
		assert.Zero(t, erased(t, s, model.EraseRequest{ID: records[0].Message.ID, Tag: "a:1"}))
		assert.Equal(t, 1, erased(t, s, model.EraseRequest{Tag: "a:1", Name: "ORDER"}).Erased)
		assert.Equal(t, 6, erased(t, s, model.EraseRequest{Name: "order", Since: records[2].Message.SentAt, Until: records[8].Message.SentAt}).Erased)
		requireBodies(t, s, []*model.Record{records[0], records[1], records[8], refund})
	})
}

func TestAnErasedStandInIsNotReplacedByItsHoldersRecord(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		holder, standIn := keyedRecord(s, "k", 1), keyedRecord(s, "k", 2)
		standIn.Deliveries = nil
		require.True(t, reserved(t, s, holder))
		write(t, s, standIn)
		erased(t, s, model.EraseRequest{ID: holder.Message.ID})
		write(t, s, holder)
		assert.WithinDuration(t, s.Now(), show(t, s, holder.Message.ID).ErasedAt, time.Hour)
		assert.Empty(t, claimDue(t, s, 1))
	})
}
