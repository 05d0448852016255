-- +goose Up

-- The MySQL migration of the same number explains this file.

ALTER TABLE MessageConfig ADD (
  Tags          TEXT,
  Retention     INTEGER
);
