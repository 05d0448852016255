-- +goose Up

-- The MySQL migration of the same number explains this table.

CREATE TABLE jmsg_blocks (
  recorded_at INTEGER NOT NULL,
  section     INTEGER NOT NULL,
  part        INTEGER NOT NULL,
  data        BLOB    NOT NULL,
  PRIMARY KEY (recorded_at, section, part)
);
