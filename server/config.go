package server

import (
	"cmp"
	"context"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jmsg-relay/jmsg/internal/coalesce"
	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/internal/secrets"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
	"github.com/jmsg-relay/jmsg/relay"
)

const (
	// A request that wants the tables as they are now waits at most freshTimeout for them.
	// Such reads are freshRest apart, however many requests there are.
	freshTimeout = 2 * time.Second
	freshRest    = 100 * time.Millisecond
)

// configuration is what the tables meant when they were last read.
type configuration struct {
	store    *store.Config
	events   *store.Events
	database *database
	metrics  *metrics.Metrics
	plan     *plan
	secrets  *secrets.Folder
	log      *slog.Logger

	// reading runs read.
	reading  *coalesce.Job
	readable *watch
	// changing has a change of the tables and one of a secret take turns.
	changing sync.Mutex
	// current is nil until the tables have been read.
	current atomic.Pointer[model.Config]
}

// reload returns once the tables as they are now are in force.
func (c *configuration) reload(ctx context.Context) error { return c.reading.Do(ctx, 0) }

// read reads the tables, and interprets them only if they have changed.
func (c *configuration) read(ctx context.Context) error {
	rows, err := c.store.Load(ctx)
	if err != nil {
		return err
	}
	c.changing.Lock()
	defer c.changing.Unlock()
	if last := c.current.Load(); last == nil || !reflect.DeepEqual(rows, last.Rows) {
		c.enforceLocked(rows)
	}
	return nil
}

// refreshSecrets puts changed files in force. It needs no database, so a rotation does not wait for that.
func (c *configuration) refreshSecrets() {
	if c.secrets.Refresh() {
		c.changing.Lock()
		defer c.changing.Unlock()
		c.log.Info("a file in secrets-dir has changed")
		c.enforceLocked(c.current.Load().Rows)
	}
}

func (c *configuration) enforceLocked(rows model.Rows) {
	var config *model.Config
	c.secrets.Use(func(read model.SecretReader) { config = relay.NewConfigWithSecrets(rows, read) })
	c.logNewProblems(c.current.Load(), config)
	c.metrics.Configure(config)
	dead := config.Route(model.EventDeliveryDead)
	c.events.NoteDeaths(len(dead.Consumers) > 0)
	c.plan.change(func(plan *relay.Plan) { plan.Config = config })
	c.current.Store(config)
}

func (c *configuration) logNewProblems(last, config *model.Config) {
	known := map[model.Problem]bool{}
	if last != nil {
		for _, problem := range last.Problems {
			known[problem] = true
		}
	}
	for _, problem := range config.Problems {
		if !known[problem] {
			c.log.Warn("bad row", "table", problem.Table, "id", problem.ID, "detail", problem.Detail)
		}
	}
}

// fresh reads the tables again if it can. It returns nil if they have never been read.
func (c *configuration) fresh(ctx context.Context, rest time.Duration) *model.Config {
	if c.database.up() {
		ctx, cancel := context.WithTimeout(ctx, freshTimeout)
		defer cancel()
		_ = c.reading.Do(ctx, rest) // the last good configuration will do, and the job reports a failure
	}
	return c.current.Load()
}

// Config implements api.Node.
func (c *configuration) Config(ctx context.Context) (*model.Config, error) {
	away := c.database.Database(ctx)
	if config := c.fresh(ctx, 0); config != nil {
		return config, nil
	}
	return nil, cmp.Or(away, c.readable.err(), error(errStarting))
}

// LastConfig implements api.Node.
func (c *configuration) LastConfig(ctx context.Context) *model.Config {
	if c.current.Load() == nil {
		c.fresh(ctx, freshRest)
	}
	return cmp.Or(c.current.Load(), &model.Config{})
}
