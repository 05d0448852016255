-- +goose Up

-- The MySQL migration of the same number explains this file.

ALTER TABLE jmsg_deliveries ADD COLUMN first_due INTEGER;

CREATE TABLE jmsg_order_holds (
  delivery_id BLOB    NOT NULL PRIMARY KEY,
  line        BLOB    NOT NULL,
  place       INTEGER NOT NULL,
  ref         INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX jmsg_order_holds_line ON jmsg_order_holds (line, place);
CREATE INDEX jmsg_order_holds_place ON jmsg_order_holds (place);
CREATE INDEX jmsg_order_holds_ref ON jmsg_order_holds (ref, place);
