-- +goose Up

-- The MySQL migration of the same number explains this file.

ALTER TABLE jmsg_tokens ADD COLUMN team TEXT;
ALTER TABLE jmsg_audit ADD COLUMN team TEXT;
CREATE INDEX jmsg_audit_team ON jmsg_audit (team, id);

CREATE TABLE jmsg_team_rates (
  team       TEXT    NOT NULL,
  step_at    INTEGER NOT NULL,
  process    BLOB    NOT NULL,
  written_at INTEGER NOT NULL,
  sent       INTEGER NOT NULL,
  delivered  INTEGER NOT NULL,
  failed     INTEGER NOT NULL,
  dead       INTEGER NOT NULL,
  waiting    INTEGER NOT NULL,
  PRIMARY KEY (team, step_at, process)
) WITHOUT ROWID;
