package store

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

func countRows(t *testing.T, s *Store, table string) string {
	t.Helper()
	return selectText(t, s.db, "SELECT COUNT(*) FROM "+table)
}

func TestATagAndAnOrderKeyNarrowEveryListAsAPlainFilterWould(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		random, start := rand.New(rand.NewPCG(7, 8)), s.Now().Truncate(time.Second)
		records := map[model.ID]*model.Record{}
		var batch []*model.Record
		for i := range 60 {
			state := oneOf(random, model.StateDelivered, model.StateDelivered, model.StateWaiting, model.StateDead)
			record := newRecord(s, oneOf(random, "Order", "Refund"), start.Add(time.Duration(i/3)*time.Microsecond), state)
			record.Tags = oneOf[[]model.Tag](random, nil, []model.Tag{"customer:1"}, []model.Tag{"customer:1", "shop:a"}, []model.Tag{"customer:11", "shop:A"})
			record.Message.OrderKey = oneOf(random, "", "k", "kk", `<"k">`)
			record.Message.Meta = map[string]string{"order": "k"}
			records[record.Message.ID], batch = record, append(batch, record)
		}
		write(t, s, batch...)
		require.NotEqual(t, "0", countPacked(t, s))
		hits := 0
		for range 16 {
			tag, orderKey := oneOf[model.Tag](random, "", "customer:1", "customer:1", "shop:a"), oneOf(random, "", "k", `<"k">`)
			typed := model.Tag(strings.Replace(string(tag), "customer:", " Customer : ", 1))
			lacks := func(id model.ID) bool {
				return tag != "" && !slices.Contains(records[id].Tags, tag) || orderKey != "" && records[id].Message.OrderKey != orderKey
			}
			asked := model.Selection{Name: oneOf(random, "", "order"), State: oneOf(random, "", model.StateDelivered, model.StateDead, model.StateWaiting)}
			want := slices.DeleteFunc(allMessages(t, s, model.MessageQuery{Name: asked.Name, State: asked.State}), func(m model.MessageInfo) bool { return lacks(m.ID) })
			got := allMessages(t, s, model.MessageQuery{Name: asked.Name, State: asked.State, Tag: typed, OrderKey: orderKey, Limit: 5})
			require.Equal(t, fmt.Sprint(want), fmt.Sprint(got), "%+v %q %q", asked, tag, orderKey)
			for _, m := range got {
				require.Equal(t, records[m.ID].Tags, m.Tags)
			}
			asked.Consumer = oneOf[model.ConsumerChoice](random, "", "1")
			deliveries := slices.DeleteFunc(allDeliveries(t, s, asked, 0), func(d model.DeliveryInfo) bool { return lacks(d.MessageID) })
			asked.Tag, asked.OrderKey = typed, orderKey
			require.ElementsMatch(t, deliveries, allDeliveries(t, s, asked, 3), "%+v", asked)
			hits += len(got)
		}
		assert.Greater(t, hits, 30)

		dead := len(allDeliveries(t, s, model.Selection{Tag: "shop:a", State: model.StateDead}, 0))
		assert.Equal(t, dead, replayed(t, s, model.Selection{Tag: "shop:a"}, ""))
		waiting := len(allDeliveries(t, s, model.Selection{OrderKey: "k", State: model.StateWaiting}, 0))
		assert.Equal(t, waiting, cancelled(t, s, model.Selection{OrderKey: "k"}))
		assert.Positive(t, dead*waiting)
		for _, tag := range []model.Tag{"4711", "customer:", ":1", erasedTag} {
			_, err := s.History.Messages(t.Context(), model.MessageQuery{Tag: tag}, shop())
			assert.ErrorIs(t, err, model.ErrInvalid, tag)
		}
	})
}

func TestATagIsReadFromItsIndexInOrder(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		records := deliveredBatch(s, 200)
		for i, record := range records {
			record.Tags = []model.Tag{model.Tag(fmt.Sprint("customer:", i%20))}
		}
		write(t, s, records...)
		found, err := s.History.searchMessages(t.Context(), model.MessageQuery{Tag: "customer:7"}, "", "", nil)
		require.NoError(t, err)
		require.NoError(t, found.openWindow(s.db.WithContext(t.Context()), 50))
		explain, wanted := "EXPLAIN QUERY PLAN", "SEARCH t USING COVERING INDEX jmsg_tags_tag (tag=? AND sent_at>? AND sent_at<?)"
		if s.server != nil {
			explain, wanted = "EXPLAIN FORMAT=JSON", `"key": "jmsg_tags_tag"`
		}
		p, plan := found.window, ""
		query := p.within(found.rest).between(explain+" SELECT t.sent_at, t.id FROM "+p.from+" WHERE ", " ORDER BY t.sent_at DESC, t.id DESC LIMIT 51")
		require.NoError(t, each(s.db.WithContext(t.Context()), query.text, query.args, func(rows *sql.Rows) error {
			var line string
			columns := []any{new(int), new(int), new(int), &line}
			if s.server != nil {
				columns = columns[3:]
			}
			err := rows.Scan(columns...)
			plan += line + "\n"
			return err
		}))
		unwanted := `SCAN|TEMP B-TREE|"access_type": "(ALL|index)"|filesort": (true|\{)`
		if strings.Contains(plan, "index_access_type") { // MySQL 9's form
			wanted, unwanted = `"index_name": "jmsg_tags_tag"`, `"access_type": "(table|sort)"|"index_scan"`
		}
		assert.Contains(t, plan, wanted)
		assert.NotRegexp(t, unwanted, plan)
	})
}

func TestTagsGoWithTheirMessages(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		records := append(deliveredBatch(s, 12), newRecord(s, "Order", s.Now(), model.StateCancelled), newRecord(s, "Order", s.Now(), model.StateDead))
		for _, record := range records {
			record.Tags = []model.Tag{"a:1", "b:2"}
		}
		write(t, s, records...)
		write(t, s, records...)
		runSQL(t, s, fmt.Sprintf("DELETE FROM jmsg_messages WHERE id = x'%x'", records[3].Message.ID[:]))
		assert.Len(t, allMessages(t, s, model.MessageQuery{Tag: "a:1"}), 13)
		passTime(s, 8*day)
		assert.Equal(t, 12, pruned(t, s, 7*day, 30*day))
		assert.Equal(t, "2", countRows(t, s, "jmsg_tags"), "only the dead message's are left")
	})
}

func TestAStandInLeavesNoTagToItsHoldersRecord(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		holder, standIn := keyedRecord(s, "k", 1), keyedRecord(s, "k", 2)
		holder.Tags, standIn.Tags = []model.Tag{"copy:first"}, []model.Tag{"copy:second"}
		require.True(t, reserved(t, s, holder))
		write(t, s, standIn)
		write(t, s, holder)
		assert.Equal(t, holder.Tags, show(t, s, holder.Message.ID).Tags)
		assert.Equal(t, "1", countRows(t, s, "jmsg_tags"))
	})
}
