-- +goose Up

-- The MySQL migration of the same number explains these tables.

CREATE TABLE jmsg_tokens (
  id         INTEGER PRIMARY KEY AUTOINCREMENT,
  hash       BLOB    NOT NULL UNIQUE,
  name       TEXT    NOT NULL,
  role       TEXT    NOT NULL,
  messages   BLOB    NOT NULL,
  created_at INTEGER NOT NULL
);

CREATE TABLE jmsg_logins (
  hash       BLOB    NOT NULL PRIMARY KEY,
  token_id   INTEGER NOT NULL,
  proof      BLOB    NOT NULL,
  expires_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE jmsg_audit (
  id      INTEGER PRIMARY KEY AUTOINCREMENT,
  at      INTEGER NOT NULL,
  actor   TEXT    NOT NULL,
  address TEXT    NOT NULL,
  node    TEXT    NOT NULL,
  action  TEXT    NOT NULL,
  target  TEXT    NOT NULL,
  detail  TEXT    NOT NULL
);
CREATE INDEX jmsg_audit_at ON jmsg_audit (at);
