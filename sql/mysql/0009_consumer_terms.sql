-- +goose NO TRANSACTION
-- +goose Up

-- More columns of the tables in 0001_configuration.sql. Like that file, this one is compared with
-- the database at every start, and a missing column is added. Keep each column on one line.

ALTER TABLE MessageConfig ADD (
  ExpireAfter   int
);

ALTER TABLE MessageConsumersConfig ADD (
  DelayTime     int,
  MaxRetryCount int,
  Backoff       double,
  MaxDelayTime  int,
  ExpireAfter   int,
  BatchSize     int,
  BatchWait     double,
  Transform     text CHARACTER SET utf8mb4,
  OAuth         text CHARACTER SET utf8mb4,
  HoldOnDead    bit(1),
  Adaptive      bit(1)
);
