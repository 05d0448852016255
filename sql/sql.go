// Package sql embeds the numbered migrations, in goose's format: one folder for MySQL and MariaDB,
// and one for SQLite.
package sql

import "embed"

// Migrations has the folders "mysql" and "sqlite".
//
//go:embed mysql/*.sql sqlite/*.sql
var Migrations embed.FS
