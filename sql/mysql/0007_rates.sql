-- +goose NO TRANSACTION
-- +goose Up

-- What one process counted in one step of the last hour. Each process overwrites only its
-- own rows, so a repeated write does no harm. waiting is the whole backlog at written_at.
CREATE TABLE IF NOT EXISTS jmsg_rates (
  step_at    bigint     NOT NULL,
  process    binary(16) NOT NULL,
  written_at bigint     NOT NULL,
  sent       bigint     NOT NULL,
  delivered  bigint     NOT NULL,
  failed     bigint     NOT NULL,
  dead       bigint     NOT NULL,
  waiting    bigint     NOT NULL,
  PRIMARY KEY (step_at, process)
) ENGINE=InnoDB;
