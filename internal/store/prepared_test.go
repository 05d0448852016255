package store

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// writeRound writes a round batch, newest first, twice. Its bodies are empty, large, and of every byte.
func writeRound(t *testing.T, s *Store, size int) {
	t.Helper()
	records := make([]*model.Record, size)
	for i := range records {
		records[i] = newRecord(s, "order", s.Now().Add(-time.Duration(i)*time.Millisecond), model.StateDelivered)
		records[i].Token = int64(i + 1)
		records[i].Message.Body = bytes.Repeat([]byte{byte(i), '\\', 0xe4}, i%7)
	}
	records[1].Message.Body = bytes.Repeat([]byte{0xff}, 1<<20)
	write(t, s, records...)
	write(t, s, records...)
	for _, record := range records {
		assert.False(t, record.Duplicate)
		body, err := s.History.Body(t.Context(), record.Message.ID)
		require.NoError(t, err)
		require.True(t, bytes.Equal(record.Message.Body, body.Bytes))
	}
	assert.Equal(t, model.StateDelivered, show(t, s, records[0].Message.ID).State)
}

func TestARoundBatchIsKeptByteForByteAndOnlyOnce(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *Store) {
		for _, size := range model.RoundBatches {
			for _, packed := range []bool{false, true} {
				s.format.current.Store(packed)
				writeRound(t, s, size)
			}
		}
		assert.Equal(t, "1920", selectText(t, s.db, "SELECT COUNT(*) FROM jmsg_messages"))
	})
}

func TestAServerThatPreparesNoMoreStatementsStillRecords(t *testing.T) {
	t.Parallel()
	s := openMySQL(t, testrig.PrivateDatabase(t, testrig.DatabaseOptions{Relaxed: true}).DSN())
	require.NoError(t, s.Schema.Migrate(t.Context()))
	runSQL(t, s, "SET GLOBAL max_prepared_stmt_count = 0")
	writeRound(t, s, 64)
	s.format.current.Store(true)
	writeRound(t, s, 64)
	assert.Empty(t, s.inserts.statements)
}
