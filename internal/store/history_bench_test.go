package store

import (
	"flag"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

var historySize = flag.Int("history", 1_000_000, "messages in the history of BenchmarkHistory")

// BenchmarkHistory asks for what is rare, or absent, among orders that all wait for consumer 1.
func BenchmarkHistory(b *testing.B) {
	for name, open := range map[string]func(*testing.B) (*Store, error){
		"sqlite": func(b *testing.B) (*Store, error) { return OpenSQLite(filepath.Join(b.TempDir(), "jmsg.db")) },
		"mysql":  func(b *testing.B) (*Store, error) { return OpenMySQL(testrig.MySQL(b)) },
	} {
		b.Run(name, func(b *testing.B) {
			s, err := open(b)
			require.NoError(b, err)
			defer s.Close()
			require.NoError(b, s.Schema.Migrate(b.Context()))
			fillHistory(b, s)
			benchmarkLists(b, s)
			benchmarkUpkeep(b, s)
		})
	}
}

func fillHistory(b *testing.B, s *Store) {
	const batch = 1000
	config := model.Rows{}
	for i := range 400 {
		name := fmt.Sprint("name", i)
		config.Messages = append(config.Messages, model.MessageRow{MessageName: name, ExchangeName: "e"})
		config.Consumers = append(config.Consumers, model.ConsumerRow{MessageName: name, URL: mailURL})
		config.Queues = append(config.Queues, model.QueueRow{QueueName: name})
		write(b, s, newRecord(s, name, s.Now()))
	}
	config.Consumers, config.Queues = config.Consumers[:265], config.Queues[:50]
	_, err := s.Config.Change(b.Context(), adding(config))
	require.NoError(b, err)
	write(b, s, newRecord(s, "Refund", s.Now(), model.StateWaiting), newRecord(s, "Order", s.Now(), model.StateRunning, model.StateWaiting))
	for range *historySize / batch {
		records := make([]*model.Record, batch)
		for i := range records {
			records[i] = newRecord(s, "Order", s.Now(), model.StateWaiting, model.StateDelivered)
		}
		write(b, s, records...)
	}
}

func measure[T any](b *testing.B, name string, call func() (T, error)) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			_, err := call()
			require.NoError(b, err)
		}
	})
}

func benchmarkLists(b *testing.B, s *Store) {
	ctx, config := b.Context(), shop()
	for name, query := range map[string]model.MessageQuery{
		"all": {}, "full page": {Limit: model.MaxPageSize}, "name": {Name: "order"}, "key": {Key: "42"}, "dead": {State: model.StateDead},
		"delivered": {State: model.StateDelivered}, "rare name waiting": {Name: "refund", State: model.StateWaiting},
	} {
		measure(b, "messages/"+name, func() (model.Page[model.MessageInfo], error) { return s.History.Messages(ctx, query, config) })
	}
	for name, selection := range map[string]model.Selection{
		"all": {}, "running": {State: model.StateRunning}, "rare consumer": {Consumer: "3"}, "absent URL": {Consumer: "http://none/"},
		"busy consumer waiting": {Consumer: "1", State: model.StateWaiting}, "rare consumer waiting": {Consumer: "2", State: model.StateWaiting},
	} {
		measure(b, "deliveries/"+name, func() (model.Page[model.DeliveryInfo], error) {
			return s.History.Deliveries(ctx, model.DeliveryQuery{Selection: selection}, config)
		})
	}
}

func benchmarkUpkeep(b *testing.B, s *Store) {
	ctx, busy := b.Context(), model.Selection{Consumer: "1", State: model.StateWaiting}
	measure(b, "load configuration", func() (model.Rows, error) { return s.Config.Load(ctx) })
	measure(b, "count uncached", func() (model.Counts, error) { return s.Counts.count(ctx) })
	once := func(name string, call func() (int, error)) {
		began := time.Now()
		count, err := call()
		require.NoError(b, err)
		fmt.Printf("%s/%s: %d in %v\n", b.Name(), name, count, time.Since(began).Round(time.Millisecond))
	}
	replay := func(name string, request model.ReplayRequest) {
		once(name, func() (int, error) {
			result, err := s.Revisions.Replay(ctx, request, shop())
			return result.Replayed, err
		})
	}
	delivered := model.Selection{Name: "order", State: model.StateDelivered}
	replay("dry run of delivered", model.ReplayRequest{Selection: delivered, DryRun: true})
	replay("dry run of a consumer with none", model.ReplayRequest{Selection: model.Selection{Consumer: "3", State: model.StateDelivered}, DryRun: true})
	replay("dry run to another", model.ReplayRequest{Selection: delivered, ToConsumer: "3", DryRun: true})
	replay("dry run", model.ReplayRequest{Selection: busy, DryRun: true})
	replay("replay", model.ReplayRequest{Selection: busy})
	once("cancel", func() (int, error) {
		result, err := s.Revisions.Cancel(ctx, model.CancelRequest{Selection: busy}, shop())
		return result.Cancelled, err
	})
	once("prune", func() (int, error) { return s.Retention.Prune(ctx, time.Microsecond, time.Microsecond) })
}
