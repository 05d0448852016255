package store

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// deliveredBatch has messages that both consumers took at once. Each has its number in its body and its meta.
func deliveredBatch(s *Store, count int) []*model.Record {
	records, start := make([]*model.Record, count), s.Now().Add(-time.Second)
	for i := range records {
		records[i] = newRecord(s, "orDer", start.Add(time.Duration(i)*time.Millisecond), model.StateDelivered, model.StateDelivered)
		records[i].Token = rand.Int64()
		m := records[i].Message
		m.Body, m.Meta, m.ContentType = fmt.Appendf(nil, "\x00\xff body-%d.", i), map[string]string{"Mark": fmt.Sprintf("meta-%d.", i)}, "image/png"
	}
	return records
}

// halfNoise shrinks to half its size, and no further.
func halfNoise(random *rand.ChaCha8, size int) (body []byte) {
	for noise := make([]byte, 64); len(body) < size; body = append(append(body, noise...), noise...) {
		_, _ = random.Read(noise)
	}
	return body[:size]
}

func countPacked(t *testing.T, s *Store) string {
	t.Helper()
	return selectText(t, s.db, "SELECT COUNT(*) FROM jmsg_messages WHERE "+isPacked)
}

// blockTexts returns all that each block holds, decompressed.
func blockTexts(t *testing.T, s *Store) (texts []string) {
	t.Helper()
	db := s.db.WithContext(t.Context())
	times, err := selectColumn[int64](db, "SELECT DISTINCT recorded_at FROM jmsg_blocks ORDER BY recorded_at")
	require.NoError(t, err)
	for _, recordedAt := range times {
		b, err := readBlock(db, recordedAt, bodies, "")
		require.NoError(t, err)
		texts = append(texts, fmt.Sprintf("%s", b))
	}
	return texts
}

func requireBodies(t *testing.T, s *Store, records []*model.Record) {
	t.Helper()
	for i, record := range records {
		body, err := s.History.Body(t.Context(), record.Message.ID)
		require.NoError(t, err)
		require.True(t, bytes.Equal(record.Message.Body, body.Bytes) && !body.Cut, "body %d", i)
		require.Equal(t, record.Message.ContentType, body.ContentType)
	}
}

func unpackIDs(t *testing.T, s *Store, records ...*model.Record) {
	t.Helper()
	var positions []position
	for _, record := range records {
		positions = append(positions, position{record.Message.SentAt.UnixMicro(), record.Message.ID})
	}
	assert.NoError(t, s.transact(t.Context(), func(tx *gorm.DB) error {
		entries, err := s.History.loadEntries(tx, positions, s.dialect.forUpdate)
		if err != nil {
			return err
		}
		return s.unpack(tx, entries)
	}))
}

func TestAPackedMessageReadsAsOneThatIsNot(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		records := deliveredBatch(s, 12)
		records[0].Message.Body = nil
		records[1].Deliveries = nil
		m := records[2].Message
		m.IdempotencyKey, m.OrderKey, m.ContentEncoding, m.DeliverAt = "k", "o", "gzip", m.SentAt
		m.ID = model.KeyedID(m.Name, "k")
		records[3].Deliveries[1].URL = "http://old/"
		write(t, s, records[:11]...)
		write(t, s, records[11])
		require.Equal(t, "11", countPacked(t, s), "a lone message is not packed")

		answers := func() []any {
			requireBodies(t, s, records)
			return []any{
				allMessages(t, s, model.MessageQuery{Name: "order", Limit: 5}), allMessages(t, s, model.MessageQuery{Key: "k"}),
				allDeliveries(t, s, model.Selection{Consumer: "http://old/"}, 3), allDeliveries(t, s, model.Selection{Consumer: "1"}, 3),
				show(t, s, records[1].Message.ID),
			}
		}
		packed := answers()
		for i, length := range []int{12, 1, 1, 11} {
			assert.Len(t, packed[i], length)
		}
		info := show(t, s, m.ID)
		assert.Equal(t, []any{"orDer", m.Meta, len(m.Body), billingURL, records[2].Deliveries[0].Attempts},
			[]any{info.Name, info.Meta, info.Size, info.Deliveries[0].URL, info.Deliveries[0].Attempts})
		unpackIDs(t, s, records...)
		assert.Equal(t, "0", countPacked(t, s))
		assert.Empty(t, blockTexts(t, s))
		assert.Equal(t, answers(), packed)
	})
}

