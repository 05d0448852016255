package compat

import (
	"crypto/sha256"
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	_ "github.com/glebarez/go-sqlite" // registers the driver
	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
)

// listMigrations gives each file's checksum, since a database that has run one never runs it again.
func listMigrations(t *testing.T, v version) (lines []string) {
	for _, path := range glob(t, v.source, "sql", "*", "*.sql") {
		lines = append(lines, fmt.Sprintf("%s/%s %x", filepath.Base(filepath.Dir(path)), filepath.Base(path), sha256.Sum256(readFile(t, path))))
	}
	return lines
}

func listSQLiteColumns(t *testing.T, v version) []string {
	dir := t.TempDir()
	outputOf(t, v.command(t, "migrate", "--data-dir", dir))
	return firstColumn(t, openSQLite(t, dir), `SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'`)
}

func listMySQLColumns(t *testing.T, v version) []string {
	dsn := testrig.MySQL(t)
	outputOf(t, v.command(t, "migrate", "--mysql-dsn", dsn))
	return firstColumn(t, openMySQL(t, dsn),
		`SELECT CONCAT(table_name, '.', column_name) FROM information_schema.columns WHERE table_schema = DATABASE()`)
}

func openSQLite(t *testing.T, dataDir string) *sql.DB {
	return openDatabase(t, "sqlite", filepath.Join(dataDir, "jmsg.db"))
}

func openMySQL(t *testing.T, dsn string) *sql.DB {
	return openDatabase(t, "mysql", dsn+"?multiStatements=true")
}

func openDatabase(t *testing.T, driver, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func execute(t *testing.T, db *sql.DB, statement string, args ...any) {
	t.Helper()
	_, err := db.Exec(statement, args...)
	require.NoError(t, err)
}

func query(t *testing.T, db *sql.DB, statement string) (table [][]sql.NullString) {
	t.Helper()
	rows, err := db.Query(statement)
	require.NoError(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(t, err)
	for rows.Next() {
		row, cells := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range row {
			cells[i] = &row[i]
		}
		require.NoError(t, rows.Scan(cells...))
		table = append(table, row)
	}
	require.NoError(t, rows.Err())
	return table
}

func firstColumn(t *testing.T, db *sql.DB, statement string) (values []string) {
	t.Helper()
	for _, row := range query(t, db, statement) {
		values = append(values, row[0].String)
	}
	return values
}

// dumpMySQL returns a script that both MySQL and MariaDB load, since the shared server's default collation is one of both.
func dumpMySQL(t *testing.T, db *sql.DB) string {
	t.Helper()
	var dump strings.Builder
	for _, table := range firstColumn(t, db, "SHOW TABLES") {
		fmt.Fprintf(&dump, "%s;\n", query(t, db, "SHOW CREATE TABLE "+table)[0][1].String)
		for _, row := range query(t, db, "SELECT * FROM "+table) {
			values := make([]string, len(row))
			for i, cell := range row {
				values[i] = literal(cell)
			}
			fmt.Fprintf(&dump, "INSERT INTO `%s` VALUES (%s);\n", table, strings.Join(values, ", "))
		}
	}
	return dump.String()
}

func literal(cell sql.NullString) string {
	switch {
	case !cell.Valid:
		return "NULL"
	case strings.ContainsFunc(cell.String, func(r rune) bool { return r < ' ' || r > '~' || r == '\'' || r == '\\' }):
		return fmt.Sprintf("X'%x'", cell.String)
	}
	return "'" + cell.String + "'"
}
