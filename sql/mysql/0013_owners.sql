-- +goose NO TRANSACTION
-- +goose Up

-- More columns of the configuration tables, which are added as those of 0009_consumer_terms.sql are.

ALTER TABLE MessageConfig ADD (
  Team          varchar(50) CHARACTER SET utf8mb4,
  Subscribers   text CHARACTER SET utf8mb4
);

ALTER TABLE MessageConsumersConfig ADD (
  Team          varchar(50) CHARACTER SET utf8mb4,
  Label         varchar(200) CHARACTER SET utf8mb4
);
