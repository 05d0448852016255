-- +goose Up

-- The MySQL migration of the same number explains this file. Keep each column on one line.

ALTER TABLE MessageConfig ADD (
  ExpireAfter   INTEGER
);

ALTER TABLE MessageConsumersConfig ADD (
  DelayTime     INTEGER,
  MaxRetryCount INTEGER,
  Backoff       REAL,
  MaxDelayTime  INTEGER,
  ExpireAfter   INTEGER,
  BatchSize     INTEGER,
  BatchWait     REAL,
  Transform     TEXT,
  OAuth         TEXT,
  HoldOnDead    INTEGER,
  Adaptive      INTEGER
);
