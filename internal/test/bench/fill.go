package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// copies is how many times a filled site holds the rows that a node wrote.
const copies = 100

// filledSite has count messages in its history, rounded down to a multiple of copies. A node
// records the newest hundredth. SQL copies its rows to earlier times, which is much quicker.
func (b *bench) filledSite(count int, name func(number int) string) (*site, error) {
	s, err := b.newSite(b.troubledConfig())
	if err != nil {
		return nil, err
	}
	originals, began := count/copies, time.Now()
	err = s.record(originals, name)
	if err == nil {
		err = s.copyRows(originals, began)
	}
	if err != nil {
		return nil, errors.Join(err, s.remove())
	}
	return s, nil
}

func (s *site) record(count int, name func(number int) string) error {
	began := time.Now()
	s.sink.expect(count, 1)
	if err := s.preload(count, func(number int) *model.Message { return newMessage(name(number), number) }); err != nil {
		return err
	}
	if err := s.node.Start(); err != nil {
		return err
	}
	var recorded int
	var err error
	if !testrig.Reached(func() bool { recorded, err = s.recorded(began); return err != nil || recorded == count }) {
		return withLog(fmt.Errorf("the node recorded %d messages of %d", recorded, count), &s.node.Process)
	}
	return errors.Join(err, s.node.Stop())
}

// copyRows copies the rows of the messages sent since then, oldest copy first.
func (s *site) copyRows(originals int, since time.Time) error {
	const spacing = 10 * time.Minute
	statements := []string{"SET SESSION sql_log_bin = 0"}
	for _, source := range [][2]string{{"jmsg_messages", "sent_at"}, {"jmsg_deliveries", "sent_at"}, {"jmsg_blocks", "recorded_at"}} {
		table, timeColumn := source[0], source[1]
		var columns string
		err := queryRow(s.dsn, "SELECT GROUP_CONCAT(column_name) FROM information_schema.columns"+
			" WHERE table_schema = DATABASE() AND table_name = '"+table+"'", &columns)
		if err != nil {
			return err
		}
		for nth := copies - 1; nth > 0; nth-- {
			statements = append(statements, fmt.Sprintf("INSERT INTO %s (%s) SELECT %s FROM %s WHERE %s >= %d",
				table, columns, copiedValues(columns, time.Duration(nth)*spacing, nth*originals), table, timeColumn, since.UnixMicro()))
		}
		statements = append(statements, "ANALYZE TABLE "+table)
	}
	return execute(s.dsn, statements...)
}

// copiedValues makes a row older, with IDs of that age and a body with a higher number, unless that is in a block.
func copiedValues(columns string, age time.Duration, renumber int) string {
	older := func(column string) string { return fmt.Sprintf("(%s - %d)", column, age.Microseconds()) }
	olderID := func(column string) string {
		return fmt.Sprintf("CONCAT(UNHEX(LPAD(HEX(%s DIV 1000), 12, '0')), SUBSTRING(%s, 7))", older("sent_at"), column)
	}
	changed := map[string]string{
		"id": olderID("id"), "message_id": olderID("message_id"),
		"sent_at": older("sent_at"), "recorded_at": older("recorded_at"), "due_at": older("due_at"),
		"body": fmt.Sprintf("IF(LENGTH(envelope) = 0, body, "+
			"CONCAT(LEFT(body, %[1]d), LPAD(CAST(SUBSTRING(body, %[1]d + 1, %[2]d) AS UNSIGNED) + %[3]d, %[2]d, '0'), SUBSTRING(body, %[1]d + %[2]d + 1)))",
			numberAt, numberDigits, renumber),
	}
	values := strings.Split(columns, ",")
	for i, column := range values {
		values[i] = cmp.Or(changed[column], column)
	}
	return strings.Join(values, ", ")
}
