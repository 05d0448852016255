package client

import (
	"github.com/jmsg-relay/jmsg/internal/publish"
	"github.com/jmsg-relay/jmsg/model"
)

// The errors of a send or a cancel, for errors.Is.
var (
	// ErrUnknownMessage says that no queue takes the name.
	ErrUnknownMessage error = model.ErrUnknownMessage
	// ErrTooLarge says that the body, or the batch, is over its limit.
	ErrTooLarge error = model.ErrTooLarge
	// ErrInvalid says that a name, key, header or setting cannot be used.
	ErrInvalid error = model.ErrInvalid
	// ErrUnavailable says that the message was neither confirmed nor spooled. It may arrive all the
	// same, so send it again with the same IdempotencyKey.
	ErrUnavailable error = model.ErrUnavailable
	// ErrRefused comes with ErrUnavailable where the broker is there, and the message's queue is full or down.
	ErrRefused = publish.ErrRefused
	// ErrSpoolFull is like ErrUnavailable, where the spool is at MaxSpoolBytes or its disk is full.
	ErrSpoolFull error = model.ErrSpoolFull
	// ErrClosed says that Close was called.
	ErrClosed error = model.ErrClosed
)
