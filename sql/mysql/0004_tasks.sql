-- +goose NO TRANSACTION
-- +goose Up

-- One row per task. "record" is the task as JSON, with its instructions, and the other
-- columns repeat what is searched for. A time that does not apply is 0.
CREATE TABLE IF NOT EXISTS jmsg_tasks (
  place        bigint         NOT NULL AUTO_INCREMENT,
  id           varbinary(255) NOT NULL,
  mission      varbinary(255) NOT NULL,
  state        varbinary(16)  NOT NULL,
  publish_at   bigint         NOT NULL,
  published_at bigint         NOT NULL,
  finished_at  bigint         NOT NULL,
  record       mediumblob     NOT NULL,
  PRIMARY KEY (place),
  UNIQUE KEY jmsg_tasks_id (id),
  KEY jmsg_tasks_mission (mission),
  KEY jmsg_tasks_state (state),
  KEY jmsg_tasks_queue (state, mission, published_at),
  KEY jmsg_tasks_publish (publish_at),
  KEY jmsg_tasks_finished (finished_at)
) ENGINE=InnoDB;

-- Where the answers to an instruction go. "task_id" is empty for a broadcast.
CREATE TABLE IF NOT EXISTS jmsg_task_answers (
  instruction_id varbinary(36)   NOT NULL,
  task_id        varbinary(255)  NOT NULL,
  url            varbinary(6100) NOT NULL,
  created_at     bigint          NOT NULL,
  PRIMARY KEY (instruction_id),
  KEY jmsg_task_answers_created (created_at)
) ENGINE=InnoDB;

-- The one key with which all nodes sign the URLs that workers get.
CREATE TABLE IF NOT EXISTS jmsg_task_key (
  id     int        NOT NULL,
  secret binary(32) NOT NULL,
  PRIMARY KEY (id)
) ENGINE=InnoDB;
