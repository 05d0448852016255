-- +goose Up

-- The MySQL migration of the same number explains this file. Keep each column on one line.

ALTER TABLE MessageConfig ADD (
  Team          TEXT,
  Subscribers   TEXT
);

ALTER TABLE MessageConsumersConfig ADD (
  Team          TEXT,
  Label         TEXT
);
