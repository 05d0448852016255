-- +goose NO TRANSACTION
-- +goose Up

-- Role tokens. Only the SHA-256 of a token is kept. "messages" is a JSON array of patterns.
CREATE TABLE IF NOT EXISTS jmsg_tokens (
  id         bigint         NOT NULL AUTO_INCREMENT,
  hash       binary(32)     NOT NULL,
  name       varbinary(255) NOT NULL,
  role       varbinary(16)  NOT NULL,
  messages   mediumblob     NOT NULL,
  created_at bigint         NOT NULL,
  PRIMARY KEY (id),
  UNIQUE KEY jmsg_tokens_hash (hash)
) ENGINE=InnoDB;

-- Console logins, by the SHA-256 of their cookie. "proof" ties one to the token that it was made with.
CREATE TABLE IF NOT EXISTS jmsg_logins (
  hash       binary(32) NOT NULL,
  token_id   bigint     NOT NULL,
  proof      binary(32) NOT NULL,
  expires_at bigint     NOT NULL,
  PRIMARY KEY (hash)
) ENGINE=InnoDB;

CREATE TABLE IF NOT EXISTS jmsg_audit (
  id      bigint         NOT NULL AUTO_INCREMENT,
  at      bigint         NOT NULL,
  actor   varbinary(255) NOT NULL,
  address varbinary(255) NOT NULL,
  node    varbinary(255) NOT NULL,
  action  varbinary(32)  NOT NULL,
  target  blob           NOT NULL,
  detail  blob           NOT NULL,
  PRIMARY KEY (id),
  KEY jmsg_audit_at (at)
) ENGINE=InnoDB;
