-- +goose NO TRANSACTION
-- +goose Up

-- When a scheduled or replayed delivery was first due, from which ExpireAfter counts. NULL stands for sent_at.
-- Adding it copies no rows. MySQL has no ADD COLUMN IF NOT EXISTS, and this file may run twice.
SET @jmsg_statement = IF(EXISTS (
  SELECT 1 FROM information_schema.columns
  WHERE table_schema = DATABASE() AND table_name = 'jmsg_deliveries' AND column_name = 'first_due'
), 'DO 0', 'ALTER TABLE jmsg_deliveries ADD COLUMN first_due bigint NULL');
PREPARE jmsg_statement FROM @jmsg_statement;
EXECUTE jmsg_statement;
DEALLOCATE PREPARE jmsg_statement;

-- The dead deliveries that keep their row in jmsg_order_places, because their consumer has HoldOnDead.
CREATE TABLE IF NOT EXISTS jmsg_order_holds (
  delivery_id binary(16) NOT NULL,
  line        binary(16) NOT NULL,
  place       bigint     NOT NULL,
  ref         bigint     NOT NULL,
  PRIMARY KEY (delivery_id),
  KEY jmsg_order_holds_line (line, place),
  KEY jmsg_order_holds_place (place),
  KEY jmsg_order_holds_ref (ref, place)
) ENGINE=InnoDB;
