-- +goose Up

-- The MySQL migrations of this number and of 0004 explain this file.

CREATE TABLE jmsg_tasks (
  place        INTEGER PRIMARY KEY AUTOINCREMENT,
  id           TEXT    NOT NULL UNIQUE,
  mission      TEXT    NOT NULL,
  state        TEXT    NOT NULL,
  publish_at   INTEGER NOT NULL,
  published_at INTEGER NOT NULL,
  finished_at  INTEGER NOT NULL,
  ready_at     INTEGER,
  held_until   INTEGER,
  addenda      BLOB,
  record       BLOB    NOT NULL
);
CREATE INDEX jmsg_tasks_mission ON jmsg_tasks (mission);
CREATE INDEX jmsg_tasks_state ON jmsg_tasks (state);
CREATE INDEX jmsg_tasks_ready ON jmsg_tasks (state, mission, ready_at);
CREATE INDEX jmsg_tasks_finished ON jmsg_tasks (finished_at);

CREATE TABLE jmsg_task_answers (
  instruction_id TEXT    NOT NULL PRIMARY KEY,
  task_id        TEXT    NOT NULL,
  url            TEXT    NOT NULL,
  created_at     INTEGER NOT NULL
);
CREATE INDEX jmsg_task_answers_created ON jmsg_task_answers (created_at);

CREATE TABLE jmsg_task_key (
  id     INTEGER NOT NULL PRIMARY KEY,
  secret BLOB    NOT NULL
);
