// Package model holds jmsg's plain types and their rules: messages, deliveries,
// the configuration tables and what their rows mean. It does no I/O.
package model
