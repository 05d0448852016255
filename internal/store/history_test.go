package store

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	billingURL = "http://user:xxxxx@billing/?a=1&b=2"
	mailURL    = "http://mail/"
)

type noExpressions struct{}

func (noExpressions) Filter(string) (model.Filter, error)           { return nil, nil }
func (noExpressions) SuccessWhen(string) (model.SuccessWhen, error) { return nil, nil }

// shop has the consumers 1 and 2 for "Order", and 3, at the URL of 1, for "Refund".
func shop() *model.Config {
	return model.NewConfig(model.Rows{
		Messages: []model.MessageRow{{ID: 1, MessageName: "Order", ExchangeName: "e"}, {ID: 2, MessageName: "Refund", ExchangeName: "e"}},
		Consumers: []model.ConsumerRow{
			{ID: 1, MessageName: "Order", URL: "http://user:hunter2@billing/?a=1&b=2"},
			{ID: 2, MessageName: "Order", URL: mailURL},
			{ID: 3, MessageName: "Refund", URL: "http://user:hunter2@billing/?a=1&b=2"},
		},
	}, noExpressions{})
}

// eachHistory has bounds so small that a few messages take many windows and steps. Its batches are packed.
func eachHistory(t *testing.T, test func(t *testing.T, s *Store)) {
	t.Helper()
	t.Parallel()
	eachStore(t, func(t *testing.T, s *Store) {
		s.History.bounds = bounds{window: 9, pageWindow: 7, countWindow: 15, step: 4}
		s.format.current.Store(true)
		test(t, s)
	})
}

// newRecord gives each consumer of the name a delivery in its state, or none if that is empty.
// A name that shop lacks is dead as unknown.
func newRecord(s *Store, name string, sentAt time.Time, states ...model.State) *model.Record {
	m := &model.Message{ID: model.NewID(), Name: name, SentAt: sentAt.Truncate(time.Microsecond), Body: []byte("{}")}
	record, route, now := &model.Record{Message: m}, shop().Route(name), s.Now()
	if route == nil {
		d := model.NewDelivery(m, &model.Consumer{NameKey: model.NameKey(name)}, now)
		d.State, d.Reason = model.StateDead, model.ReasonUnknownMessage
		record.Deliveries = append(record.Deliveries, d)
		return record
	}
	for i, state := range states {
		d := model.NewDelivery(m, route.Consumers[i], now)
		switch d.State = state; state {
		case "":
			continue
		case model.StateRunning:
			d.State, d.Lease, d.DueAt = model.StateWaiting, 7, now.Add(longestLease)
		case model.StateWaiting:
			d.Reason, d.DueAt, d.Tries, d.Spent = model.ReasonRetry, now.Add(time.Hour), 1, 1
		case model.StateDelivered:
			d.Attempts = []model.Attempt{{At: m.SentAt, Status: 200, Node: "n"}}
		case model.StateDead:
			d.Reason, d.Tries, d.Spent, d.Attempts = model.ReasonBadStatus, 4, 4, []model.Attempt{{At: m.SentAt, Status: 500, Response: "no"}}
		}
		record.Deliveries = append(record.Deliveries, d)
	}
	return record
}

func write(t testing.TB, s *Store, records ...*model.Record) {
	t.Helper()
	_, err := s.Deliveries.Write(t.Context(), model.Batch{Records: records})
	require.NoError(t, err)
}

// remember writes a message that is sent now, and returns its ID.
func remember(t *testing.T, s *Store, name string, states ...model.State) model.ID {
	t.Helper()
	record := newRecord(s, name, s.Now(), states...)
	write(t, s, record)
	return record.Message.ID
}

func show(t *testing.T, s *Store, id model.ID) model.MessageInfo {
	t.Helper()
	info, err := s.History.Message(t.Context(), id, shop())
	require.NoError(t, err)
	return info
}

// outline gives a message's deliveries as "consumer:state".
func outline(t *testing.T, s *Store, id model.ID) (deliveries []string) {
	t.Helper()
	for _, d := range show(t, s, id).Deliveries {
		deliveries = append(deliveries, fmt.Sprintf("%d:%s", d.ConsumerID, d.State))
	}
	return deliveries
}

func TestAMessageTakesTheStrongestStateOfItsDeliveries(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		for want, states := range map[string][]model.State{
			"waiting retry":      {model.StateDead, model.StateWaiting},
			"waiting ":           {model.StateRunning, model.StateDelivered},
			"dead bad_status":    {model.StateCancelled, model.StateDead},
			"cancelled ":         {model.StateDelivered, model.StateCancelled},
			"delivered ":         {model.StateDelivered, model.StateDelivered},
			"delivered filtered": {},
		} {
			info := show(t, s, remember(t, s, "Order", states...))
			assert.Equal(t, want, fmt.Sprint(info.State, " ", info.Reason))
			require.Len(t, info.Deliveries, len(states))
			for i, d := range info.Deliveries {
				assert.Equal(t, states[i], d.State)
				assert.Equal(t, states[i] == model.StateWaiting, d.NextAt != nil)
				assert.NotNil(t, d.Attempts)
			}
		}
		unknown := show(t, s, remember(t, s, "Typo"))
		assert.Equal(t, model.ReasonUnknownMessage, unknown.Reason)
		assert.Equal(t, []model.DeliveryInfo{}, unknown.Deliveries)

		_, err := s.History.Message(t.Context(), model.NewID(), shop())
		assert.ErrorIs(t, err, model.ErrNotFound)
		_, err = s.History.Body(t.Context(), model.NewID())
		assert.ErrorIs(t, err, model.ErrNotFound)
	})
}

