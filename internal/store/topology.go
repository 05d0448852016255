package store

import (
	"context"
	"database/sql"
	"fmt"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// Topology remembers the queues and bindings that nodes have declared.
type Topology struct {
	*core
	config *Config
}

// Change calls decide under a lock that all nodes share, with the rows of MessageConfig and
// the topology as they are then, and saves the change that it returns. The database ends the session of
// a node that stays in decide for 10 s, so a frozen one loses the lock. decide may be called again
// after a deadlock, and must not use the store.
func (s *Topology) Change(ctx context.Context, decide func(model.Rows, model.Topology) model.TopologyChange) error {
	names, err := s.config.configTables(ctx)
	if err != nil {
		return fmt.Errorf("reading the configuration: %w", err)
	}
	err = s.transact(ctx, func(tx *gorm.DB) error {
		if _, err := exec(tx, "UPDATE jmsg_topology_lock SET id = id WHERE id = 1"); err != nil {
			return err
		}
		var rows model.Rows
		var err error
		if rows.Messages, err = messageTable.load(tx, names, &rows.Unreadable); err != nil {
			return err
		}
		topology, err := readTopology(tx)
		if err != nil {
			return err
		}
		return s.saveTopology(tx, decide(rows, topology))
	})
	if err != nil {
		return fmt.Errorf("updating the remembered queues and bindings: %w", err)
	}
	return nil
}

func readTopology(tx *gorm.DB) (model.Topology, error) {
	topology := model.Topology{Bindings: map[model.Binding]bool{}}
	err := each(tx, "SELECT queue, ordered FROM jmsg_sources ORDER BY queue, ordered", nil, func(rows *sql.Rows) error {
		var source model.Source
		err := rows.Scan(&source.Queue, &source.Ordered)
		topology.Sources = append(topology.Sources, source)
		return err
	})
	if err != nil {
		return topology, err
	}
	err = each(tx, "SELECT exchange, routing_key, queue, ordered, made FROM jmsg_bindings", nil, func(rows *sql.Rows) error {
		var b model.Binding
		var made bool
		err := rows.Scan(&b.Exchange, &b.Key, &b.Source.Queue, &b.Source.Ordered, &made)
		topology.Bindings[b] = made
		return err
	})
	return topology, err
}

func (s *Topology) saveTopology(tx *gorm.DB, change model.TopologyChange) error {
	var sources, bindings []any
	for _, source := range change.AddSources {
		sources = append(sources, source.Queue, source.Ordered)
	}
	for _, b := range change.Intend {
		bindings = append(bindings, b.Exchange, b.Key, b.Source.Queue, b.Source.Ordered, false)
	}
	for _, b := range change.Made {
		bindings = append(bindings, b.Exchange, b.Key, b.Source.Queue, b.Source.Ordered, true)
	}
	if err := s.dialect.insert(tx, "jmsg_sources", "queue,ordered", sources, s.dialect.upsert("ordered")); err != nil {
		return err
	}
	if err := s.dialect.insert(tx, "jmsg_bindings", "exchange,routing_key,queue,ordered,made", bindings, s.dialect.upsert("made")); err != nil {
		return err
	}
	return forgetTopology(tx, change)
}

func forgetTopology(tx *gorm.DB, change model.TopologyChange) error {
	for _, b := range change.Forget {
		_, err := exec(tx, "DELETE FROM jmsg_bindings WHERE exchange = ? AND routing_key = ? AND queue = ? AND ordered = ?",
			b.Exchange, b.Key, b.Source.Queue, b.Source.Ordered)
		if err != nil {
			return err
		}
	}
	for _, source := range change.ForgetSources {
		for _, table := range [...]string{"jmsg_bindings", "jmsg_sources"} {
			if _, err := exec(tx, "DELETE FROM "+table+" WHERE queue = ? AND ordered = ?", source.Queue, source.Ordered); err != nil {
				return err
			}
		}
	}
	return nil
}
