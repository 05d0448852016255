package server

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/jmsg-relay/jmsg/internal/store"
)

// formatCheck has the store look for older nodes, and logs what follows from them.
type formatCheck struct {
	nodes    *store.Nodes
	log      *slog.Logger
	heldBack atomic.Bool
}

func (f *formatCheck) run(ctx context.Context) error {
	heldBack, err := f.nodes.CheckFormats(ctx)
	if err != nil || f.heldBack.Swap(heldBack) == heldBack {
		return err
	}
	if heldBack {
		f.log.Info("an older node shares the database, so this one writes the older, larger format")
	} else {
		f.log.Info("the older nodes are gone, so this one writes its own format")
	}
	return nil
}
