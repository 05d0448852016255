-- +goose Up

-- The MySQL migration of the same number explains this file.

ALTER TABLE jmsg_tokens ADD COLUMN expires_at INTEGER;
ALTER TABLE jmsg_tokens ADD COLUMN rate_limit REAL;
ALTER TABLE jmsg_tokens ADD COLUMN last_used_at INTEGER;
ALTER TABLE jmsg_logins ADD COLUMN person TEXT;
ALTER TABLE jmsg_logins ADD COLUMN group_names BLOB;
