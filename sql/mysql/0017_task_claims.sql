-- +goose NO TRANSACTION
-- +goose Up

-- "ready_at" is from when a queued task may be claimed; NULL stands for at once. "held_until" is when a worker
-- that has claimed it over HTTP loses it. "addenda" is JSON with the fields that the first release does not know,
-- and would drop from "record". MySQL has no ADD COLUMN IF NOT EXISTS, and this file may run twice.
SET @jmsg_statement = IF(EXISTS (
  SELECT 1 FROM information_schema.columns
  WHERE table_schema = DATABASE() AND table_name = 'jmsg_tasks' AND column_name = 'ready_at'
), 'DO 0', 'ALTER TABLE jmsg_tasks ADD COLUMN ready_at bigint NULL, ADD COLUMN held_until bigint NULL,
  ADD COLUMN addenda blob NULL, ADD KEY jmsg_tasks_ready (state, mission, ready_at)');
PREPARE jmsg_statement FROM @jmsg_statement;
EXECUTE jmsg_statement;
DEALLOCATE PREPARE jmsg_statement;
