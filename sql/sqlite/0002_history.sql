-- +goose Up

-- The MySQL migration of the same number explains these tables.

CREATE TABLE jmsg_messages (
  sent_at     INTEGER NOT NULL,
  id          BLOB    NOT NULL,
  name_key    TEXT    NOT NULL,
  name        TEXT    NOT NULL,
  size        INTEGER NOT NULL,
  recorded_at INTEGER NOT NULL,
  token       INTEGER NOT NULL,
  envelope    BLOB    NOT NULL,
  delivered   BLOB    NOT NULL,
  body        BLOB    NOT NULL
);
CREATE UNIQUE INDEX jmsg_messages_id ON jmsg_messages (id);
CREATE INDEX jmsg_messages_sent ON jmsg_messages (sent_at, id);
CREATE INDEX jmsg_messages_name ON jmsg_messages (name_key, sent_at, id);

CREATE TABLE jmsg_deliveries (
  id          BLOB    NOT NULL PRIMARY KEY,
  message_id  BLOB    NOT NULL,
  sent_at     INTEGER NOT NULL,
  name_key    TEXT    NOT NULL,
  size        INTEGER NOT NULL,
  consumer_id INTEGER NOT NULL,
  ref         INTEGER NOT NULL,
  url         TEXT    NOT NULL,
  state       TEXT    NOT NULL,
  reason      TEXT    NOT NULL,
  due_at      INTEGER NOT NULL,
  lease       INTEGER NOT NULL,
  tries       INTEGER NOT NULL,
  spent       INTEGER NOT NULL,
  replays     INTEGER NOT NULL,
  order_line  BLOB    NOT NULL,
  attempts    BLOB    NOT NULL
);
CREATE INDEX jmsg_deliveries_message ON jmsg_deliveries (sent_at, message_id);
CREATE INDEX jmsg_deliveries_due ON jmsg_deliveries (state, ref, due_at);
CREATE INDEX jmsg_deliveries_state ON jmsg_deliveries (state, sent_at, message_id, id);

CREATE TABLE jmsg_order_lines (
  line BLOB NOT NULL PRIMARY KEY
) WITHOUT ROWID;

CREATE TABLE jmsg_order_places (
  place       INTEGER PRIMARY KEY,
  line        BLOB NOT NULL,
  delivery_id BLOB NOT NULL
);
CREATE UNIQUE INDEX jmsg_order_places_delivery ON jmsg_order_places (delivery_id);
CREATE INDEX jmsg_order_places_line ON jmsg_order_places (line, place);

CREATE TABLE jmsg_order_members (
  order_key BLOB    NOT NULL,
  ref       INTEGER NOT NULL,
  line      BLOB    NOT NULL,
  PRIMARY KEY (order_key, ref)
) WITHOUT ROWID;
CREATE INDEX jmsg_order_members_line ON jmsg_order_members (line);
