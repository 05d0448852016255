-- +goose NO TRANSACTION
-- +goose Up

-- One row for each tag of a message, such as "customer:4711". An erased message has only the row "erased".
CREATE TABLE IF NOT EXISTS jmsg_tags (
  tag     varbinary(320) NOT NULL,
  sent_at bigint         NOT NULL,
  id      binary(16)     NOT NULL,
  PRIMARY KEY (sent_at, id, tag),
  KEY jmsg_tags_tag (tag, sent_at, id)
) ENGINE=InnoDB;

-- The cancels of messages that the history does not have yet. The name is empty for one that gave only an ID.
CREATE TABLE IF NOT EXISTS jmsg_early_cancels (
  id       binary(16)     NOT NULL,
  name_key varbinary(255) NOT NULL,
  ends_at  bigint         NOT NULL,
  PRIMARY KEY (id),
  KEY jmsg_early_cancels_name (name_key),
  KEY jmsg_early_cancels_end (ends_at)
) ENGINE=InnoDB;
