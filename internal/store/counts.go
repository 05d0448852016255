package store

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// Counts says how many deliveries wait or are dead.
type Counts struct {
	*finder
	byRef      cached[model.Counts]
	deadGroups cached[deadCounts]
	retrying   cached[map[model.Ref][]model.DeliveryInfo]
}

// ByRef sums up the waiting and the dead deliveries of each ref. It answers quickly, with
// counts that are the older the longer the history takes to count.
func (s *Counts) ByRef(ctx context.Context) (model.Counts, error) { return s.byRef.get(ctx, s.count) }

func (s *Counts) forget() {
	s.byRef.forget()
	s.deadGroups.forget()
	s.retrying.forget()
}

func (s *Counts) count(ctx context.Context) (model.Counts, error) {
	counts := model.Counts{At: s.Now(), ByRef: map[model.Ref]model.Count{}}
	for _, state := range []model.State{model.StateWaiting, model.StateDead} {
		if err := s.countState(ctx, state, counts.ByRef); err != nil {
			return counts, fmt.Errorf("counting %s deliveries: %w", state, err)
		}
	}
	if err := s.countHeldKeys(ctx, &counts); err != nil {
		return counts, fmt.Errorf("counting held order keys: %w", err)
	}
	if err := s.findOldest(ctx, counts.ByRef); err != nil {
		return counts, fmt.Errorf("finding the oldest waiting delivery: %w", err)
	}
	return counts, nil
}

// countState reads only an index.
func (s *Counts) countState(ctx context.Context, state model.State, counts map[model.Ref]model.Count) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	query := "SELECT ref, COUNT(*), MIN(due_at) FROM jmsg_deliveries" + s.dialect.index("jmsg_deliveries_due") + " WHERE state = ? GROUP BY ref"
	return each(s.reader.WithContext(ctx), query, []any{string(state)}, func(rows *sql.Rows) error {
		var ref model.Ref
		var number, firstDue int64
		err := rows.Scan(&ref, &number, &firstDue)
		count := counts[ref]
		if state == model.StateDead {
			count.Dead = number
		} else if count.Waiting = number; firstDue != model.Never.UnixMicro() {
			count.NextAt = fromMicros(firstDue)
		}
		counts[ref] = count
		return err
	})
}

// findOldest fills in OldestAt.
func (s *Counts) findOldest(ctx context.Context, counts map[model.Ref]model.Count) error {
	return s.eachBacklog(counts,
		func(first, last model.Ref) error { return s.readOldest(ctx, first, last, counts) },
		func(ref model.Ref) error { return s.searchOldest(ctx, ref, counts) })
}

// eachBacklog calls short for neighbouring refs whose waiting rows fit in a window together, and long for one that has more.
func (s *Counts) eachBacklog(counts map[model.Ref]model.Count, short func(first, last model.Ref) error, long func(model.Ref) error) error {
	window := int64(s.bounds.window)
	refs := slices.DeleteFunc(slices.Sorted(maps.Keys(counts)), func(ref model.Ref) bool { return counts[ref].Waiting == 0 })
	for len(refs) > 0 {
		fit := 0
		for room := window; fit < len(refs) && counts[refs[fit]].Waiting <= room; fit++ {
			room -= counts[refs[fit]].Waiting
		}
		var err error
		if fit == 0 {
			err = long(refs[0])
		} else {
			err = short(refs[0], refs[fit-1])
		}
		if err != nil {
			return err
		}
		refs = refs[max(1, fit):]
	}
	return nil
}

// readOldest reads every waiting row of the refs from first to last.
func (s *Counts) readOldest(ctx context.Context, first, last model.Ref, counts map[model.Ref]model.Count) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	query := "SELECT ref, MIN(sent_at) FROM jmsg_deliveries" + s.dialect.index("jmsg_deliveries_due") +
		" WHERE state = 'waiting' AND ref BETWEEN ? AND ? GROUP BY ref"
	return each(s.reader.WithContext(ctx), query, []any{int64(first), int64(last)}, func(rows *sql.Rows) error {
		var ref model.Ref
		var sentAt int64
		err := rows.Scan(&ref, &sentAt)
		if count := counts[ref]; count.Waiting > 0 { // or else it came after the count
			count.OldestAt = fromMicros(sentAt)
			counts[ref] = count
		}
		return err
	})
}

// searchOldest goes through all waiting rows from the oldest, among which a long backlog soon shows.
func (s *Counts) searchOldest(ctx context.Context, ref model.Ref, counts map[model.Ref]model.Count) error {
	found := &search{rest: sentBetween(time.Time{}, time.Time{}), paths: []path{s.statePath("waiting", sqlOf("d.ref = ?", int64(ref)))}}
	for found.rest.oldestFirst = true; !found.done(); {
		first, err := s.nextPositions(ctx, found, s.bounds.window, 1)
		if err != nil {
			return err
		}
		if len(first) > 0 {
			count := counts[ref]
			count.OldestAt = fromMicros(first[0].sentAt)
			counts[ref] = count
			break
		}
	}
	return nil
}

