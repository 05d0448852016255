-- +goose NO TRANSACTION
-- +goose Up

-- One row per running process, since names may repeat.
CREATE TABLE IF NOT EXISTS jmsg_nodes (
  id      binary(16)     NOT NULL,
  name    varbinary(255) NOT NULL,
  seen_at bigint         NOT NULL,
  PRIMARY KEY (id)
) ENGINE=InnoDB;

-- What only that node knows, as JSON. It is kept apart from the heartbeat,
-- so that a beat neither rewrites a long row nor copies one to the binary log.
CREATE TABLE IF NOT EXISTS jmsg_node_reports (
  id     binary(16) NOT NULL,
  report mediumblob NOT NULL,
  PRIMARY KEY (id)
) ENGINE=InnoDB;
