package store

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"gorm.io/gorm"
)

// tableNames lists the database's tables as it spells them.
type tableNames []string

// find prefers the exact spelling, since MySQL on Linux can hold several. It returns "" for a missing table.
func (names tableNames) find(table string) string {
	if slices.Contains(names, table) {
		return table
	}
	if i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, table) }); i >= 0 {
		return names[i]
	}
	return ""
}

func (s *core) listTables(ctx context.Context) (tableNames, error) {
	query := "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name"
	if s.server != nil {
		query = "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() ORDER BY table_name"
	}
	return selectColumn[string](s.reader.WithContext(ctx), query)
}

// listColumns returns the names in lower case.
func (s *Schema) listColumns(ctx context.Context, table string) ([]string, error) {
	query := "SELECT LOWER(name) FROM pragma_table_info(?)"
	if s.server != nil {
		query = "SELECT LOWER(column_name) FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = ?"
	}
	return selectColumn[string](s.reader.WithContext(ctx), query, table)
}

// lacksTransactions reports whether a table has an engine such as MyISAM.
func (s *Schema) lacksTransactions(ctx context.Context, table string) (bool, error) {
	if s.server == nil {
		return false, nil
	}
	engines, err := selectColumn[string](s.reader.WithContext(ctx),
		"SELECT engine FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = ? AND engine <> 'InnoDB'", table)
	return len(engines) > 0, err
}

// selectColumn returns the values of a query with one column.
func selectColumn[T string | ~int64 | []byte](tx *gorm.DB, query string, args ...any) ([]T, error) {
	var values []T
	err := each(tx, query, args, func(rows *sql.Rows) error {
		var value T
		err := rows.Scan(&value)
		values = append(values, value)
		return err
	})
	return values, err
}
