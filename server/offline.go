package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jmsg-relay/jmsg/conf"
	"github.com/jmsg-relay/jmsg/internal/secrets"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/topology"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

// These work on the database without a node.

// Migrate brings the schema up to date, and reports whether there was anything to do.
func Migrate(ctx context.Context, settings conf.Settings) (changed bool, err error) {
	if settings.Embedded() {
		if err := os.MkdirAll(settings.DataDir, 0o700); err != nil {
			return false, fmt.Errorf("making data-dir: %w", err)
		}
	}
	return withStore(settings, func(s *store.Store) (bool, error) {
		pending, err := s.Schema.PendingSQL(ctx)
		if err != nil {
			return false, err
		}
		return pending != "", s.Schema.Migrate(ctx)
	})
}

// PendingSQL returns the script that Migrate would run, and changes nothing.
func PendingSQL(ctx context.Context, settings conf.Settings) (string, error) {
	if lacksFile(settings) {
		scratch, err := os.MkdirTemp("", "jmsg-migrate-")
		if err != nil {
			return "", err
		}
		defer os.RemoveAll(scratch)
		settings.DataDir = scratch
	}
	return withStore(settings, func(s *store.Store) (string, error) { return s.Schema.PendingSQL(ctx) })
}

// Findings say what the configuration tables mean.
type Findings struct {
	Messages  int             `json:"messages"`
	Consumers int             `json:"consumers"`
	Queues    []FoundQueue    `json:"queues"`
	Bindings  []FoundBinding  `json:"bindings"`
	Patterns  []FoundPattern  `json:"patterns"`
	Problems  []model.Problem `json:"problems"`
	// Warnings are about rows that are valid, but may not do what was meant.
	Warnings []string `json:"warnings"`
}

// FoundQueue is a queue that the rows mean.
type FoundQueue struct {
	Name          string   `json:"name"`
	QOS           int      `json:"qos"`
	ParallelCount int      `json:"parallelCount"`
	Nodes         []string `json:"nodes"`
}

// FoundBinding is a binding that the rows mean.
type FoundBinding struct {
	Exchange string `json:"exchange"`
	Key      string `json:"key"`
	Queue    string `json:"queue"`
}

// FoundPattern is a consumer's row with a pattern, and the names that it gets.
type FoundPattern struct {
	ID      int64    `json:"id"`
	Pattern string   `json:"pattern"`
	Names   []string `json:"names"`
}

// Check reads the configuration tables, adopted or not, and changes nothing.
func Check(ctx context.Context, settings conf.Settings) (Findings, error) {
	if lacksFile(settings) {
		return Findings{}, fmt.Errorf("there is no %s in %s: name a node's folder with --data-dir, or a database with --mysql-dsn", databaseFile, settings.DataDir)
	}
	rows, err := withStore(settings, func(s *store.Store) (model.Rows, error) { return s.Config.Load(ctx) })
	if err != nil {
		return Findings{}, err
	}
	config := relay.NewConfig(rows)
	warnings := splitOrders(config)
	if settings.SecretsDir != "" {
		folder, err := secrets.Open(settings.SecretsDir)
		if err != nil {
			return Findings{}, err
		}
		config = relay.NewConfigWithSecrets(rows, folder.Read)
	} else if slices.ContainsFunc(rows.Consumers, model.ConsumerRow.UsesSecrets) {
		warnings = append(warnings, "rows refer to secrets, whose files are checked only with --secrets-dir")
	}
	found := Findings{
		Messages: len(config.Routes), Patterns: []FoundPattern{},
		Queues: []FoundQueue{}, Bindings: []FoundBinding{}, Problems: append([]model.Problem{}, config.Problems...),
		Warnings: warnings,
	}
	for row := range model.ByRow(config.Consumers) {
		found.Consumers++
		if c := describeRow(row, model.Counts{}); c.Names != nil {
			found.Patterns = append(found.Patterns, FoundPattern{c.ID, c.MessageName, *c.Names})
		}
	}
	var sources []model.Source
	for _, b := range topology.Bindings(config) {
		found.Bindings, sources = append(found.Bindings, FoundBinding{b.Exchange, b.Key, b.Source.Name()}), append(sources, b.Source)
	}
	for _, name := range queueNames(sources) {
		queue := config.Queue(name)
		found.Queues = append(found.Queues, FoundQueue{name, queue.QOS, queue.ParallelCount, append([]string{}, queue.Nodes...)})
	}
	return found, nil
}

// splitOrders describes each URL whose ordered names lie on different queues, across which a key has no order.
func splitOrders(config *model.Config) []string {
	// For each URL and queue, one name stands for all.
	names := map[string]map[string]string{}
	for _, route := range slices.Backward(config.Routes) {
		for _, consumer := range route.Consumers {
			if route.Ordered && route.Queue != "" {
				if names[consumer.ShownURL] == nil {
					names[consumer.ShownURL] = map[string]string{}
				}
				names[consumer.ShownURL][route.Queue] = route.Name
			}
		}
	}
	warnings := []string{}
	for _, url := range slices.Sorted(maps.Keys(names)) {
		var examples []string
		for _, queue := range slices.Sorted(maps.Keys(names[url])) {
			examples = append(examples, names[url][queue]+" on "+queue)
		}
		if len(examples) > 1 {
			warnings = append(warnings, fmt.Sprintf("%s gets ordered names from different queues (%s), and a key has no order across them; give the names one QueueName",
				url, strings.Join(examples, ", ")))
		}
	}
	return warnings
}

func lacksFile(settings conf.Settings) bool {
	_, err := os.Stat(filepath.Join(settings.DataDir, databaseFile))
	return settings.Embedded() && errors.Is(err, fs.ErrNotExist)
}

func withStore[T any](settings conf.Settings, use func(*store.Store) (T, error)) (result T, err error) {
	if settings.Embedded() && len(settings.AMQPURLs) > 0 {
		return result, errors.New("amqp-url is set and mysql-dsn is not: set both, or neither to use the SQLite file")
	}
	s, err := openStore(settings)
	if err != nil {
		return result, err
	}
	result, err = use(s)
	return result, errors.Join(err, s.Close())
}
