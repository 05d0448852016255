package server

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"sync/atomic"

	"github.com/go-sql-driver/mysql"

	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// lastGood lets a node that starts while the database is away accept sends.
type lastGood struct {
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

func (n *Node) databaseName() string {
	dsn, err := mysql.ParseDSN(n.settings.MySQLDSN)
	if err != nil {
		return "" // the store has accepted it
	}
	return dsn.Addr + "/" + dsn.DBName
}

func (n *Node) saveLastGood(context.Context) error {
	config := n.config.Load()
	if config == nil {
		return nil
	}
	current := snapshot{Database: n.databaseName(), Tokens: n.keyring.Tokens()}
	for _, route := range config.Routes {
		current.Names = append(current.Names, route.NameKey)
	}
	if reflect.DeepEqual(current, n.lastGood.saved) {
		return nil
	}
	content, err := json.Marshal(current)
	if err != nil {
		return err
	}
	path := filepath.Join(n.settings.DataDir, lastGoodFile)
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	if err := os.Rename(path+".new", path); err != nil {
		return err
	}
	n.lastGood.saved = current
	return nil
}

func (n *Node) restoreLastGood() {
	var saved snapshot
	content, err := os.ReadFile(filepath.Join(n.settings.DataDir, lastGoodFile))
	if err == nil {
		err = json.Unmarshal(content, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		n.log.Warn("the last good configuration cannot be read", "file", lastGoodFile, "error", err)
	}
	if err != nil || saved.Database != n.databaseName() {
		return
	}
	names := map[string]bool{}
	for _, name := range saved.Names {
		names[name] = true
	}
	n.keyring.Restore(saved.Tokens)
	n.lastGood.names.Store(&names)
	n.log.Info("accepting sends by the last good configuration", "names", len(names), "tokens", len(saved.Tokens))
}
