-- +goose Up

-- Tasks need RabbitMQ, and so MySQL. This step keeps the versions of the two schemas alike.
SELECT 1;
