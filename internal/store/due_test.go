package store

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// queryLog counts a store's queries, and the rows that their limits allow.
type queryLog struct {
	gorm.ConnPool
	queries, allowed int
}

func (c *queryLog) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if c.queries++; strings.HasSuffix(query, "LIMIT ?") {
		c.allowed += args[len(args)-1].(int)
	}
	return c.ConnPool.QueryContext(ctx, query, args...)
}

func queriesOf(s *Store, work func()) queryLog {
	counted := &queryLog{ConnPool: s.reader.Statement.ConnPool}
	s.reader.Statement.ConnPool = counted
	defer func() { s.reader.Statement.ConnPool = counted.ConnPool }()
	work()
	return *counted
}

// fillBacklogs gives the refs from 1 on that many waiting rows each, at random times, and returns what they add up to.
func fillBacklogs(t *testing.T, s *Store, sizes ...int) (backlog []model.Due, counts map[model.Ref]model.Count) {
	random, counts := rand.New(rand.NewPCG(1, 2)), map[model.Ref]model.Count{}
	var args []any
	for i, size := range sizes {
		ref, firstDue, firstSent := model.Ref(i+1), int64(1<<40), int64(1<<40)
		for range size {
			id, dueAt, sentAt := model.NewID(), 1+random.Int64N(1<<39), 1+random.Int64N(1<<39)
			args = append(args, id[:], id[:], sentAt, "", 0, 1, int64(ref), "", "waiting", "", dueAt, 0, 0, 0, 0, []byte{0}, []byte{0})
			firstDue, firstSent = min(firstDue, dueAt), min(firstSent, sentAt)
		}
		backlog = append(backlog, model.Due{Ref: ref, At: fromMicros(firstDue)})
		counts[ref] = model.Count{Waiting: int64(size), NextAt: fromMicros(firstDue), OldestAt: fromMicros(firstSent)}
	}
	require.NoError(t, s.transact(t.Context(), func(tx *gorm.DB) error {
		return s.dialect.insert(tx, "jmsg_deliveries",
			"id,message_id,sent_at,name_key,size,consumer_id,ref,url,state,reason,due_at,lease,tries,spent,replays,order_line,attempts", args, "")
	}))
	return backlog, counts
}

func pollBacklog(t *testing.T, s *Store, want []model.Due) queryLog {
	return queriesOf(s, func() {
		backlog, err := s.Deliveries.Backlog(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, backlog)
	})
}

func countBacklog(t *testing.T, s *Store, want map[model.Ref]model.Count) queryLog {
	return queriesOf(s, func() {
		counts, err := s.Counts.count(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, counts.ByRef)
	})
}

func TestManyShortBacklogsTakeFewQueries(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *Store) {
		backlog, counts := fillBacklogs(t, s, slices.Repeat([]int{1}, 2000)...)
		assert.Equal(t, 2, pollBacklog(t, s, backlog).queries)
		assert.Equal(t, 4, countBacklog(t, s, counts).queries)
	})
}

func TestALongBacklogIsNotReadThrough(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s *Store) {
		backlog, _ := fillBacklogs(t, s, 1, 2000, 1)
		assert.Less(t, pollBacklog(t, s, backlog).allowed, 500)
	})
}

func TestBacklogsOfMixedLengthsEachShowTheirFirstAndOldest(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		backlog, counts := fillBacklogs(t, s, 1, 8, 1, 9, 10, 227, 64, 3, 3, 3, 3, 300, 1)
		pollBacklog(t, s, backlog)
		countBacklog(t, s, counts)
	})
}
