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

	// names has the team of each name. It is nil unless they were restored.
	names atomic.Pointer[map[string]string]
	// saved belongs to the job that saves.
	saved snapshot
}

// snapshot is the file's content. It holds no secret.
type snapshot struct {
	// Database is the address and name of the one that the rest came from.
	Database string              `json:"database"`
	Names    []string            `json:"names"`
	Tokens   []store.HashedToken `json:"tokens"`
	// TeamTokens stand apart, so that a version without teams does not take them for tokens without a limit.
	TeamTokens []store.HashedToken `json:"teamTokens,omitempty"`
	// Teams has the team of each name that has one.
	Teams map[string]string `json:"teams,omitempty"`
}

func (l *lastGood) restored() bool { return l.names.Load() != nil }

func (l *lastGood) hasName(name string) bool {
	_, err := l.teamOf(name)
	return err == nil
}

var errOwnerUnknown = model.Errorf(model.CodeUnavailable, "this node has not read the tables yet, and does not know whose name that is")

func (l *lastGood) teamOf(name string) (string, error) {
	if names := l.names.Load(); names != nil {
		if team, known := (*names)[model.NameKey(name)]; known {
			return team, nil
		}
	}
	return "", errOwnerUnknown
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
	current := snapshot{Database: l.databaseName, Teams: map[string]string{}}
	for _, token := range l.keyring.Tokens() {
		if token.Team == "" && token.ExpiresAt.IsZero() {
			current.Tokens = append(current.Tokens, token)
		} else {
			current.TeamTokens = append(current.TeamTokens, token)
		}
	}
	for _, route := range config.Routes {
		current.Names = append(current.Names, route.NameKey)
		if route.Team != "" {
			current.Teams[route.NameKey] = route.Team
		}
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
	names, tokens := map[string]string{}, append(saved.Tokens, saved.TeamTokens...)
	for _, name := range saved.Names {
		names[name] = saved.Teams[name]
	}
	l.keyring.Restore(tokens)
	l.names.Store(&names)
	l.log.Info("accepting sends by the last good configuration", "names", len(names), "tokens", len(tokens))
}
