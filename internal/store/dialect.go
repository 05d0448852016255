package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/glebarez/go-sqlite"
	"github.com/go-sql-driver/mysql"
	"gorm.io/gorm"
)

// dialect is where MySQL's SQL and SQLite's differ.
type dialect struct {
	name string
	// forUpdate and skipLocked end a SELECT. SQLite has one writer, and needs neither.
	forUpdate, skipLocked string
	// nowMicros selects the database's time.
	nowMicros string
	// onConflict starts the clause of an upsert, and inserted names a column of the row that it brought.
	onConflict, inserted string
	// useIndex pins a query to an index, since statistics are stale just when a backlog has grown fast.
	useIndex string
	// byID pins a locking statement to the primary key. A scan would wait for every locked row.
	byID string
	// maxArgs bounds a statement's arguments. The SQLite driver binds them in quadratic time.
	maxArgs int
}

var (
	mysqlDialect = dialect{
		name: "mysql", forUpdate: " FOR UPDATE", skipLocked: " FOR UPDATE SKIP LOCKED",
		nowMicros:  "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))",
		onConflict: " ON DUPLICATE KEY UPDATE ", inserted: "VALUES(%s)",
		useIndex: " FORCE INDEX (%s)", byID: " FORCE INDEX (PRIMARY)", maxArgs: 20000,
	}
	sqliteDialect = dialect{
		name:       "sqlite",
		nowMicros:  "SELECT CAST(unixepoch('subsec') * 1000000 AS INTEGER)",
		onConflict: " ON CONFLICT DO UPDATE SET ", inserted: "excluded.%s",
		useIndex: " INDEXED BY %s", maxArgs: 200,
	}
)

// index follows a table's name, or its alias, in a query.
func (d dialect) index(name string) string { return fmt.Sprintf(d.useIndex, name) }

// upsert ends an INSERT so that it overwrites these columns of a row that exists.
func (d dialect) upsert(columns ...string) string {
	sets := make([]string, len(columns))
	for i, column := range columns {
		sets[i] = column + "=" + fmt.Sprintf(d.inserted, column)
	}
	return d.onConflict + strings.Join(sets, ",")
}

// insert adds rows, whose values follow each other in args, in as few statements as it can.
func (d dialect) insert(tx *gorm.DB, table, columns string, args []any, suffix string) error {
	width := strings.Count(columns, ",") + 1
	for chunk := range slices.Chunk(args, d.maxArgs/width*width) {
		if _, err := exec(tx, insertStatement(table, columns, len(chunk)/width)+suffix, chunk...); err != nil {
			return err
		}
	}
	return nil
}

func insertStatement(table, columns string, rows int) string {
	row := "," + marks(strings.Count(columns, ",")+1)
	return "INSERT INTO " + table + " (" + columns + ") VALUES " + strings.Repeat(row, rows)[1:]
}

// marks returns n placeholders in brackets.
func marks(n int) string { return "(" + strings.Repeat(",?", n)[1:] + ")" }

func isLockConflict(err error) bool {
	const lockWaitTimeout, deadlock = 1205, 1213
	failure, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && (failure.Number == lockWaitTimeout || failure.Number == deadlock)
}

func isDuplicateKey(err error) bool {
	const mysqlDuplicate, sqlitePrimaryKey, sqliteUnique = 1062, 1555, 2067
	if failure, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return failure.Number == mysqlDuplicate
	}
	failure, ok := errors.AsType[*sqlite.Error](err)
	return ok && (failure.Code() == sqlitePrimaryKey || failure.Code() == sqliteUnique)
}
