package server

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"reflect"
	"sync/atomic"

	"github.com/go-sql-driver/mysql"

	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// lastGood lets a node that starts while the database is away accept sends.
type lastGood struct {
	path string
	// databaseName is the address and name of the database.
	databaseName  string
	configuration *configuration
	keyring       *access.Keyring
	log           *slog.Logger

	// names is nil unless they were restored.
	names atomic.Pointer[map[string]bool]
	// saved belongs to the job that saves.
	saved snapshot
}

// snapshot is the file's content. It holds no secret.
type snapshot struct {
	// Database is the address and name of the one that the rest came from.
	Database string              `json:"database"`
	Names    []string            `json:"names"`
	Tokens   []store.HashedToken `json:"tokens"`
}

func (l *lastGood) restored() bool { return l.names.Load() != nil }

func (l *lastGood) hasName(name string) bool {
	names := l.names.Load()
	return names != nil && (*names)[model.NameKey(name)]
}

func databaseName(mysqlDSN string) string {
	dsn, err := mysql.ParseDSN(mysqlDSN)
	if err != nil {
		return "" // the store has accepted it
	}
	return dsn.Addr + "/" + dsn.DBName
}

func (l *lastGood) save(context.Context) error {
	config := l.configuration.current.Load()
	if config == nil {
		return nil
	}
	current := snapshot{Database: l.databaseName, Tokens: l.keyring.Tokens()}
	for _, route := range config.Routes {
		current.Names = append(current.Names, route.NameKey)
	}
	if reflect.DeepEqual(current, l.saved) {
		return nil
	}
	content, err := json.Marshal(current)
	if err != nil {
		return err
	}
	if err := os.WriteFile(l.path+".new", content, 0o600); err != nil {
		return err
	}
	if err := os.Rename(l.path+".new", l.path); err != nil {
		return err
	}
	l.saved = current
	return nil
}

func (l *lastGood) restore() {
	var saved snapshot
	content, err := os.ReadFile(l.path)
	if err == nil {
		err = json.Unmarshal(content, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.log.Warn("the last good configuration cannot be read", "file", lastGoodFile, "error", err)
	}
	if err != nil || saved.Database != l.databaseName {
		return
	}
	names := map[string]bool{}
	for _, name := range saved.Names {
		names[name] = true
	}
	l.keyring.Restore(saved.Tokens)
	l.names.Store(&names)
	l.log.Info("accepting sends by the last good configuration", "names", len(names), "tokens", len(saved.Tokens))
}
