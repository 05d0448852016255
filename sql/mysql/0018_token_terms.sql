-- +goose NO TRANSACTION
-- +goose Up

-- When a token ends, how many messages a second it may send, and when it was last used. NULL is never, any number, and not known.
-- MySQL has no ADD COLUMN IF NOT EXISTS, and this file may run twice.
SET @jmsg_statement = IF(EXISTS (
  SELECT 1 FROM information_schema.columns
  WHERE table_schema = DATABASE() AND table_name = 'jmsg_tokens' AND column_name = 'expires_at'
), 'DO 0', 'ALTER TABLE jmsg_tokens ADD COLUMN expires_at bigint NULL, ADD COLUMN rate_limit double NULL, ADD COLUMN last_used_at bigint NULL');
PREPARE jmsg_statement FROM @jmsg_statement;
EXECUTE jmsg_statement;
DEALLOCATE PREPARE jmsg_statement;

-- A login by single sign-on has a negative token_id, the person's name, and a JSON array of the groups that gave a role.
SET @jmsg_statement = IF(EXISTS (
  SELECT 1 FROM information_schema.columns
  WHERE table_schema = DATABASE() AND table_name = 'jmsg_logins' AND column_name = 'person'
), 'DO 0', 'ALTER TABLE jmsg_logins ADD COLUMN person varbinary(255) NULL, ADD COLUMN group_names blob NULL');
PREPARE jmsg_statement FROM @jmsg_statement;
EXECUTE jmsg_statement;
DEALLOCATE PREPARE jmsg_statement;
