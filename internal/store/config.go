package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// Config reads and changes the configuration tables.
type Config struct {
	*core
	// names is how the database spells the tables, once that is known.
	names atomic.Pointer[tableNames]
}

// Load reads the configuration tables as they were at one moment. It also reads a database
// that is not yet migrated, where what is missing counts as NULL or empty.
func (s *Config) Load(ctx context.Context) (rows model.Rows, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	names, err := s.configTables(ctx)
	if err == nil {
		err = s.snapshot(ctx, func(tx *gorm.DB) (err error) {
			rows, err = readConfig(tx, names)
			return err
		})
	}
	if err != nil {
		s.names.Store(nil) // a table may be back under another spelling
		return model.Rows{}, fmt.Errorf("reading the configuration: %w", err)
	}
	return rows, nil
}

func (s *Config) configTables(ctx context.Context) (tableNames, error) {
	if known := s.names.Load(); known != nil {
		return *known, nil
	}
	names, err := s.listTables(ctx)
	if err != nil || !slices.Contains(names, versionTable) {
		return names, err
	}
	// A table that is dropped to be loaded again must not look empty, or its messages would be dead.
	for _, table := range []string{model.TableMessages, model.TableConsumers, model.TableQueues} {
		if names.find(table) == "" {
			return nil, fmt.Errorf(`the table %s is gone; restore it, or run "jmsg migrate" for an empty one`, table)
		}
	}
	// A database of the first release has no schedules until it is migrated.
	if names.find(model.TableSchedules) != "" {
		s.names.Store(&names)
	}
	return names, nil
}

func readConfig(tx *gorm.DB, names tableNames) (rows model.Rows, err error) {
	if rows.Messages, err = messageTable.load(tx, names, &rows.Unreadable); err != nil {
		return rows, err
	}
	if rows.Consumers, err = consumerTable.load(tx, names, &rows.Unreadable); err != nil {
		return rows, err
	}
	if rows.Queues, err = queueTable.load(tx, names, &rows.Unreadable); err != nil {
		return rows, err
	}
	rows.Schedules, err = scheduleTable.load(tx, names, &rows.Unreadable)
	return rows, err
}

// load asks for every column and matches them itself, since they may be missing or in any letter case.
func (t configTable[R]) load(tx *gorm.DB, names tableNames, unreadable *[]model.Problem) ([]R, error) {
	table := names.find(t.name)
	if table == "" {
		return nil, nil
	}
	var (
		loaded  []R
		row     R
		cells   = t.cells(&row)
		values  = make([]sql.RawBytes, len(cells))
		targets []any
	)
	err := each(tx, "SELECT * FROM `"+table+"` ORDER BY ID", nil, func(rows *sql.Rows) error {
		if targets == nil {
			columns, err := rows.Columns()
			if err != nil {
				return err
			}
			targets = scanTargets(columns, t.id(&row), cells, values)
		}
		row = *new(R)
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		for i, c := range cells {
			if text := string(values[i]); model.Trim(text) == "" {
				continue
			} else if err := c.read(text); err != nil {
				*unreadable = append(*unreadable, unreadableCell(t.name, *t.id(&row), c.column, text, err))
			}
		}
		loaded = append(loaded, row)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", table, err)
	}
	return loaded, nil
}

// maxShownCell is how many characters of an unreadable cell are shown. A longer one may be a secret in the wrong column.
const maxShownCell = 15

func unreadableCell(table string, id int64, column, text string, err error) model.Problem {
	value := strings.ToValidUTF8(model.Trim(text), "?")
	found := fmt.Sprintf("is %q", value)
	if length := utf8.RuneCountInString(value); length > maxShownCell {
		value, found = model.Masked, fmt.Sprintf("is a text of %d characters", length)
	}
	return model.Problem{Table: table, ID: id, Column: column, Value: value, Detail: fmt.Sprintf("%s %s; it %v", column, found, err)}
}

// scanTargets sends each column to the ID, to the value of its cell, or nowhere.
func scanTargets(columns []string, id *int64, cells []cell, values []sql.RawBytes) []any {
	targets := make([]any, len(columns))
	for i, column := range columns {
		switch at := slices.IndexFunc(cells, func(c cell) bool { return strings.EqualFold(c.column, column) }); {
		case at >= 0:
			targets[i] = &values[at]
		case strings.EqualFold(column, "ID"):
			targets[i] = id
		default:
			targets[i] = new(sql.RawBytes)
		}
	}
	return targets
}
