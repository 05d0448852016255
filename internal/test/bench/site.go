package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/internal/test/testrig"
	"github.com/jmsg-relay/jmsg/model"
)

// site is one installation: a virtual host, a database and a node.
type site struct {
	*bench
	name, amqpURL, dsn string
	node               *testrig.Node
}

// newSite has a node make the tables and the queues, and leaves it stopped.
func (b *bench) newSite(config model.Configuration) (*site, error) {
	b.sites++
	s := &site{bench: b, name: fmt.Sprintf("site%d", b.sites)}
	s.amqpURL = b.Rabbit.URL() + s.name
	s.dsn = strings.TrimSuffix(b.Database.DSN(), "jmsg") + s.name

	err := errors.Join(b.Rabbit.Management.AddVHost(s.name), execute(b.Database.DSN(), "CREATE DATABASE "+s.name))
	if err != nil {
		return nil, err
	}
	if s.node, err = testrig.StartNode(testrig.NodeOptions{AMQPURL: s.amqpURL, MySQLDSN: s.dsn, Name: "bench", Binary: b.binary}); err != nil {
		return nil, err
	}
	if err = configure(s.node, config); err == nil {
		err = errors.Join(s.awaitBindings(len(config.Messages)), s.node.Stop())
	}
	if err != nil {
		s.node.Close()
		return nil, err
	}
	return s, nil
}

// awaitBindings is for thousands of names, whose bindings take longer than an apply waits.
func (s *site) awaitBindings(names int) (err error) {
	var made int
	if !testrig.Reached(func() bool {
		err = queryRow(s.dsn, "SELECT COUNT(*) FROM jmsg_bindings WHERE made AND exchange = '"+entryExchange+"'", &made)
		return err != nil || made >= names
	}) {
		return fmt.Errorf("%d of %d names are bound", made, names)
	}
	return err
}

// onSite runs a trial on a site of its own.
func (b *bench) onSite(config model.Configuration, run func(*site) (result, error)) (result, error) {
	s, err := b.newSite(config)
	if err != nil {
		return nil, err
	}
	r, err := run(s)
	return r, errors.Join(err, s.remove())
}

func (s *site) remove() error {
	s.node.Close()
	return errors.Join(s.Rabbit.Management.DeleteVHost(s.name), execute(s.Database.DSN(), "DROP DATABASE "+s.name))
}

// configure returns once the rows are in force.
func configure(node *testrig.Node, config model.Configuration) error {
	request, err := json.Marshal(config)
	if err != nil {
		return err
	}
	return post(&http.Client{Timeout: 5 * time.Minute}, node.URL+"/v1/config/apply", request)
}

// recorded counts the messages in the history that were sent at that time or later.
func (s *site) recorded(since time.Time) (count int, err error) {
	err = queryRow(s.dsn, fmt.Sprintf("SELECT COUNT(*) FROM jmsg_messages WHERE sent_at >= %d", since.UnixMicro()), &count)
	return count, err
}

// bytesPerMessage divides the pages that all tables and indexes use, however full they are, among the history's messages.
// It leaves out the space that InnoDB has only reserved, which does not grow in step with a table.
func (s *site) bytesPerMessage() (float64, error) {
	var tables string
	err := queryRow(s.dsn, "SELECT GROUP_CONCAT(table_name) FROM information_schema.tables WHERE table_schema = DATABASE()"+
		" AND table_name LIKE 'jmsg%'", &tables)
	if err == nil {
		err = execute(s.dsn, "ANALYZE TABLE "+tables)
	}
	var bytes float64
	if err == nil {
		err = queryRow(s.dsn, "SELECT SUM(stat_value) * @@innodb_page_size / (SELECT COUNT(*) FROM jmsg_messages) FROM mysql.innodb_index_stats"+
			" WHERE database_name = DATABASE() AND stat_name = 'n_leaf_pages'", &bytes)
	}
	return bytes, err
}

// execute runs the statements in one session.
func execute(dsn string, statements ...string) error {
	db, err := sql.Open("mysql", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	for _, statement := range statements {
		if _, err := db.Exec(statement); err != nil {
			return fmt.Errorf("%.60s: %w", statement, err)
		}
	}
	return nil
}

func queryRow(dsn, query string, into ...any) error {
	db, err := sql.Open("mysql", dsn)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.QueryRow(query).Scan(into...)
}