func TestAMessageListsTodaysConsumersThatItIsNotFor(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		assert.Equal(t, []model.Omission{{ConsumerID: 2, URL: mailURL}}, show(t, s, remember(t, s, "Order", model.StateDead)).NotFor)
		renumbered := newRecord(s, "Order", s.Now(), model.StateDead, model.StateDelivered)
		renumbered.Deliveries[1].ConsumerID = 9
		write(t, s, renumbered)
		assert.Empty(t, show(t, s, renumbered.Message.ID).NotFor)
	})
}

func TestHasFindsADeliveryInAStateThatAnotherOutranks(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		remember(t, s, "Order", model.StateWaiting, model.StateDelivered)
		id := remember(t, s, "Order", model.StateWaiting, model.StateDead)
		assert.Empty(t, allMessages(t, s, model.MessageQuery{State: model.StateDead}))
		for _, name := range []string{"", "order"} {
			found := allMessages(t, s, model.MessageQuery{Name: name, Has: " Dead"})
			require.Len(t, found, 1)
			assert.Equal(t, id, found[0].ID)
		}
		for _, query := range []model.MessageQuery{{Has: model.StateDelivered}, {Has: model.StateDead, State: model.StateDead}} {
			_, err := s.History.Messages(t.Context(), query, shop())
			assert.ErrorIs(t, err, model.ErrInvalid)
		}
	})
}

func TestBodiesComeBackByteForByte(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		for _, body := range [][]byte{nil, bytes.Repeat([]byte("\x00\xff'\\"), 65536/4)} {
			record := newRecord(s, "Order", s.Now())
			record.Message.Body, record.Message.ContentType = body, "image/png"
			write(t, s, record)
			got, err := s.History.Body(t.Context(), record.Message.ID)
			require.NoError(t, err)
			assert.True(t, bytes.Equal(body, got.Bytes))
			assert.Equal(t, "image/png", got.ContentType)
			assert.False(t, got.Cut)
		}
	})
}

func TestURLsAreTodaysWhileWaitingAndNeverHoldAPassword(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		moved := newRecord(s, "Order", s.Now(), model.StateWaiting, model.StateDead)
		moved.Deliveries[0].URL, moved.Deliveries[1].URL = "http://old/", "http://old/"
		to, err := model.ParseURL("http://user:hunter2@tasks/end")
		require.NoError(t, err)
		callback := model.NewCallback(newRecord(s, "task", s.Now()).Message, to, s.Now())
		write(t, s, moved, &callback)

		deliveries := show(t, s, moved.Message.ID).Deliveries
		assert.Equal(t, []string{billingURL, "http://old/"}, []string{deliveries[0].URL, deliveries[1].URL})
		for url, want := range map[model.ConsumerChoice]int{"http://old/": 2, " http://MAIL/ ": 1, "http://user:hunter2@tasks/end": 1} {
			found := allDeliveries(t, s, model.Selection{Consumer: url}, 5)
			assert.Len(t, found, want, url)
			assert.NotContains(t, fmt.Sprint(found), "hunter2")
		}
	})
}

func TestAKeyFindsItsMessagesUnderEveryName(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		var records []*model.Record
		for i := range 60 {
			record := newRecord(s, fmt.Sprint("Name", i%20), s.Now())
			m := record.Message
			m.IdempotencyKey = []string{"42", "a", "A"}[i/20]
			m.ID = model.KeyedID(m.Name, m.IdempotencyKey)
			record.Deliveries[0].MessageID = m.ID
			records = append(records, record)
		}
		write(t, s, records...)
		assert.Len(t, allMessages(t, s, model.MessageQuery{Key: " 42 ", Limit: 7}), 20)
		assert.Empty(t, allMessages(t, s, model.MessageQuery{Key: "42", State: model.StateWaiting}))
		found := allMessages(t, s, model.MessageQuery{Key: "a", Name: "NAME7"})
		require.Len(t, found, 1)
		assert.Equal(t, records[27].Message.ID, found[0].ID)
	})
}

func TestABadQueryNamesItsField(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		for field, query := range map[string]model.DeliveryQuery{
			"limit":    {Limit: model.MaxPageSize + 1},
			"cursor":   {Cursor: "abc"},
			"state":    {Selection: model.Selection{State: "failed"}},
			"consumer": {Selection: model.Selection{Consumer: "billing"}},
			"until":    {Selection: model.Selection{Since: s.Now(), Until: s.Now().Add(-time.Hour)}},
		} {
			_, err := s.History.Deliveries(t.Context(), query, shop())
			var refusal *model.Error
			require.ErrorAs(t, err, &refusal)
			assert.Equal(t, field, refusal.Field)
		}
	})
}