func TestOnlyWhatEveryConsumerTookAtOnceIsPacked(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		records := deliveredBatch(s, 9)
		records[0] = newRecord(s, "Order", s.Now(), model.StateDelivered, model.StateWaiting)
		records[1].Message.Body = make([]byte, maxBlockBytes)
		records[2].Message.SentAt = s.Now().Add(day)
		records[8].WithoutBody = true
		random := rand.NewChaCha8([32]byte{})
		for _, record := range records[3:8] {
			record.Message.Body = halfNoise(random, maxBlockBytes/3)
		}
		write(t, s, records...)
		assert.Equal(t, "5", countPacked(t, s))
		assert.Len(t, blockTexts(t, s), 3)
		requireBodies(t, s, records[:8])
	})
}

func TestBodiesThatHardlyShrinkStayInTheirRows(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		records, random, noise := deliveredBatch(s, 12), rand.NewChaCha8([32]byte{}), make([]byte, 768)
		for _, record := range records {
			_, _ = random.Read(noise)
			record.Message.Body = base64.StdEncoding.AppendEncode(nil, noise)
		}
		write(t, s, records...)
		assert.Equal(t, "0", countPacked(t, s))
		requireBodies(t, s, records)
	})
}

func TestNothingIsPackedWhileAnOlderNodeMayBeThere(t *testing.T) {
	t.Parallel()
	s := openMySQL(t, testrig.MySQL(t))
	require.NoError(t, s.Schema.Migrate(t.Context()))
	write(t, s, deliveredBatch(s, 10)...)
	assert.Equal(t, "0", countPacked(t, s))
	assert.Empty(t, blockTexts(t, s))
}

func TestACopyOfAPackedMessageIsKnownAndLeavesNothingInABlock(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		first, second := deliveredBatch(s, 5), deliveredBatch(s, 6)
		second[5].Message.ID = first[0].Message.ID
		write(t, s, first...)
		write(t, s, second...)
		write(t, s, first...)
		assert.True(t, second[5].Duplicate)
		assert.False(t, first[0].Duplicate || second[0].Duplicate)
		assert.Len(t, blockTexts(t, s), 2)
		assert.NotContains(t, fmt.Sprint(blockTexts(t, s)), "body-5.")
		requireBodies(t, s, first)
	})
}

func TestAReplayTakesItsMessageOutOfTheBlock(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		records := deliveredBatch(s, 6)
		write(t, s, records...)
		m := records[3].Message
		assert.Equal(t, 1, replayed(t, s, model.Selection{ID: m.ID, State: model.StateDelivered, Consumer: "1"}, ""))
		assert.Equal(t, []string{"1:waiting", "2:delivered"}, outline(t, s, m.ID))

		claimed, _, err := s.Deliveries.Claim(t.Context(), model.Claim{Ref: shop().Consumers[0].Ref, Limit: 9, Lease: 1, Until: s.Now().Add(time.Minute)})
		require.NoError(t, err)
		require.Len(t, claimed, 1)
		assert.Equal(t, []any{m.Name, m.Body, m.Meta}, []any{claimed[0].Message.Name, claimed[0].Message.Body, claimed[0].Message.Meta})

		text := fmt.Sprint(blockTexts(t, s))
		assert.NotRegexp(t, "body-3|meta-3", text)
		assert.Regexp(t, `(?s)meta-4.*body-4`, text)
		requireBodies(t, s, records)

		passTime(s, 2*day)
		assert.Equal(t, 5, pruned(t, s, day, day))
		assert.Empty(t, blockTexts(t, s), "the message that waits keeps no neighbour's body")
		requireBodies(t, s, records[3:4])
	})
}

