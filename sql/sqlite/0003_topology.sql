-- +goose Up

-- The MySQL migration of the same number explains the first three tables.

CREATE TABLE jmsg_topology_lock (
  id INTEGER PRIMARY KEY
);
INSERT INTO jmsg_topology_lock (id) VALUES (1);

CREATE TABLE jmsg_sources (
  queue   TEXT    NOT NULL,
  ordered INTEGER NOT NULL,
  PRIMARY KEY (queue, ordered)
) WITHOUT ROWID;

CREATE TABLE jmsg_bindings (
  exchange    TEXT    NOT NULL,
  routing_key TEXT    NOT NULL,
  queue       TEXT    NOT NULL,
  ordered     INTEGER NOT NULL,
  made        INTEGER NOT NULL,
  PRIMARY KEY (exchange, routing_key, queue, ordered)
) WITHOUT ROWID;

-- The embedded broker's queues. AUTOINCREMENT never gives out a place twice, which the marks rely on.
CREATE TABLE jmsg_queued (
  place    INTEGER PRIMARY KEY AUTOINCREMENT,
  queue    TEXT    NOT NULL,
  id       BLOB    NOT NULL,
  name     TEXT    NOT NULL,
  sent_at  INTEGER NOT NULL,
  resent   INTEGER NOT NULL,
  envelope BLOB    NOT NULL,
  body     BLOB    NOT NULL
);
CREATE INDEX jmsg_queued_queue ON jmsg_queued (queue);

-- A queue's messages up to this place may have been handed out.
CREATE TABLE jmsg_queue_marks (
  queue TEXT    NOT NULL PRIMARY KEY,
  place INTEGER NOT NULL
) WITHOUT ROWID;
