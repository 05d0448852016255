-- +goose Up

-- The MySQL migration of the same number explains these tables.

CREATE TABLE jmsg_tags (
  tag     TEXT    NOT NULL,
  sent_at INTEGER NOT NULL,
  id      BLOB    NOT NULL,
  PRIMARY KEY (sent_at, id, tag)
) WITHOUT ROWID;
CREATE INDEX jmsg_tags_tag ON jmsg_tags (tag, sent_at, id);

CREATE TABLE jmsg_early_cancels (
  id       BLOB    NOT NULL PRIMARY KEY,
  name_key TEXT    NOT NULL,
  ends_at  INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX jmsg_early_cancels_name ON jmsg_early_cancels (name_key);
CREATE INDEX jmsg_early_cancels_end ON jmsg_early_cancels (ends_at);
