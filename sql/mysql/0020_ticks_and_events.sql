-- +goose NO TRANSACTION
-- +goose Up

-- How far each schedule has got. It goes by the name, so that reloading MessageSchedule loses nothing.
CREATE TABLE IF NOT EXISTS jmsg_ticks (
  schedule varbinary(255)  NOT NULL,
  timing   varbinary(1000) NOT NULL,
  done_at  bigint          NOT NULL,
  last_at  bigint          NOT NULL,
  last_id  varbinary(16)   NOT NULL,
  PRIMARY KEY (schedule)
) ENGINE=InnoDB;

-- Deliveries that have died, for the second until a node counts them. It stays empty unless jmsg.delivery.dead has a subscriber.
CREATE TABLE IF NOT EXISTS jmsg_deaths (
  id          binary(16)  NOT NULL,
  ref         bigint      NOT NULL,
  consumer_id bigint      NOT NULL,
  name_key    blob        NOT NULL,
  url         blob        NOT NULL,
  reason      varchar(50) NOT NULL,
  deliveries  bigint      NOT NULL,
  example     binary(16)  NOT NULL,
  at          bigint      NOT NULL,
  PRIMARY KEY (id)
) ENGINE=InnoDB;

-- Its one row has what the events have told, and is the lock under which they are raised.
CREATE TABLE IF NOT EXISTS jmsg_event_state (
  id    int      NOT NULL,
  state longblob NOT NULL,
  PRIMARY KEY (id)
) ENGINE=InnoDB;
