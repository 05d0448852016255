-- +goose NO TRANSACTION
-- +goose Up

-- One row for each message that may have a second copy, from before its first attempt until it is recorded.
CREATE TABLE IF NOT EXISTS jmsg_reservations (
  id        binary(16) NOT NULL,
  token     bigint     NOT NULL,
  lapses_at bigint     NOT NULL,
  PRIMARY KEY (id)
) ENGINE=InnoDB;
