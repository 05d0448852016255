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

// keyedCopy is a copy of the key's message, which has its own body, and waits for ref 1.
func keyedCopy(s *store.Store, key, body string, token int64) *model.Record {
	record := waitingBatch(s, 1, 1).Records[0]
	m := record.Message
	m.ID, m.Body, m.IdempotencyKey = model.KeyedID("order", key), []byte(body), key
	record.Deliveries[0].MessageID, record.Deliveries[0].Size = m.ID, len(body)
	record.MaybeSeen, record.Token = true, token
	return record
}

func reserve(t *testing.T, s *store.Store, lasts time.Duration, records ...*model.Record) {
	assert.NoError(t, s.Deliveries.Reserve(t.Context(), records, s.Now().Add(lasts)))
}

func writeRecords(t *testing.T, s *store.Store, records ...*model.Record) {
	_, err := s.Deliveries.Write(t.Context(), model.Batch{Records: records})
	assert.NoError(t, err)
}

func claimedBodies(t *testing.T, s *store.Store) (bodies []string) {
	for _, c := range claimUntil(t, s, 99, s.Now().Add(time.Hour)) {
		bodies = append(bodies, string(c.Message.Body))
	}
	return bodies
}

func TestOnlyTheFirstCopyIsReserved(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		first, twin, later := keyedCopy(s, "k", "first", 1), keyedCopy(s, "k", "twin", 2), keyedCopy(s, "k", "later", 3)
		reserve(t, s, time.Hour, first, twin)
		writeRecords(t, s, twin, first)
		reserve(t, s, time.Hour, later)
		writeRecords(t, s, later)
		assert.Equal(t, []bool{true, false, false}, []bool{first.Reserved, twin.Reserved, later.Reserved})
		assert.Equal(t, []bool{false, true, true}, []bool{first.Duplicate, twin.Duplicate, later.Duplicate})
		assert.Equal(t, []string{"first"}, claimedBodies(t, s))
	})
}

func TestACopyStandsInUntilTheReservationsHolderIsRecorded(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		for _, filtered := range []bool{false, true} {
			key := map[bool]string{false: "wanted", true: "filtered"}[filtered]
			first, second := keyedCopy(s, key, "first", 1), keyedCopy(s, key, "second", 2)
			if filtered {
				second.Deliveries = nil
			}
			reserve(t, s, time.Hour, first)
			writeRecords(t, s, second)
			assert.Empty(t, claimedBodies(t, s))
			third := keyedCopy(s, key, "third", 3)
			reserve(t, s, time.Hour, third)
			assert.False(t, third.Reserved)
			writeRecords(t, s, first)
			writeRecords(t, s, third)
			writeRecords(t, s, first, second) // as from a journal that is read twice
			assert.False(t, first.Duplicate)
			assert.Equal(t, []string{"first"}, claimedBodies(t, s))
		}
	})
}

func TestACopyTakesOverAReservationThatHasLapsed(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		first, second := keyedCopy(s, "k", "first", 1), keyedCopy(s, "k", "second", 2)
		reserve(t, s, -time.Second, first)
		writeRecords(t, s, second)
		assert.Equal(t, []string{"second"}, claimedBodies(t, s))
		writeRecords(t, s, first)
		assert.True(t, first.Duplicate)
		assert.Empty(t, claimedBodies(t, s))
	})
}

func TestOfAReservationAndARecordThatRaceOnlyOneIsAttempted(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		for range 40 {
			key := model.NewID().String()
			reserving, recording := keyedCopy(s, key, "a", 1), keyedCopy(s, key, "b", 2)
			var race sync.WaitGroup
			race.Go(func() { reserve(t, s, time.Hour, reserving) })
			race.Go(func() { writeRecords(t, s, recording) })
			race.Wait()
			if reserving.Reserved {
				require.Empty(t, claimedBodies(t, s))
			}
			writeRecords(t, s, reserving)
			require.Len(t, claimedBodies(t, s), 1)
		}
	})
}

func TestOnlyLongForgottenReservationsArePruned(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		reserve(t, s, -8*24*time.Hour, keyedCopy(s, "old", "", 1))
		reserve(t, s, -time.Hour, keyedCopy(s, "recent", "", 2))
		require.NoError(t, s.Deliveries.PruneReservations(t.Context()))
		old, recent := keyedCopy(s, "old", "", 3), keyedCopy(s, "recent", "", 4)
		reserve(t, s, time.Hour, old, recent)
		assert.True(t, old.Reserved)
		assert.False(t, recent.Reserved)
	})
}
