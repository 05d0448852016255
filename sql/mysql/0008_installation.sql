-- +goose NO TRANSACTION
-- +goose Up

-- One random key, which the first node makes. The name of the login cookie and the rows' ETags are derived from it.
CREATE TABLE IF NOT EXISTS jmsg_installation (
  id     int        NOT NULL,
  secret binary(32) NOT NULL,
  PRIMARY KEY (id)
) ENGINE=InnoDB;
