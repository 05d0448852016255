-- +goose Up

-- The MySQL migration of the same number explains this table.

CREATE TABLE jmsg_reservations (
  id        BLOB    PRIMARY KEY,
  token     INTEGER NOT NULL,
  lapses_at INTEGER NOT NULL
) WITHOUT ROWID;
