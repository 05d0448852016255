package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// pageTime is how long a list searches before it answers with a short page.
const pageTime = 150 * time.Millisecond

// History shows the recorded messages and their deliveries.
type History struct{ *finder }

func notInHistory(id model.ID) error {
	return model.Errorf(model.CodeNotFound, "the history has no message %s: it is still in its queue, was not kept, or has been pruned", id)
}

// Message returns a message with its deliveries. Here and below, config is today's.
func (s *History) Message(ctx context.Context, id model.ID, config *model.Config) (model.MessageInfo, error) {
	return s.MessageFor(ctx, nil, id, config)
}

// omissions lists today's consumers that lack a delivery of the message. The history keeps no trace of
// a filter's verdict, so it asks today's filters.
func (s *History) omissions(ctx context.Context, e *entry, config *model.Config) (omissions []model.Omission, err error) {
	route := config.Route(e.message.Name)
	if route == nil || e.isErased() || slices.ContainsFunc(e.deliveries, isForNobody) {
		return nil, nil
	}
	readBody := sync.OnceValues(func() (model.Body, error) { return s.Body(ctx, e.id) })
	for _, consumer := range route.Consumers {
		// Reloading the table gives a consumer a new ID.
		if slices.ContainsFunc(e.deliveries, func(d *model.Delivery) bool { return d.Ref == consumer.Ref || d.URL == consumer.ShownURL }) {
			continue
		}
		omission := model.Omission{ConsumerID: consumer.ID, URL: consumer.ShownURL}
		if consumer.Filter != nil {
			body, err := readBody()
			if err != nil {
				return nil, err
			}
			message := e.message
			message.Name, message.Body = route.Name, body.Bytes
			wanted, flaw := consumer.Filter(&message)
			omission.Filtered = !wanted && flaw == nil
		}
		omissions = append(omissions, omission)
	}
	return omissions, nil
}