func TestMessagesLeaveOneBlockAtTheSameTime(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		records, random := deliveredBatch(s, 24), rand.NewChaCha8([32]byte{})
		for _, record := range records {
			record.Message.Body = halfNoise(random, 2*partBytes)
		}
		write(t, s, records...)
		var leaving sync.WaitGroup
		for _, record := range records[:12] {
			leaving.Go(func() { unpackIDs(t, s, record) })
		}
		requireBodies(t, s, records)
		leaving.Wait()
		assert.Equal(t, "12", countPacked(t, s))
		assert.NotRegexp(t, `meta-(\d|1[01])\.`, blockTexts(t, s)[0])
		requireBodies(t, s, records)
	})
}

func TestABlockExpiresWithItsMessagesAndNoSooner(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		write(t, s, deliveredBatch(s, 25)...)
		remember(t, s, "Order", model.StateDelivered)
		passTime(s, time.Hour)
		late, ahead := deliveredBatch(s, 5), deliveredBatch(s, 5)
		late[0].Message.SentAt, ahead[0].Message.SentAt = s.Now().Add(-9*day), s.Now().Add(maxClockLead/2)
		write(t, s, late...)
		write(t, s, ahead...)

		passTime(s, day-time.Minute)
		assert.Equal(t, 26, pruned(t, s, day, time.Minute))
		requireBodies(t, s, late)
		passTime(s, time.Minute+time.Second)
		assert.Equal(t, 5, pruned(t, s, day, day))
		assert.Len(t, blockTexts(t, s), 1)
		requireBodies(t, s, ahead)

		// A node that knows no blocks deletes only rows.
		runSQL(t, s, "DELETE FROM jmsg_messages")
		passTime(s, time.Minute)
		assert.Zero(t, pruned(t, s, day, day))
		assert.Empty(t, blockTexts(t, s))
	})
}

func TestABlockStaysWhileRetentionRestsBeforeOneOfItsRows(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		records := deliveredBatch(s, 5)
		records[0].Message.SentAt = s.Now().Add(-9 * day)
		write(t, s, records...)
		assert.Zero(t, pruned(t, s, day, day))
		s.Retention.pruning.passing = time.Minute
		passTime(s, 2*day)
		count, err := s.Retention.Prune(t.Context(), day, day)
		require.NoError(t, err)
		assert.Equal(t, 4, count)
		requireBodies(t, s, records[:1])
	})
}

func TestADamagedBlockIsNamedAndAMissingOneCountsAsPruned(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		records := deliveredBatch(s, 5)
		write(t, s, records...)
		id := records[0].Message.ID
		for _, damage := range []string{"UPDATE jmsg_blocks SET data = SUBSTR(data, 1, 30) WHERE section = 1", "DELETE FROM jmsg_blocks WHERE section = 1"} {
			runSQL(t, s, damage)
			_, err := s.History.Body(t.Context(), id)
			assert.ErrorContains(t, err, "of jmsg_blocks is damaged")
		}
		runSQL(t, s, "DELETE FROM jmsg_blocks")
		_, err := s.History.Body(t.Context(), id)
		assert.ErrorIs(t, err, model.ErrNotFound)
		assert.Empty(t, allMessages(t, s, model.MessageQuery{}))
	})
}

func FuzzABlockGivesBackWhatWentInAndSurvivesAnythingElse(f *testing.F) {
	f.Add([]byte("Order"), []byte("\x03abc\x00\xff\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, name, data []byte) {
		written := block{{name, []byte("{}"), data, data}, {}, {data, []byte("{}"), name, name}}
		var read block
		for _, sec := range []section{details, bodies} {
			require.NoError(t, read.decode(sec, written.encode(sec)))
			for _, damaged := range [][]byte{data, compressor().EncodeAll(data, nil)} {
				require.NotPanics(t, func() { _ = new(block).decode(sec, damaged) })
			}
		}
		require.Equal(t, fmt.Sprintf("%q", written), fmt.Sprintf("%q", read))
	})
}
