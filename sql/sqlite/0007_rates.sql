-- +goose Up

-- The MySQL migration of the same number explains this table.

CREATE TABLE jmsg_rates (
  step_at    INTEGER NOT NULL,
  process    BLOB    NOT NULL,
  written_at INTEGER NOT NULL,
  sent       INTEGER NOT NULL,
  delivered  INTEGER NOT NULL,
  failed     INTEGER NOT NULL,
  dead       INTEGER NOT NULL,
  waiting    INTEGER NOT NULL,
  PRIMARY KEY (step_at, process)
) WITHOUT ROWID;
