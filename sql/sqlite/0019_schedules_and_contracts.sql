-- +goose Up

-- The MySQL migration of the same number explains this file. Keep each column on one line.

CREATE TABLE IF NOT EXISTS MessageSchedule (
  ID           INTEGER PRIMARY KEY AUTOINCREMENT,
  ScheduleName TEXT NOT NULL COLLATE NOCASE,
  MessageName  TEXT NOT NULL COLLATE NOCASE,
  Cron         TEXT NOT NULL,
  TimeZone     TEXT,
  Body         TEXT,
  ContentType  TEXT,
  Paused       INTEGER,
  Team         TEXT
);

ALTER TABLE MessageConfig ADD (
  BodySchema    TEXT
);
