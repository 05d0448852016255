// Package store holds every query, on MySQL, MariaDB or SQLite. It has a small type for each subject,
// and a caller takes only the one that it needs.
package store

import (
	"errors"
	"time"
)

// Store is a database, with a part for each subject. Every part has Now, the database's clock.
type Store struct {
	*core
	Schema     *Schema
	Config     *Config
	Topology   *Topology
	Deliveries *Deliveries
	History    *History
	Revisions  *Revisions
	Retention  *Retention
	Expiry     *Expiry
	Holds      *Holds
	Events     *Events
	Ticks      *Ticks
	Counts     *Counts
	Rates      *Rates
	Tasks      *Tasks
	Tokens     *Tokens
	Audit      *Audit
	Nodes      *Nodes
	Queues     *Queues
}

func newStore(c *core) *Store {
	c.opened = time.Now()
	config, deliveries := &Config{core: c}, &Deliveries{core: c}
	find := &finder{core: c, deliveries: deliveries, bounds: defaultBounds}
	counts := &Counts{finder: find}
	return &Store{
		core:       c,
		Schema:     &Schema{c},
		Config:     config,
		Topology:   &Topology{c, config},
		Deliveries: deliveries,
		History:    &History{find},
		Revisions:  &Revisions{finder: find, counts: counts},
		Retention:  &Retention{finder: find},
		Expiry:     &Expiry{core: c, deliveries: deliveries},
		Holds:      &Holds{core: c, deliveries: deliveries},
		Events:     &Events{c, deliveries},
		Ticks:      &Ticks{c},
		Counts:     counts,
		Rates:      &Rates{c},
		Tasks:      &Tasks{core: c, deliveries: deliveries},
		Tokens:     &Tokens{c},
		Audit:      &Audit{c},
		Nodes:      &Nodes{core: c},
		Queues:     &Queues{c},
	}
}

// Close stops any count that is under way, and closes every connection.
func (s *Store) Close() error {
	s.Counts.byRef.close()
	s.Counts.deadGroups.close()
	s.Counts.retrying.close()
	s.Nodes.lost.close()
	s.Tasks.counts.close()
	// The writer is last, so that it folds SQLite's log into the file.
	return errors.Join(poolOf(s.reader).Close(), s.probe.Close(), poolOf(s.db).Close())
}