type deadCounts struct {
	at     time.Time
	groups map[deadKey]deadGroup
}

type deadGroup struct {
	model.DeadGroup
	// lastRef is that of the delivery that died last. Callbacks to several hosts share a group.
	lastRef model.Ref
}

type deadKey struct {
	nameKey    string
	consumerID int64
	reason     model.Reason
}

// DeadGroups counts the dead deliveries by consumer and cause. It answers as ByRef does.
func (s *Counts) DeadGroups(ctx context.Context, config *model.Config) (model.DeadGroups, error) {
	return s.DeadGroupsOf(ctx, nil, config)
}

// DeadGroupsOf is DeadGroups for some teams, or with nil for all.
func (s *Counts) DeadGroupsOf(ctx context.Context, teams *model.NameList, config *model.Config) (model.DeadGroups, error) {
	owners := newOwnership(teams, config)
	counts, err := s.deadGroups.get(ctx, s.countDead)
	dead := model.DeadGroups{At: counts.at, Items: make([]model.DeadGroup, 0, len(counts.groups))}
	for _, group := range counts.groups {
		if !owners.picks(&model.Delivery{Ref: group.lastRef, NameKey: group.Name}) {
			continue
		}
		if route := config.Route(group.Name); route != nil {
			group.Name = route.Name
		}
		// A replay goes to today's URL.
		if consumer := config.Consumer(model.ConsumerRef(group.ConsumerID, group.Name)); consumer != nil {
			group.URL = consumer.ShownURL
		}
		dead.Items = append(dead.Items, group.DeadGroup)
	}
	slices.SortFunc(dead.Items, func(a, b model.DeadGroup) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ConsumerID, b.ConsumerID), cmp.Compare(a.Reason, b.Reason))
	})
	dead.Items = dead.Items[:min(len(dead.Items), model.MaxPageSize)]
	return dead, err
}

// countDead reads every dead row, so it goes in windows that each end well within the timeouts.
func (s *Counts) countDead(ctx context.Context) (deadCounts, error) {
	counts := deadCounts{at: s.Now(), groups: map[deadKey]deadGroup{}}
	rest := sentBetween(time.Time{}, time.Time{})
	for rest.oldestFirst = true; !rest.empty(); {
		var err error
		if rest, err = s.countDeadWindow(ctx, rest, counts.groups); err != nil {
			return counts, fmt.Errorf("grouping dead deliveries: %w", err)
		}
	}
	for key, group := range counts.groups {
		var err error
		if group.Example, err = s.exampleOf(ctx, key, group); err != nil {
			return counts, fmt.Errorf("reading a dead delivery: %w", err)
		}
		counts.groups[key] = group
	}
	return counts, nil
}

func (s *Counts) exampleOf(ctx context.Context, key deadKey, group deadGroup) (*model.Attempt, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	found, err := selectDeliveries(s.reader.WithContext(ctx), s.dialect.index("jmsg_deliveries_due")+
		" WHERE state = 'dead' AND ref = ? AND due_at = ? AND name_key = ? AND consumer_id = ? AND reason = ? LIMIT 1",
		int64(group.lastRef), group.LastAt.UnixMicro(), key.nameKey, key.consumerID, string(key.reason))
	if len(found) == 0 || len(found[0].Attempts) == 0 {
		return nil, err
	}
	return new(found[0].Attempts[len(found[0].Attempts)-1]), err
}

func (s *Counts) countDeadWindow(ctx context.Context, within span, groups map[deadKey]deadGroup) (rest span, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	tx, dead := s.reader.WithContext(ctx), s.statePath("dead", clause{})
	end, err := dead.reach(tx, within, s.bounds.window)
	if err != nil {
		return rest, err
	}
	window, rest := within.split(end)
	query := dead.within(window).between("SELECT name_key, consumer_id, reason, MAX(url), COUNT(*), MIN(due_at), MAX(due_at), ref FROM "+
		dead.from+" WHERE ", " GROUP BY name_key, consumer_id, reason, ref")
	return rest, each(tx, query.text, query.args, func(rows *sql.Rows) error {
		var g deadGroup
		var first, last int64
		if err := rows.Scan(&g.Name, &g.ConsumerID, &g.Reason, &g.URL, &g.Count, &first, &last, &g.lastRef); err != nil {
			return err
		}
		key := deadKey{g.Name, g.ConsumerID, g.Reason}
		if earlier, ok := groups[key]; ok {
			g.Count, first = g.Count+earlier.Count, min(first, earlier.FirstAt.UnixMicro())
			if later := earlier.LastAt.UnixMicro(); later > last {
				last, g.lastRef, g.URL = later, earlier.lastRef, earlier.URL
			}
		}
		g.URL, g.FirstAt, g.LastAt = model.RedactURL(g.URL), fromMicros(first), fromMicros(last)
		groups[key] = g
		return nil
	})
}
