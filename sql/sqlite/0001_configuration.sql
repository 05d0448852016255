-- +goose Up

-- The MySQL migration of the same number explains this file. Keep each column on one line.

CREATE TABLE IF NOT EXISTS MessageConfig (
  ID            INTEGER PRIMARY KEY AUTOINCREMENT,
  MessageName   TEXT NOT NULL COLLATE NOCASE UNIQUE,
  ExchangeName  TEXT NOT NULL,
  Priority      TEXT,
  UseDelayRetry INTEGER,
  DelayTime     INTEGER,
  MaxRetryCount INTEGER DEFAULT 3,
  _timestamp    TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
  Backoff       REAL,
  MaxDelayTime  INTEGER,
  QueueName     TEXT COLLATE NOCASE,
  History       TEXT,
  Ordered       INTEGER
);

CREATE TABLE IF NOT EXISTS MessageConsumersConfig (
  ID            INTEGER PRIMARY KEY AUTOINCREMENT,
  MessageName   TEXT NOT NULL COLLATE NOCASE,
  URL           TEXT NOT NULL,
  TimeOut       INTEGER DEFAULT 10,
  Paused        INTEGER,
  MaxParallel   INTEGER,
  RateLimit     REAL,
  BreakAfter    INTEGER,
  NoRetryStatus TEXT,
  Filter        TEXT,
  SuccessWhen   TEXT,
  Headers       TEXT,
  Secret        TEXT,
  Format        TEXT
);

CREATE TABLE IF NOT EXISTS QueueSetting (
  ID                 INTEGER PRIMARY KEY AUTOINCREMENT,
  QueueName          TEXT COLLATE NOCASE,
  QOS                INTEGER,
  ParallelCount      INTEGER,
  LastUpdateTime     TEXT,
  LastUpdateUserName TEXT,
  Nodes              TEXT
);

CREATE TABLE IF NOT EXISTS jmsg_config_lock (
  id INTEGER PRIMARY KEY
);
