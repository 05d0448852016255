-- +goose NO TRANSACTION
-- +goose Up

-- Whoever changes bindings holds the lock of this table's one row.
CREATE TABLE IF NOT EXISTS jmsg_topology_lock (
  id int NOT NULL,
  PRIMARY KEY (id)
) ENGINE=InnoDB;

INSERT INTO jmsg_topology_lock (id) VALUES (1) ON DUPLICATE KEY UPDATE id = id;

-- The queues that nodes read. One that its names have left stays here until it is deleted on the broker.
CREATE TABLE IF NOT EXISTS jmsg_sources (
  queue   varbinary(255) NOT NULL,
  ordered tinyint        NOT NULL,
  PRIMARY KEY (queue, ordered)
) ENGINE=InnoDB;

-- AMQP cannot list bindings, so these rows are the only way to find one that must be removed.
-- A row is written before its binding is made.
CREATE TABLE IF NOT EXISTS jmsg_bindings (
  exchange    varbinary(255) NOT NULL,
  routing_key varbinary(255) NOT NULL,
  queue       varbinary(255) NOT NULL,
  ordered     tinyint        NOT NULL,
  made        tinyint        NOT NULL,
  PRIMARY KEY (exchange, routing_key, queue, ordered)
) ENGINE=InnoDB;
