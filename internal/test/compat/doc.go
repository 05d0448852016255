// Package compat holds today's code to what was released. It has only tests, which run the real binary.
//
// testdata/release is the surface of the latest release: its Go API, and a line for each route, field, flag,
// setting, column, header and metric. Each testdata/format* is what a release stored, with unfinished work in it.
// release_test.go writes both. docs/development.md has the commands.
package compat
