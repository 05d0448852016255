package store_test

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/test/storetest"
	"github.com/jmsg-relay/jmsg/model"
)

// waitingBatch has n messages, each with a delivery for ref that is due.
func waitingBatch(s *store.Store, ref model.Ref, n int) (batch model.Batch) {
	for range n {
		m := &model.Message{ID: model.NewID(), Name: "order", Body: []byte("\x00'\\\xff"), SentAt: s.Now().Truncate(time.Microsecond), Meta: map[string]string{"a": "😀"}}
		delivery := model.NewDelivery(m, &model.Consumer{ID: 1, Ref: ref, NameKey: "order"}, s.Now())
		batch.Records = append(batch.Records, &model.Record{Message: m, Deliveries: []model.Delivery{delivery}, Token: 1})
	}
	return batch
}

func writeBatch(t *testing.T, s *store.Store, batch model.Batch) {
	t.Helper()
	_, err := s.Deliveries.Write(t.Context(), batch)
	require.NoError(t, err)
}

func claimUntil(t *testing.T, s *store.Store, lease int64, until time.Time) []model.Claimed {
	claimed, _, err := s.Deliveries.Claim(t.Context(), model.Claim{Ref: 1, Limit: 25, Lease: lease, Until: until})
	assert.NoError(t, err)
	return claimed
}

func TestClaimersNeverShareARow(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		batch := waitingBatch(s, 1, 200)
		writeBatch(t, s, batch)
		writeBatch(t, s, batch) // as after a lost answer
		var claimers sync.WaitGroup
		got := make(chan *model.Message, 1000)
		for lease := range int64(4) {
			claimers.Go(func() {
				for more := true; more; {
					claimed := claimUntil(t, s, lease+1, s.Now().Add(time.Hour))
					for _, c := range claimed {
						got <- c.Message
					}
					more = len(claimed) > 0
				}
			})
		}
		claimers.Wait()
		require.Len(t, got, 200)
		want := map[model.ID]*model.Message{}
		for _, record := range batch.Records {
			want[record.Message.ID] = record.Message
		}
		for range 200 {
			m := <-got
			assert.Equal(t, want[m.ID], m)
			delete(want, m.ID)
		}
	})
}

func TestOnlyTheLatestLeaseChangesARow(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		writeBatch(t, s, waitingBatch(s, 1, 1))
		frozen := claimUntil(t, s, 1, s.Now())[0].Delivery
		current := claimUntil(t, s, 2, s.Now())[0].Delivery

		require.NoError(t, s.Deliveries.Renew(t.Context(), []model.Delivery{frozen}, s.Now().Add(time.Hour)))
		frozen.State, frozen.Lease = model.StateDead, 0
		writeBatch(t, s, model.Batch{Changes: []model.Change{{Delivery: frozen, Lease: 1}}})
		backlog, err := s.Deliveries.Backlog(t.Context())
		require.NoError(t, err)
		require.Len(t, backlog, 1)
		assert.False(t, backlog[0].At.After(s.Now()))

		require.NoError(t, s.Deliveries.Renew(t.Context(), []model.Delivery{current}, s.Now().Add(time.Hour)))
		assert.Empty(t, claimUntil(t, s, 3, s.Now()))
	})
}

func TestTheBacklogListsEveryRefOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		sizes := map[model.Ref]int{-5: 1, 1: 63, 2: 130, 3: 1}
		var want []model.Due
		for ref, size := range sizes {
			batch := waitingBatch(s, ref, size)
			writeBatch(t, s, batch)
			want = append(want, model.Due{Ref: ref, At: batch.Records[0].Deliveries[0].DueAt.Truncate(time.Microsecond)})
		}
		backlog, err := s.Deliveries.Backlog(t.Context())
		require.NoError(t, err)
		assert.ElementsMatch(t, want, backlog)
	})
}

func TestAnUnexpectedCopyIsMarkedAndFailsNoOther(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		first, second := waitingBatch(s, 1, 1), waitingBatch(s, 1, 2)
		second.Records[0].Message.ID, second.Records[0].Token = first.Records[0].Message.ID, 2
		writeBatch(t, s, first)
		writeBatch(t, s, second)
		assert.Equal(t, []bool{true, false}, []bool{second.Records[0].Duplicate, second.Records[1].Duplicate})
		assert.Len(t, claimUntil(t, s, 1, s.Now()), 2)
	})
}

func TestAClaimKeepsToItsBytesAndCanLeaveLapsedLeases(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		writeBatch(t, s, waitingBatch(s, 1, 4)) // of 4 bytes each
		claim := func(c model.Claim) (held []model.Delivery) {
			c.Ref, c.Limit, c.Until = 1, 10, s.Now()
			claimed, _, err := s.Deliveries.Claim(t.Context(), c)
			require.NoError(t, err)
			for _, row := range claimed {
				held = append(held, row.Delivery)
			}
			return held
		}
		first := claim(model.Claim{Lease: 1, MaxBytes: 1})
		require.Len(t, first, 1)
		assert.Len(t, claim(model.Claim{Lease: 2, MaxBytes: 11, SkipLapsed: true}), 2)
		assert.Len(t, claim(model.Claim{Lease: 3, SkipLapsed: true}), 1)
		lost, err := s.Deliveries.LostLeases(t.Context(), first)
		require.NoError(t, err)
		assert.Empty(t, lost)

		assert.Len(t, claim(model.Claim{Lease: 4}), 4)
		lost, err = s.Deliveries.LostLeases(t.Context(), first)
		require.NoError(t, err)
		assert.Equal(t, []model.ID{first[0].ID}, lost)
	})
}

func TestARecordWithoutItsBodyIsNeverSentAsEmpty(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		batch := waitingBatch(s, 1, 1)
		batch.Records[0].WithoutBody = true
		writeBatch(t, s, batch)
		claimed := claimUntil(t, s, 1, s.Now())[0]
		assert.Equal(t, 4, claimed.Delivery.Size)
		assert.Nil(t, claimed.Message)
	})
}
