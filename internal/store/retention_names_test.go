package store

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

// mixedBlock packs five orders together with five refunds, and returns both.
func mixedBlock(t *testing.T, s *Store) (orders, refunds []*model.Record) {
	t.Helper()
	records := deliveredBatch(s, 10)
	for _, record := range records[5:] {
		record.Message.Name, record.Message.Body, record.Tags = "Refund", []byte("refunded"), []model.Tag{"a:1"}
	}
	write(t, s, records...)
	require.Len(t, blockTexts(t, s), 1)
	return records[:5], records[5:]
}

// prunedWithRefundsKept prunes as a node with the default settings does.
func prunedWithRefundsKept(t *testing.T, s *Store, keep time.Duration) int {
	t.Helper()
	rows := shop().Rows
	rows.Messages[1].Retention = new(int64(keep.Seconds()))
	config := model.NewConfig(rows, noExpressions{})
	others, err := s.Retention.Prune(t.Context(), 7*day, 30*day, OwnRetentions(config)...)
	require.NoError(t, err)
	own, err := s.Retention.PruneNames(t.Context(), config, 30*day)
	require.NoError(t, err)
	return others + own
}

func TestAShorterRetentionAlsoTakesANamesMessagesOutOfTheirBlocks(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		orders, _ := mixedBlock(t, s)
		remember(t, s, "Refund", model.StateDead)
		remember(t, s, "Refund", model.StateWaiting)
		assert.Zero(t, prunedWithRefundsKept(t, s, time.Hour))
		passTime(s, 2*time.Hour)
		assert.Equal(t, 5, prunedWithRefundsKept(t, s, time.Hour))
		assert.NotContains(t, strings.Join(blockTexts(t, s), ""), "refunded")
		assert.Equal(t, "0", countRows(t, s, "jmsg_tags"))
		requireBodies(t, s, orders)
		passTime(s, 31*day)
		assert.Equal(t, 5+1, prunedWithRefundsKept(t, s, time.Hour))
	})
}

func TestALongerRetentionOutlastsTheBlockAndTheTimeOfTheDead(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		_, refunds := mixedBlock(t, s)
		remember(t, s, "Refund", model.StateDead)
		passTime(s, 40*day)
		assert.Equal(t, 5, prunedWithRefundsKept(t, s, 90*day))
		assert.Empty(t, blockTexts(t, s))
		requireBodies(t, s, refunds)
		assert.Len(t, allMessages(t, s, model.MessageQuery{Tag: "a:1"}), 5)
		passTime(s, 51*day)
		assert.Equal(t, 6, prunedWithRefundsKept(t, s, 90*day))

		apart := deliveredBatch(s, 5)
		for _, record := range apart {
			record.OwnRetention = true
		}
		write(t, s, apart...)
		assert.Equal(t, "0", countPacked(t, s))
	})
}
