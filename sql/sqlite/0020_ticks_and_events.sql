-- +goose Up

-- The MySQL migration of the same number explains this file.

CREATE TABLE jmsg_ticks (
  schedule TEXT    NOT NULL PRIMARY KEY,
  timing   TEXT    NOT NULL,
  done_at  INTEGER NOT NULL,
  last_at  INTEGER NOT NULL,
  last_id  BLOB
) WITHOUT ROWID;

CREATE TABLE jmsg_deaths (
  id          BLOB    NOT NULL PRIMARY KEY,
  ref         INTEGER NOT NULL,
  consumer_id INTEGER NOT NULL,
  name_key    TEXT    NOT NULL,
  url         TEXT    NOT NULL,
  reason      TEXT    NOT NULL,
  deliveries  INTEGER NOT NULL,
  example     BLOB    NOT NULL,
  at          INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE jmsg_event_state (
  id    INTEGER PRIMARY KEY,
  state BLOB
);
