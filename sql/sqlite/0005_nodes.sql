-- +goose Up

-- The MySQL migration of the same number explains these tables.

CREATE TABLE jmsg_nodes (
  id      BLOB    NOT NULL PRIMARY KEY,
  name    TEXT    NOT NULL,
  seen_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE jmsg_node_reports (
  id     BLOB NOT NULL PRIMARY KEY,
  report BLOB NOT NULL
);
