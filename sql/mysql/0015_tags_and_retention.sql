-- +goose NO TRANSACTION
-- +goose Up

-- Like 0001_configuration.sql, this file is compared with the database at every start. Keep each column on one line.

ALTER TABLE MessageConfig ADD (
  Tags          text CHARACTER SET utf8mb4,
  Retention     int
);
