package store

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// format numbers what a version can read. Each node reports its own, and none writes what another could not read.
type format int

const (
	// formatUnknown is that of a node that has yet to write a report.
	formatUnknown format = 0
	// formatFirst is that of a report without one.
	formatFirst format = 1
	// formatPacked has blocks in the history, and reservations of keyed messages.
	formatPacked format = 2

	ownFormat = formatPacked
)

const (
	// silentNodeCounts is how long a node that did not sign off is expected back.
	silentNodeCounts = time.Hour
	// formatSettle is how long an older node must have been gone. One that stops signs off
	// first, and then finishes its work. One that was cut off with us needs a moment to return.
	formatSettle = 30 * time.Second
)

// sharedFormat follows the oldest format among the nodes of a database.
type sharedFormat struct {
	current atomic.Bool

	mu sync.Mutex
	// sawOlder says that the last look found an older node, and goneAt is when a look first missed it.
	sawOlder bool
	goneAt   time.Time
}

// allCurrent reports whether every node reads what this version writes. It asks nobody.
// On MySQL it is false until CheckFormats has shown it, and turns false again if an older node joins.
func (s *core) allCurrent() bool { return s.server == nil || s.format.current.Load() }

// CheckFormats looks for older nodes, and reports whether the store must write as they do. Call it every second.
func (s *Nodes) CheckFormats(ctx context.Context) (heldBack bool, err error) {
	f := &s.format
	f.mu.Lock()
	defer f.mu.Unlock()
	oldest, err := s.oldestFormat(ctx)
	if err != nil {
		return !s.allCurrent(), fmt.Errorf("reading the nodes' formats: %w", err)
	}
	older := oldest < ownFormat
	if oldest != formatUnknown {
		if f.sawOlder && !older {
			f.goneAt = s.Now()
		}
		f.sawOlder = older
	}
	f.current.Store(!older && s.Now().Sub(f.goneAt) >= formatSettle)
	return !s.allCurrent(), nil
}

// FirstReleaseNode names a live node of the first release, if there is one. It asks only while CheckFormats has seen an older node.
func (s *Nodes) FirstReleaseNode(ctx context.Context) (name string, err error) {
	if s.allCurrent() {
		return "", nil
	}
	reports, err := s.Reports(ctx, model.ID{})
	if i := slices.IndexFunc(reports, func(r NodeReport) bool { return r.FirstRelease }); i >= 0 {
		name = reports[i].Status.Name
	}
	return name, err
}

// BesideOlder reports whether CheckFormats has found an older node, or did until a moment ago.
func (s *Nodes) BesideOlder() bool { return !s.allCurrent() }

// oldestFormat reads only the start of each report.
func (s *Nodes) oldestFormat(ctx context.Context) (oldest format, err error) {
	const query = "SELECT COALESCE(SUBSTR(report, 1, 16), '') FROM jmsg_nodes LEFT JOIN jmsg_node_reports USING (id) WHERE seen_at > ?"
	var starts []string
	err = s.read(ctx, func(db *gorm.DB) error {
		starts, err = selectColumn[string](db, query, s.Now().Add(-silentNodeCounts).UnixMicro())
		return err
	})
	oldest = ownFormat
	for _, start := range starts {
		var theirs format
		if _, err := fmt.Sscanf(start, `{"format":%d`, &theirs); err != nil && start != "" {
			theirs = formatFirst
		}
		oldest = min(oldest, theirs)
	}
	return oldest, err
}

// storedReport starts with the format.
type storedReport struct {
	Format format `json:"format"`
	NodeReport
}
