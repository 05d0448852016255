package store

import (
	"context"
	"fmt"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// A name with a Retention of its own is pruned along the index of names. Its messages are not packed, since
// a block expires whole. Those from before the column was set are unpacked as the shorter of the two times passes them.

// namePrunings has how far each such name's retention has come.
type namePrunings struct {
	sync.Mutex
	byName map[string]*namePruning
}

type namePruning struct {
	keep time.Duration
	// from is where the next turn starts. At restartAt it goes back, to look again at the messages that had to stay.
	from              position
	nextAt, restartAt time.Time
}

// OwnRetentions lists the names that Prune must leave to PruneNames.
func OwnRetentions(config *model.Config) (nameKeys []string) {
	for _, route := range config.Routes {
		if route.Retention > 0 {
			nameKeys = append(nameKeys, route.NameKey)
		}
	}
	return nameKeys
}

func notOfNames(nameKeys []string) clause {
	if len(nameKeys) == 0 {
		return clause{}
	}
	return in("name_key", nameKeys).between("NOT (", ")")
}

// PruneNames is Prune for the names that have a Retention. A dead message is kept for the longer of that
// and keepDead. Call it every second: a name has its turn after a quarter of its time, and at least every minute.
func (s *Retention) PruneNames(ctx context.Context, config *model.Config, keepDead time.Duration) (total int, err error) {
	names := &s.names
	names.Lock()
	defer names.Unlock()
	known := names.byName
	names.byName = map[string]*namePruning{}
	for _, nameKey := range OwnRetentions(config) {
		p, keep := known[nameKey], config.Route(nameKey).Retention
		if p == nil || p.keep != keep {
			p = &namePruning{keep: keep}
		}
		if names.byName[nameKey] = p; err != nil || s.Now().Before(p.nextAt) {
			continue
		}
		var count int
		if count, err = s.pruneName(ctx, nameKey, p, max(keep, keepDead)); err != nil {
			err = fmt.Errorf("pruning the history of %s: %w", nameKey, err)
		}
		total += count
	}
	return total, err
}

func (s *Retention) pruneName(ctx context.Context, nameKey string, p *namePruning, keepDead time.Duration) (total int, err error) {
	now := s.Now()
	expired := s.expired(now.Add(-p.keep).UnixMicro(), now.Add(-keepDead).UnixMicro())
	found := &search{rest: sentBetween(time.Time{}, now.Add(-p.keep)), paths: []path{s.messagePath(nameKey, expired)}}
	found.rest.oldestFirst = true
	restarts := !now.Before(p.restartAt)
	if !restarts {
		found.rest.low = p.from
	}
	var passing time.Duration
	for !found.done() && err == nil {
		began := time.Now()
		var positions []position
		if positions, err = s.nextPositions(ctx, found, s.bounds.window, s.bounds.step); len(positions) < s.bounds.step && !found.done() {
			passing += time.Since(began)
		}
		if err == nil {
			err = s.unpackAt(ctx, positions)
		}
		for more := len(positions) > 0; more && err == nil; {
			var count int
			count, more, err = s.pruneStep(ctx, positions, expired)
			total += count
		}
	}
	if err != nil {
		return total, err
	}
	if p.from, p.nextAt = found.rest.low, now.Add(min(p.keep/4, time.Minute)); restarts {
		p.restartAt = now.Add(min(restFactor*passing, maxRest, p.keep/2))
	}
	return total, nil
}

// unpackNames unpacks the messages of these names in a span.
func (s *Retention) unpackNames(ctx context.Context, within span, nameKeys []string) error {
	found := &search{rest: within, paths: []path{s.messagePath("", allOf(sqlOf(isPacked), in("m.name_key", nameKeys)))}}
	for len(nameKeys) > 0 && !found.done() {
		positions, err := s.nextPositions(ctx, found, s.bounds.window, s.bounds.step)
		if err == nil {
			err = s.unpackAt(ctx, positions)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// unpackAt unpacks those of the messages that are packed.
func (s *Retention) unpackAt(ctx context.Context, positions []position) error {
	if len(positions) == 0 {
		return nil
	}
	return s.transact(ctx, func(tx *gorm.DB) error {
		packed, err := selectPositions(tx, s.atPositions("sent_at, id", positions).between("SELECT sent_at, id FROM jmsg_messages"+s.bySentAt()+" WHERE ", " AND "+isPacked))
		if err != nil {
			return err
		}
		entries, err := s.loadEntries(tx, packed, s.dialect.forUpdate)
		if err != nil {
			return err
		}
		return s.unpack(tx, entries)
	})
}
