package store

import (
	"context"
	"fmt"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// Topology remembers the queues and bindings that nodes have declared.
type Topology struct {
	*core
	config *Config
}

type sourceRow struct {
	Queue   string `gorm:"primaryKey"`
	Ordered bool   `gorm:"primaryKey"`
}

func (sourceRow) TableName() string { return "jmsg_sources" }

type bindingRow struct {
	Exchange, RoutingKey string    `gorm:"primaryKey"`
	Source               sourceRow `gorm:"embedded"`
	Made                 bool
}

func (bindingRow) TableName() string { return "jmsg_bindings" }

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
		return saveTopology(tx, decide(rows, topology))
	})
	if err != nil {
		return fmt.Errorf("updating the remembered queues and bindings: %w", err)
	}
	return nil
}

func readTopology(tx *gorm.DB) (model.Topology, error) {
	topology := model.Topology{Bindings: map[model.Binding]bool{}}
	if err := tx.Model(&sourceRow{}).Order("queue, ordered").Find(&topology.Sources).Error; err != nil {
		return topology, err
	}
	var rows []bindingRow
	err := tx.Find(&rows).Error
	for _, row := range rows {
		topology.Bindings[model.Binding{Exchange: row.Exchange, Key: row.RoutingKey, Source: model.Source(row.Source)}] = row.Made
	}
	return topology, err
}

func saveTopology(tx *gorm.DB, change model.TopologyChange) error {
	var sources []sourceRow
	for _, source := range change.AddSources {
		sources = append(sources, sourceRow(source))
	}
	var bindings []bindingRow
	for _, b := range change.Intend {
		bindings = append(bindings, bindingRow{b.Exchange, b.Key, sourceRow(b.Source), false})
	}
	for _, b := range change.Made {
		bindings = append(bindings, bindingRow{b.Exchange, b.Key, sourceRow(b.Source), true})
	}
	if err := tx.Clauses(unlessThere).Create(sources).Error; err != nil {
		return err
	}
	if err := tx.Clauses(overwriting).Create(bindings).Error; err != nil {
		return err
	}
	return forgetTopology(tx, change)
}

// forgetTopology spells out its conditions, since gorm would leave out a key column that is false or empty.
func forgetTopology(tx *gorm.DB, change model.TopologyChange) error {
	const ofSource = "queue = ? AND ordered = ?"
	for _, b := range change.Forget {
		err := tx.Delete(&bindingRow{}, "exchange = ? AND routing_key = ? AND "+ofSource, b.Exchange, b.Key, b.Source.Queue, b.Source.Ordered).Error
		if err != nil {
			return err
		}
	}
	for _, source := range change.ForgetSources {
		if err := tx.Delete(&bindingRow{}, ofSource, source.Queue, source.Ordered).Error; err != nil {
			return err
		}
		if err := tx.Delete(&sourceRow{}, ofSource, source.Queue, source.Ordered).Error; err != nil {
			return err
		}
	}
	return nil
}
