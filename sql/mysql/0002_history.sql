-- +goose NO TRANSACTION
-- +goose Up

-- Times are microseconds since 1970, so that no time zone applies. Text is binary, so that no
-- character set can refuse it and no collation can confuse two keys.

-- One row per message. A delivery that succeeded on the fast path is only an entry in "delivered",
-- because rows and index entries are most of what a message costs.
CREATE TABLE IF NOT EXISTS jmsg_messages (
  sent_at     bigint         NOT NULL,
  id          binary(16)     NOT NULL,
  name_key    varbinary(255) NOT NULL,
  name        varbinary(255) NOT NULL,
  size        int            NOT NULL,
  recorded_at bigint         NOT NULL,
  token       bigint         NOT NULL,
  envelope    blob           NOT NULL,
  delivered   mediumblob     NOT NULL,
  body        longblob       NOT NULL,
  PRIMARY KEY (sent_at, id),
  UNIQUE KEY jmsg_messages_id (id),
  KEY jmsg_messages_name (name_key, sent_at, id)
) ENGINE=InnoDB;

-- Every other delivery. The waiting rows are the backlog.
CREATE TABLE IF NOT EXISTS jmsg_deliveries (
  id          binary(16)      NOT NULL,
  message_id  binary(16)      NOT NULL,
  sent_at     bigint          NOT NULL,
  name_key    varbinary(255)  NOT NULL,
  size        int             NOT NULL,
  consumer_id bigint          NOT NULL,
  ref         bigint          NOT NULL,
  url         varbinary(6100) NOT NULL,
  state       varbinary(16)   NOT NULL,
  reason      varbinary(32)   NOT NULL,
  due_at      bigint          NOT NULL,
  lease       bigint          NOT NULL,
  tries       int             NOT NULL,
  spent       int             NOT NULL,
  replays     int             NOT NULL,
  order_line  varbinary(16)   NOT NULL,
  attempts    mediumblob      NOT NULL,
  PRIMARY KEY (id),
  KEY jmsg_deliveries_message (sent_at, message_id),
  KEY jmsg_deliveries_due (state, ref, due_at),
  KEY jmsg_deliveries_state (state, sent_at, message_id)
) ENGINE=InnoDB;

-- One row per order key with unfinished deliveries. Whoever changes its line locks this row.
CREATE TABLE IF NOT EXISTS jmsg_order_lines (
  line binary(16) NOT NULL,
  PRIMARY KEY (line)
) ENGINE=InnoDB;

-- The unfinished deliveries of each line. Only the one with the lowest place has a due time.
CREATE TABLE IF NOT EXISTS jmsg_order_places (
  place       bigint     NOT NULL AUTO_INCREMENT,
  line        binary(16) NOT NULL,
  delivery_id binary(16) NOT NULL,
  PRIMARY KEY (place),
  UNIQUE KEY jmsg_order_places_delivery (delivery_id),
  KEY jmsg_order_places_line (line, place)
) ENGINE=InnoDB;

-- The line that each consumer has joined for a queue's order key, which it keeps if its URL changes.
CREATE TABLE IF NOT EXISTS jmsg_order_members (
  order_key binary(16) NOT NULL,
  ref       bigint     NOT NULL,
  line      binary(16) NOT NULL,
  PRIMARY KEY (order_key, ref),
  KEY jmsg_order_members_line (line)
) ENGINE=InnoDB;