func allPages[T any](t *testing.T, limit int, get func(cursor string) (model.Page[T], error)) (items []T) {
	t.Helper()
	for cursor := ""; ; {
		page, err := get(cursor)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page.Items), cmp.Or(limit, model.DefaultPageSize))
		if items, cursor = append(items, page.Items...), page.Next; cursor == "" {
			return items
		}
	}
}

func allMessages(t *testing.T, s *Store, query model.MessageQuery) []model.MessageInfo {
	t.Helper()
	return allPages(t, query.Limit, func(cursor string) (model.Page[model.MessageInfo], error) {
		query.Cursor = cursor
		return s.History.Messages(t.Context(), query, shop())
	})
}

func allDeliveries(t *testing.T, s *Store, selection model.Selection, limit int) []model.DeliveryInfo {
	t.Helper()
	return allPages(t, limit, func(cursor string) (model.Page[model.DeliveryInfo], error) {
		return s.History.Deliveries(t.Context(), model.DeliveryQuery{Selection: selection, Limit: limit, Cursor: cursor}, shop())
	})
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomHistory writes messages of which many share a sending time, and returns them newest first.
func randomHistory(t *testing.T, s *Store, random *rand.Rand, start time.Time) []*model.Record {
	t.Helper()
	var records []*model.Record
	for range 70 {
		name, states := oneOf(random, "Order", "Order", "Order", "Refund", "Typo"), make([]model.State, 2)
		for i := range states {
			states[i] = oneOf(random, "", model.StateWaiting, model.StateRunning, model.StateDelivered, model.StateDelivered, model.StateDead, model.StateCancelled)
		}
		if name != "Order" {
			states = states[:1]
		}
		records = append(records, newRecord(s, name, start.Add(time.Duration(random.IntN(12))*time.Microsecond), states...))
	}
	write(t, s, records...)
	slices.SortFunc(records, func(a, b *model.Record) int {
		return cmp.Or(b.Message.SentAt.Compare(a.Message.SentAt), cmp.Compare(b.Message.ID.String(), a.Message.ID.String()))
	})
	return records
}

func TestListsAgreeWithAPlainFilterOverEverything(t *testing.T) {
	eachHistory(t, func(t *testing.T, s *Store) {
		random, start := rand.New(rand.NewPCG(1, 2)), s.Now().Truncate(time.Second)
		records, states, hits := randomHistory(t, s, random, start), map[model.ID]model.State{}, 0
		for _, record := range records {
			states[record.Message.ID] = show(t, s, record.Message.ID).State
		}
		for range 60 {
			asked := model.Selection{
				Name:     oneOf(random, "", "", " ORDER", "refund", "typo"),
				Consumer: oneOf[model.ConsumerChoice](random, "", "", "", "0", "1", "2", "3", billingURL, mailURL),
				State:    oneOf(random, "", model.StateWaiting, model.StateRunning, model.StateDelivered, model.StateDead, model.StateCancelled),
				Reason:   oneOf(random, "", "", "", "", model.ReasonBadStatus),
				Since:    oneOf(random, time.Time{}, start.Add(3*time.Microsecond)),
				Until:    oneOf(random, time.Time{}, start.Add(9*time.Microsecond)),
			}
			limit := oneOf(random, 3, 7, 0)
			wantMessages, wantDeliveries := plainFilter(records, states, asked, s.Now())
			var messages, deliveries []string
			for _, d := range allDeliveries(t, s, asked, limit) {
				deliveries = append(deliveries, fmt.Sprint(d.MessageID, d.ConsumerID))
			}
			require.Equal(t, wantDeliveries, deliveries, "%+v", asked)
			if hits += len(deliveries); asked.State == model.StateRunning {
				continue
			}
			for _, m := range allMessages(t, s, model.MessageQuery{Name: asked.Name, State: asked.State, Since: asked.Since, Until: asked.Until, Limit: limit}) {
				messages = append(messages, m.ID.String())
			}
			require.Equal(t, wantMessages, messages, "%+v", asked)
		}
		assert.Greater(t, hits, 100)
	})
}

func plainFilter(records []*model.Record, states map[model.ID]model.State, asked model.Selection, now time.Time) (messages, deliveries []string) {
	for _, record := range records {
		m := record.Message
		if asked.Name != "" && model.NameKey(asked.Name) != model.NameKey(m.Name) || m.SentAt.Before(asked.Since) || !asked.Until.IsZero() && !m.SentAt.Before(asked.Until) {
			continue
		}
		if asked.State == "" || asked.State == states[m.ID] {
			messages = append(messages, m.ID.String())
		}
		for _, d := range record.Deliveries {
			if slices.Contains([]model.State{"", stateOf(&d, now)}, asked.State) && slices.Contains([]model.Reason{"", d.Reason}, asked.Reason) &&
				slices.Contains([]string{"", d.URL, fmt.Sprint(d.ConsumerID)}, string(asked.Consumer)) {
				deliveries = append(deliveries, fmt.Sprint(m.ID, d.ConsumerID))
			}
		}
	}
	return messages, deliveries
}
