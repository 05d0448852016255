// Package spool keeps messages on disk while the broker is away. Its Sender, which client and
// node share, publishes a message or else spools it, and resends the spool in order.
//
// A spool is a folder of numbered segment files. Appends go to the newest, and concurrent ones
// share a sync. An entry that is confirmed is marked in place, and a segment without waiting
// entries is deleted. docs/client.md describes the format.
package spool
