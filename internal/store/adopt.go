package store

import (
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
	migrations "github.com/jmsg-relay/jmsg/sql"
)

// configFiles are the migrations that goose does not run: adoption applies the part that the database lacks.
// The first has the tables, and the others have more tables and columns.
var configFiles = []string{
	"0001_configuration.sql", "0009_consumer_terms.sql", "0013_owners.sql", "0015_tags_and_retention.sql", "0019_schedules_and_contracts.sql",
}

var (
	createPattern = regexp.MustCompile(`(?ms)^CREATE TABLE IF NOT EXISTS (\w+) \(.*?;`)
	addPattern    = regexp.MustCompile(`(?ms)^ALTER TABLE (\w+) ADD \((.*?)\r?\n\);`)
	// columnsEnd finds what follows the last column of a CREATE TABLE.
	columnsEnd    = regexp.MustCompile(`,\r?\n  PRIMARY KEY|\r?\n\)`)
	columnPattern = regexp.MustCompile(`(?m)^  (\w+) +(.*?),?\r?$`)
)

// requiredColumns cannot be added, because the rows mean nothing without them.
var requiredColumns = map[string][]string{
	model.TableMessages:  {"ID", "MessageName", "ExchangeName"},
	model.TableConsumers: {"ID", "MessageName", "URL"},
	model.TableQueues:    {"ID", "QueueName"},
	model.TableSchedules: {"ID", "ScheduleName", "MessageName", "Cron"},
}

// adoption returns the statements that give the database the configuration tables in full. They only add:
// other programs may use an existing table, so its name, rows and columns stay as they are.
func (s *Schema) adoption(ctx context.Context, tables tableNames) ([]string, error) {
	var files string
	for _, name := range configFiles {
		file, err := fs.ReadFile(migrations.Migrations, s.dialect.name+"/"+name)
		if err != nil {
			return nil, err
		}
		files += string(file)
	}
	var statements []string
	for _, match := range createPattern.FindAllStringSubmatch(files, -1) {
		table := match[1]
		create := withLaterColumns(match[0], table, files)
		existing := tables.find(table)
		if existing == "" {
			statements = append(statements, create)
			continue
		}
		changes, err := s.adoptTable(ctx, existing, create, requiredColumns[table])
		if err != nil {
			return nil, err
		}
		statements = append(statements, changes...)
	}
	return statements, nil
}

// withLaterColumns puts the columns that the files add to a table into the statement that creates it.
func withLaterColumns(create, table, files string) string {
	for _, match := range addPattern.FindAllStringSubmatch(files, -1) {
		if match[1] == table {
			end := columnsEnd.FindStringIndex(create)[0]
			create = create[:end] + "," + match[2] + create[end:]
		}
	}
	return create
}

func (s *Schema) adoptTable(ctx context.Context, table, create string, required []string) ([]string, error) {
	columns, err := s.listColumns(ctx, table)
	if err != nil {
		return nil, err
	}
	var changes []string
	for _, match := range columnPattern.FindAllStringSubmatch(create, -1) {
		column, definition := match[1], strings.Join(strings.Fields(match[2]), " ")
		switch {
		case slices.Contains(columns, strings.ToLower(column)):
		case column == "PRIMARY" || column == "UNIQUE" || column == "_timestamp": // keys, and a column that nothing reads
		case slices.Contains(required, column):
			return nil, fmt.Errorf("%w: the table %s has no column %s; add it, or use another database", ErrSchema, table, column)
		default:
			changes = append(changes, "ADD COLUMN `"+column+"` "+definition)
		}
	}
	convert, err := s.lacksTransactions(ctx, table)
	if convert {
		changes = append(changes, "ENGINE=InnoDB")
	}
	if s.server != nil && len(changes) > 0 {
		// MySQL takes them in one statement, which is all or nothing.
		changes = []string{"\n  " + strings.Join(changes, ",\n  ")}
	}
	for i, change := range changes {
		changes[i] = strings.Replace("ALTER TABLE `"+table+"` "+change+";", " \n", "\n", 1)
	}
	return changes, err
}
