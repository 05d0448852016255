-- +goose Up

-- The MySQL migration of the same number explains this table.

CREATE TABLE jmsg_installation (
  id     INTEGER PRIMARY KEY,
  secret BLOB    NOT NULL
);
