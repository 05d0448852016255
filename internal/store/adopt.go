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

// configFile is the migration that goose does not run: adoption applies the part that the database lacks.
const configFile = "0001_configuration.sql"

var (
	createPattern = regexp.MustCompile(`(?ms)^CREATE TABLE IF NOT EXISTS (\w+) \(.*?;`)
	columnPattern = regexp.MustCompile(`(?m)^  (\w+) +(.*?),?\r?$`)
)

// requiredColumns cannot be added, because the rows mean nothing without them.
var requiredColumns = map[string][]string{
	model.TableMessages:  {"ID", "MessageName", "ExchangeName"},
	model.TableConsumers: {"ID", "MessageName", "URL"},
	model.TableQueues:    {"ID", "QueueName"},
}

// adoption returns the statements that give the database the configuration tables in full. They only add:
// other programs may use an existing table, so its name, rows and columns stay as they are.
func (s *Schema) adoption(ctx context.Context, tables tableNames) ([]string, error) {
	file, err := fs.ReadFile(migrations.Migrations, s.dialect.name+"/"+configFile)
	if err != nil {
		return nil, err
	}
	var statements []string
	for _, match := range createPattern.FindAllStringSubmatch(string(file), -1) {
		create, table := match[0], match[1]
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
