-- +goose NO TRANSACTION
-- +goose Up

-- The team of a token, and the team that may read an entry of the audit log. NULL is none.
-- MySQL has no ADD COLUMN IF NOT EXISTS, and this file may run twice.
SET @jmsg_statement = IF(EXISTS (
  SELECT 1 FROM information_schema.columns
  WHERE table_schema = DATABASE() AND table_name = 'jmsg_tokens' AND column_name = 'team'
), 'DO 0', 'ALTER TABLE jmsg_tokens ADD COLUMN team varbinary(255) NULL');
PREPARE jmsg_statement FROM @jmsg_statement;
EXECUTE jmsg_statement;
DEALLOCATE PREPARE jmsg_statement;

SET @jmsg_statement = IF(EXISTS (
  SELECT 1 FROM information_schema.columns
  WHERE table_schema = DATABASE() AND table_name = 'jmsg_audit' AND column_name = 'team'
), 'DO 0', 'ALTER TABLE jmsg_audit ADD COLUMN team varbinary(255) NULL, ADD KEY jmsg_audit_team (team, id)');
PREPARE jmsg_statement FROM @jmsg_statement;
EXECUTE jmsg_statement;
DEALLOCATE PREPARE jmsg_statement;

-- Each team's part of jmsg_rates. It has a table of its own because older nodes add up all rows of that one.
CREATE TABLE IF NOT EXISTS jmsg_team_rates (
  team       varbinary(255) NOT NULL,
  step_at    bigint         NOT NULL,
  process    binary(16)     NOT NULL,
  written_at bigint         NOT NULL,
  sent       bigint         NOT NULL,
  delivered  bigint         NOT NULL,
  failed     bigint         NOT NULL,
  dead       bigint         NOT NULL,
  waiting    bigint         NOT NULL,
  PRIMARY KEY (team, step_at, process)
) ENGINE=InnoDB;
