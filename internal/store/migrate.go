package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/pressly/goose/v3"

	migrations "github.com/jmsg-relay/jmsg/sql"
)

const (
	versionTable = "jmsg_migrations"
	// migrateTimeout bounds the wait for another node's migration, and then this node's.
	migrateTimeout = 15 * time.Minute
)

// ErrSchema marks a schema that jmsg cannot work with. Trying again does not help, as it may for other errors.
var ErrSchema = errors.New("the database's schema does not fit this version of jmsg")

// Schema checks and migrates the tables.
type Schema struct{ *core }

// pending is what a database lacks.
type pending struct {
	adoption []string
	// versioned says that the version table exists.
	versioned bool
	files     []migrationFile
}

type migrationFile struct {
	name    string
	version int64
}

func (p pending) empty() bool { return len(p.adoption) == 0 && len(p.files) == 0 }

// findPending only reads, where goose would create its version table.
func (s *Schema) findPending(ctx context.Context) (pending, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	tables, err := s.listTables(ctx)
	if err != nil {
		return pending{}, fmt.Errorf("reading the schema: %w", err)
	}
	p := pending{versioned: slices.Contains(tables, versionTable)}
	if p.adoption, err = s.adoption(ctx, tables); err != nil {
		return pending{}, err
	}
	var applied []int64
	if p.versioned {
		if applied, err = selectColumn[int64](s.reader.WithContext(ctx), "SELECT version_id FROM "+versionTable); err != nil {
			return pending{}, fmt.Errorf("reading the schema's version: %w", err)
		}
	}
	p.files, err = s.unappliedFiles(applied)
	return p, err
}

func (s *Schema) unappliedFiles(applied []int64) ([]migrationFile, error) {
	entries, err := fs.ReadDir(migrations.Migrations, s.dialect.name)
	if err != nil {
		return nil, err
	}
	var files []migrationFile
	for _, entry := range entries {
		version, err := goose.NumericComponent(entry.Name())
		if err != nil {
			return nil, err
		}
		if !slices.Contains(configFiles, entry.Name()) && !slices.Contains(applied, version) {
			files = append(files, migrationFile{entry.Name(), version})
		}
	}
	return files, nil
}

// Check returns ErrSchema if Migrate has work to do. It changes nothing. A newer schema
// passes, so that nodes can be upgraded one at a time.
func (s *Schema) Check(ctx context.Context) error {
	p, err := s.findPending(ctx)
	if err != nil || p.empty() {
		return err
	}
	var names []string
	if len(p.adoption) > 0 {
		names = append(names, "tables or columns of the configuration")
	}
	for _, file := range p.files {
		names = append(names, file.name)
	}
	return fmt.Errorf(`%w: it is older, and lacks %s; run "jmsg migrate", or have an administrator run the SQL from "jmsg migrate --print"`,
		ErrSchema, strings.Join(names, ", "))
}

// PendingSQL returns a script that does what Migrate would, or "" if that is nothing. It changes nothing.
func (s *Schema) PendingSQL(ctx context.Context) (string, error) {
	p, err := s.findPending(ctx)
	if err != nil || p.empty() {
		return "", err
	}
	parts := p.adoption
	if !p.versioned {
		parts = append(parts, s.createVersionTable(), recordVersion(0))
	}
	for _, file := range p.files {
		text, err := fs.ReadFile(migrations.Migrations, s.dialect.name+"/"+file.name)
		if err != nil {
			return "", err
		}
		_, up, _ := strings.Cut(string(text), "-- +goose Up")
		up, _, _ = strings.Cut(up, "-- +goose Down")
		parts = append(parts, "-- "+file.name, strings.TrimSpace(up), recordVersion(file.version))
	}
	if s.server == nil {
		parts = slices.Concat([]string{"BEGIN IMMEDIATE;"}, parts, []string{"COMMIT;"})
	} else {
		// A strict mode can refuse to alter a table that holds zero dates.
		parts = slices.Concat([]string{"SET SESSION autocommit = 1, sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION';"}, parts)
	}
	return strings.Join(parts, "\n\n") + "\n", nil
}

// createVersionTable has the columns that goose expects.
func (s *Schema) createVersionTable() string {
	id := "INTEGER PRIMARY KEY AUTOINCREMENT"
	if s.server != nil {
		id = "bigint unsigned NOT NULL AUTO_INCREMENT PRIMARY KEY"
	}
	return "CREATE TABLE IF NOT EXISTS " + versionTable + " (\n  id " + id +
		",\n  version_id bigint NOT NULL,\n  is_applied boolean NOT NULL,\n  tstamp timestamp NULL DEFAULT CURRENT_TIMESTAMP\n);"
}

func recordVersion(version int64) string {
	return fmt.Sprintf("INSERT INTO %s (version_id, is_applied) VALUES (%d, 1);", versionTable, version)
}

// Migrate creates or adopts the configuration tables, and applies the migrations that the database lacks.
// Nodes may call it at the same time, and again after it was cut short.
func (s *Schema) Migrate(ctx context.Context) error {
	if p, err := s.findPending(ctx); err != nil || p.empty() {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, migrateTimeout)
	defer cancel()
	var err error
	if s.server == nil {
		err = s.applyPending(ctx, poolOf(s.db), goose.DialectSQLite3)
	} else {
		err = s.migrateMySQL(ctx)
	}
	if err != nil {
		return fmt.Errorf("migrating the database: %w", s.leaveIfReadOnly(err))
	}
	return nil
}

// migrateMySQL uses connections of its own, since DDL may outlast the usual timeouts. Closing them frees the lock.
func (s *Schema) migrateMySQL(ctx context.Context) (err error) {
	server := showingReadOnly(s.server)
	server.ReadTimeout = migrateTimeout
	longWaits := fmt.Sprintf("SET SESSION wait_timeout = %d, lock_wait_timeout = 60", int(migrateTimeout.Seconds()))
	pool, err := openPool(server, append(slices.Clone(sessionSettings), longWaits)...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	holder, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, holder.Close()) }()
	// A lock's name is for the whole server, and has at most 64 characters.
	name := fmt.Sprintf("jmsg.migrate.%.16x", sha256.Sum256([]byte(strings.ToLower(server.DBName))))
	var locked sql.NullBool
	if err := holder.QueryRowContext(ctx, "SELECT GET_LOCK(?, ?)", name, int(migrateTimeout.Seconds())).Scan(&locked); err != nil {
		return err
	}
	if !locked.Bool {
		return errors.New("another node still holds the lock")
	}
	return s.applyPending(ctx, pool, goose.DialectMySQL)
}

func (s *Schema) applyPending(ctx context.Context, pool *sql.DB, kind goose.Dialect) error {
	p, err := s.findPending(ctx)
	if err != nil {
		return err
	}
	// Goose makes its table and the first row in two steps, and cannot go on if it was stopped between them.
	first := "INSERT INTO " + versionTable + " (version_id, is_applied) SELECT 0, 1 FROM (SELECT 1) one WHERE NOT EXISTS (SELECT 1 FROM " + versionTable + ")"
	for _, statement := range append(p.adoption, s.createVersionTable(), first) {
		if _, err := pool.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	files, err := fs.Sub(migrations.Migrations, s.dialect.name)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(kind, pool, files, goose.WithTableName(versionTable),
		goose.WithExcludeNames(configFiles), goose.WithAllowOutofOrder(true), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