func (s *finder) entryOf(ctx context.Context, id model.ID) (*entry, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var entries []*entry
	err := s.snapshot(ctx, func(tx *gorm.DB) error {
		positions, err := selectPositions(tx, sqlOf("SELECT sent_at, id FROM jmsg_messages WHERE id = ?", id[:]))
		if err == nil {
			entries, err = s.readEntries(tx, positions)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading message %s: %w", id, err)
	}
	if len(entries) == 0 {
		return nil, notInHistory(id)
	}
	return entries[0], nil
}

// Body returns a message's body.
func (s *History) Body(ctx context.Context, id model.ID) (model.Body, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var (
		size  int
		c     content
		found bool
	)
	err := s.snapshot(ctx, func(tx *gorm.DB) (err error) {
		size, c, found, err = readContent(tx, id)
		return err
	})
	if err != nil {
		return model.Body{}, fmt.Errorf("reading the body of message %s: %w", id, err)
	}
	if !found {
		return model.Body{}, notInHistory(id)
	}
	m := model.Message{ID: id}
	erasedAt, err := openEnvelope(c.envelope, &m)
	if !erasedAt.IsZero() {
		return model.Body{}, erasedAlready(model.CodeNotFound, id, erasedAt, "it has no body")
	}
	return model.Body{Bytes: c.body, ContentType: m.ContentType, ContentEncoding: m.ContentEncoding, Cut: size > len(c.body)}, err
}

// Messages returns a page of messages, newest first.
func (s *History) Messages(ctx context.Context, query model.MessageQuery, config *model.Config) (page model.Page[model.MessageInfo], err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	state, err := parseState(query.State, model.StateWaiting, model.StateDelivered, model.StateDead, model.StateCancelled)
	if err != nil {
		return page, err
	}
	has := model.State(model.NameKey(string(query.Has)))
	if has != "" && (state != "" || !slices.Contains(outranking, has)) {
		return page, invalid("has", "has takes the place of state, and must be one of %v", outranking)
	}
	owners := newOwnership(query.Teams, config)
	found, err := s.searchMessages(ctx, query, state, has, owners)
	if err != nil {
		return page, err
	}
	return fillPage(ctx, s.finder, found, query.Limit, query.Cursor, func(e *entry, _ uint32, add func(uint32, model.MessageInfo)) {
		isAsked := func(d *model.Delivery) bool { return d.State == has }
		if has != "" && !slices.ContainsFunc(e.deliveries, isAsked) || !owners.reads(e) {
			return
		}
		if info := e.info(config, s.Now()); state == "" || state == info.State {
			add(0, info)
		}
	})
}

func (s *History) searchMessages(ctx context.Context, query model.MessageQuery, state, has model.State, owners *ownership) (*search, error) {
	sent, err := parseSpan(query.Since, query.Until)
	if err != nil {
		return nil, err
	}
	labels, err := parseLabels(query.Tag, query.OrderKey)
	if err != nil {
		return nil, err
	}
	rank, inState := slices.Index(outranking, state), s.inState(state)
	if has != "" {
		// No other state outranks it then.
		state, rank, inState = has, 0, s.hasRow(equals("d.state", string(has)))
	}
	nameKey := model.NameKey(query.Name)
	if key := model.Trim(query.Key); key != "" {
		ids, err := s.keyedIDs(ctx, nameKey, key)
		return s.narrow(s.searchIDs(sent, ids, inState), labels, clause{}), err
	}
	found := &search{rest: sent}
	if rank >= 0 {
		filter := equals("d.name_key", nameKey)
		if rank > 0 {
			filter = allOf(filter, s.rowOf("o", "d.sent_at", "d.message_id", in("o.state", outranking[:rank])).between("", " IS NULL"))
		}
		found.paths = append(found.paths, s.statePath(string(state), filter))
	}
	if rank < 0 || nameKey != "" {
		found.paths = append(found.paths, s.messagePath(nameKey, inState))
	}
	s.amongTeams(found, owners, nameKey, inState)
	return s.narrow(found, labels, allOf(equals("m.name_key", nameKey), owners.nameCondition(), inState)), nil
}

// inState is the condition that a message has a delivery in the state, and none in a stronger one.
func (s *History) inState(state model.State) clause {
	switch rank := slices.Index(outranking, state); {
	case rank >= 0:
		return allOf(s.hasRow(equals("d.state", string(state))), s.lacksRow(in("d.state", outranking[:rank])))
	case state == model.StateDelivered:
		return s.lacksRow(in("d.state", outranking))
	}
	return clause{}
}

// keyedIDs returns the IDs that an idempotency key gives with one name, or with each name in the history.
func (s *History) keyedIDs(ctx context.Context, nameKey, key string) ([][]byte, error) {
	names := []string{nameKey}
	if nameKey == "" {
		var err error
		if names, err = s.recordedNames(ctx); err != nil {
			return nil, fmt.Errorf("reading the names in the history: %w", err)
		}
	}
	ids := make([][]byte, len(names))
	for i, name := range names {
		id := model.KeyedID(name, key)
		ids[i] = id[:]
	}
	return ids, nil
}

// recordedNames jumps from name to name in their index, which a DISTINCT may read whole.
func (s *History) recordedNames(ctx context.Context) ([]string, error) {
	const step, maxNames = 16, 10_000
	query := "SELECT name_key FROM jmsg_messages" + s.dialect.index("jmsg_messages_name") + " WHERE name_key > ? ORDER BY name_key LIMIT ?"
	var names []string
	for last := ""; len(names) <= maxNames; last = names[len(names)-1] {
		some, err := selectColumn[string](s.reader.WithContext(ctx), query, last, step)
		read := len(some)
		if names = append(names, slices.Compact(some)...); err != nil || read < step {
			return names, err
		}
	}
	return nil, invalid("key", "the history has over %d names, so a key needs its name", maxNames)
}

// Deliveries returns a page of deliveries, those of the newest message first.
func (s *History) Deliveries(ctx context.Context, query model.DeliveryQuery, config *model.Config) (page model.Page[model.DeliveryInfo], err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	sel, err := newSelection(query.Selection, config)
	if err != nil {
		return page, err
	}
	found, err := s.searchDeliveries(ctx, sel.withConsumersName())
	if err != nil {
		return page, fmt.Errorf("searching the history: %w", err)
	}
	return fillPage(ctx, s.finder, found, query.Limit, query.Cursor, func(e *entry, skip uint32, add func(uint32, model.DeliveryInfo)) {
		now := s.Now()
		for i := skip; int(i) < len(e.deliveries); i++ {
			if d := e.deliveries[i]; sel.picks(d, now) {
				add(i, e.deliveryInfo(d, config, now))
			}
		}
	})
}

// fillPage has list add each found message's items, from the one with the index skip.
func fillPage[T any](ctx context.Context, s *finder, found *search, limit int, from string,
	list func(e *entry, skip uint32, add func(index uint32, item T)),
) (model.Page[T], error) {
	page := model.Page[T]{Items: []T{}}
	if limit < 0 || limit > model.MaxPageSize {
		return page, invalid("limit", "the limit must be from 1 to %d", model.MaxPageSize)
	}
	limit = cmp.Or(limit, model.DefaultPageSize)
	start, err := parseCursor(from, found.rest)
	if err != nil {
		return page, err
	}
	found.rest.high = start.position
	for began := time.Now(); !found.done() && page.Next == ""; {
		if found.windows > 0 && time.Since(began) > pageTime {
			page.Next = cursor{position: found.rest.high}.String()
			break
		}
		// One more than the page takes shows whether the list goes on.
		entries, err := s.nextEntries(ctx, found, s.bounds.pageWindow, min(limit+1, s.bounds.step))
		if err != nil {
			return page, fmt.Errorf("searching the history: %w", err)
		}
		for _, e := range entries {
			var skip uint32
			if e.position == start.position {
				skip = start.skip
			}
			list(e, skip, func(index uint32, item T) {
				if len(page.Items) < limit {
					page.Items = append(page.Items, item)
				} else if page.Next == "" {
					page.Next = cursor{e.position, index}.String()
				}
			})
		}
	}
	return page, nil
}

func (s *finder) nextEntries(ctx context.Context, found *search, window, limit int) (entries []*entry, err error) {
	positions, err := s.nextPositions(ctx, found, window, limit)
	if err != nil || len(positions) == 0 {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = s.snapshot(ctx, func(tx *gorm.DB) (err error) {
		entries, err = s.readEntries(tx, positions)
		return err
	})
	return entries, err
}

func (s *finder) nextPositions(ctx context.Context, found *search, window, limit int) ([]position, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return found.next(s.reader.WithContext(ctx), window, limit)
}
