-- +goose NO TRANSACTION
-- +goose Up

-- These tables may exist already, so this file is compared with the database at every start:
-- a missing table is created, and a missing column is added. Keep each column on one line.
-- The collation is binary because every other that both servers have confuses some distinct names.

CREATE TABLE IF NOT EXISTS MessageConfig (
  ID            int          NOT NULL AUTO_INCREMENT,
  MessageName   varchar(200) NOT NULL,
  ExchangeName  varchar(255) NOT NULL,
  Priority      varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
  UseDelayRetry bit(1),
  DelayTime     int,
  MaxRetryCount int          DEFAULT 3,
  _timestamp    timestamp    NOT NULL DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
  Backoff       double,
  MaxDelayTime  int,
  QueueName     varchar(255) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin,
  History       varchar(50)  CHARACTER SET utf8mb4,
  Ordered       bit(1),
  PRIMARY KEY (ID),
  UNIQUE KEY IX_MessageName (MessageName)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;

CREATE TABLE IF NOT EXISTS MessageConsumersConfig (
  ID            int           NOT NULL AUTO_INCREMENT,
  MessageName   varchar(200)  NOT NULL,
  URL           varchar(2000) NOT NULL,
  TimeOut       int           DEFAULT 10,
  Paused        bit(1),
  MaxParallel   int,
  RateLimit     double,
  BreakAfter    int,
  NoRetryStatus text          CHARACTER SET utf8mb4,
  Filter        text          CHARACTER SET utf8mb4,
  SuccessWhen   text          CHARACTER SET utf8mb4,
  Headers       text          CHARACTER SET utf8mb4,
  Secret        text          CHARACTER SET utf8mb4,
  Format        varchar(50)   CHARACTER SET utf8mb4,
  PRIMARY KEY (ID)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;

CREATE TABLE IF NOT EXISTS QueueSetting (
  ID                 bigint      NOT NULL AUTO_INCREMENT,
  QueueName          varchar(255),
  QOS                int,
  ParallelCount      int,
  LastUpdateTime     datetime,
  LastUpdateUserName varchar(50) CHARACTER SET utf8mb4,
  Nodes              text        CHARACTER SET utf8mb4,
  PRIMARY KEY (ID)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin;

-- A node that changes the tables above locks the one row of this table first.
CREATE TABLE IF NOT EXISTS jmsg_config_lock (
  id int NOT NULL,
  PRIMARY KEY (id)
) ENGINE=InnoDB;
