-- +goose NO TRANSACTION
-- +goose Up

-- The names, envelopes, attempts and bodies of messages that every consumer took at once, compressed together.
-- Their rows in jmsg_messages have an empty envelope and the block's recorded_at. That table is not altered,
-- so this takes no time however long the history is. A section is one zstd frame, cut into parts that fill pages.
CREATE TABLE IF NOT EXISTS jmsg_blocks (
  recorded_at bigint          NOT NULL,
  section     tinyint         NOT NULL,
  part        smallint        NOT NULL,
  data        varbinary(8000) NOT NULL,
  PRIMARY KEY (recorded_at, section, part)
) ENGINE=InnoDB;
