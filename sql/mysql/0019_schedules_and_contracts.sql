-- +goose NO TRANSACTION
-- +goose Up

-- A fourth table, and a column. Like 0001_configuration.sql, this file is compared with the
-- database at every start, and what is missing is added. Keep each column on one line.

CREATE TABLE IF NOT EXISTS MessageSchedule (
  ID           int          NOT NULL AUTO_INCREMENT,
  ScheduleName varchar(200) NOT NULL,
  MessageName  varchar(200) NOT NULL,
  Cron         varchar(255) NOT NULL,
  TimeZone     varchar(100) CHARACTER SET utf8mb4,
  Body         mediumtext   CHARACTER SET utf8mb4,
  ContentType  varchar(255) CHARACTER SET utf8mb4,
  Paused       bit(1),
  Team         varchar(50)  CHARACTER SET utf8mb4,
  PRIMARY KEY (ID)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;

ALTER TABLE MessageConfig ADD (
  BodySchema    mediumtext CHARACTER SET utf8mb4
);
