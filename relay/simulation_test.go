package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/internal/waits"
	"github.com/jmsg-relay/jmsg/model"
)

// simulation is a broker, a store and consumers in memory, for tests in a synctest bubble. It is one
// world under one lock, so it can hold the relay to its promises at the moment when each is due.
type simulation struct {
	t     *testing.T
	relay *Relay

	mu      sync.Mutex
	rows    model.Rows
	reloads int
	// queues is the broker. Each has one reader at a time, whose subscription ends when cut is closed.
	queues     map[model.Source][]*queuedMessage
	reading    map[model.Source]bool
	cut        chan struct{}
	subscribed int
	// messages, deliveries and groups are the store.
	messages   map[model.ID]model.Record
	deliveries []*model.Delivery
	groups     map[model.ID][]*model.Delivery
	reserved   map[model.ID]lease
	// journal has the batches that wait for the store, and journaled the messages that were ever in one.
	journal   []model.Batch
	journaled map[model.ID]bool
	// away fails every call of the store. fault, if set, decides how long a write takes, and whether it fails.
	away  bool
	fault func(model.Batch) (time.Duration, error)
	// answer plays the consumers.
	answer   func(caller.Call) (time.Duration, caller.Answer)
	requests []*request
}

type queuedMessage struct {
	message    model.Message
	deliveries int
	acked      bool
}

// request is a request as one of its messages saw it. In a batch, part is that message's place.
type request struct {
	part       int
	call       caller.Call
	start, end time.Time
	answer     caller.Answer
}

var (
	errSimulatedOutage = errors.New("the database is away")
	// errAnswerLost has the write succeed, and its caller told that it failed.
	errAnswerLost = errors.New("the commit's answer was lost")
)

// simulate starts a relay. Each name is routed to the queue of its letter, and each consumer is "name url".
func simulate(t *testing.T, edit func(*Options), consumers ...string) *simulation {
	s := &simulation{
		t: t, queues: map[model.Source][]*queuedMessage{}, reading: map[model.Source]bool{}, cut: make(chan struct{}),
		messages: map[model.ID]model.Record{}, groups: map[model.ID][]*model.Delivery{},
		reserved: map[model.ID]lease{}, journaled: map[model.ID]bool{},
		answer: func(caller.Call) (time.Duration, caller.Answer) { return time.Millisecond, caller.Answer{Status: 200} },
	}
	for i, name := range []string{"a1", "a2", "b1"} {
		s.rows.Messages = append(s.rows.Messages, model.MessageRow{
			ID: int64(i + 1), MessageName: name, ExchangeName: "shop", QueueName: name[:1], DelayTime: new(int64(1)),
		})
	}
	s.rows.Queues = []model.QueueRow{{ID: 1, QueueName: "a"}, {ID: 2, QueueName: "b"}}
	for i, consumer := range consumers {
		s.rows.Consumers = append(s.rows.Consumers, model.ConsumerRow{ID: int64(i + 1), MessageName: consumer[:2], URL: "http://" + consumer[3:], TimeOut: new(int64(600))})
	}
	options := Options{
		Broker: s, Store: s, Node: "node", Logger: slog.New(slog.DiscardHandler), LostLeases: s.lostLeases, Reserve: s.reserve,
		Reload: func(context.Context) error {
			s.with(func() { s.reloads++ })
			return nil
		},
	}
	if edit != nil {
		edit(&options)
	}
	s.relay = newRelay(options, s)
	s.configure(func(*model.Rows) {})
	t.Cleanup(func() {
		s.with(func() { s.away, s.fault = false, nil })
		_ = s.relay.Stop(t.Context()) // a test may leave something refused
		s.cutBroker()
		time.Sleep(time.Minute)
	})
	return s
}

func (s *simulation) with(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func (s *simulation) configure(edit func(*model.Rows)) {
	var config *model.Config
	s.with(func() {
		s.rows.Messages, s.rows.Consumers, s.rows.Queues = slices.Clone(s.rows.Messages), slices.Clone(s.rows.Consumers), slices.Clone(s.rows.Queues)
		edit(&s.rows)
		config = NewConfig(s.rows)
	})
	require.Empty(s.t, config.Problems)
	s.relay.Apply(Plan{Config: config, Sources: []model.Source{{Queue: "a"}, {Queue: "a", Ordered: true}, {Queue: "b"}}, Nodes: []string{"node"}})
}

// send queues a message, and numbers it in its meta.
func (s *simulation) send(name string, edits ...func(*model.Message)) model.ID {
	s.mu.Lock()
	defer s.mu.Unlock()
	source := model.Source{Queue: name[:1], Ordered: name == "a2" && s.rows.Messages[1].Ordered != nil}
	m := model.Message{ID: model.NewID(), Name: name, SentAt: time.Now(), Meta: map[string]string{"n": strconv.Itoa(len(s.queues[source]))}}
	for _, edit := range edits {
		edit(&m)
	}
	s.queues[source] = append(s.queues[source], &queuedMessage{message: m})
	return m.ID
}

func number(m *model.Message) int {
	n, _ := strconv.Atoi(m.Meta["n"])
	return n
}

func (s *simulation) cutBroker() {
	s.with(func() {
		close(s.cut)
		s.cut = make(chan struct{})
	})
}

func (s *simulation) unacknowledged() (count int) {
	s.with(func() {
		for _, queue := range s.queues {
			for _, q := range queue {
				if !q.acked {
					count++
				}
			}
		}
	})
	return count
}

// sent returns the requests to a host.
func (s *simulation) sent(host string) (found []request) {
	s.with(func() {
		for _, r := range s.requests {
			if r.call.Consumer.URL.Host == host {
				found = append(found, *r)
			}
		}
	})
	return found
}

// posts is sent with each batch only once.
func (s *simulation) posts(host string) []request {
	return slices.DeleteFunc(s.sent(host), func(r request) bool { return r.part > 0 })
}

// The broker.

func (s *simulation) Consume(ctx context.Context, source model.Source, prefetch int, take func(model.Received)) error {
	s.mu.Lock()
	for s.reading[source] {
		s.mu.Unlock()
		time.Sleep(20 * time.Millisecond)
		s.mu.Lock()
	}
	cut, out, live := s.cut, map[*queuedMessage]bool{}, true
	s.reading[source] = true
	s.subscribed++
	s.mu.Unlock()
	defer s.with(func() {
		live, s.reading[source] = false, false
	})
	at := 0 // what lies before it is acknowledged, or out with this subscription
	next := func() (received *model.Received, idle bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for at < len(s.queues[source]) && (s.queues[source][at].acked || out[s.queues[source][at]]) {
			at++
		}
		if at == len(s.queues[source]) || len(out) >= prefetch || ctx.Err() != nil {
			return nil, len(out) == 0
		}
		q, calls := s.queues[source][at], 0
		out[q] = true
		q.deliveries++
		return &model.Received{Message: q.message, MaybeSeen: q.deliveries > 1 || q.message.IdempotencyKey != "", Ack: func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if calls++; calls > 1 {
				s.t.Errorf("message %s is acknowledged twice", q.message.ID)
			}
			if _, recorded := s.messages[q.message.ID]; !recorded && !s.journaled[q.message.ID] {
				s.t.Errorf("message %s is acknowledged before it is recorded", q.message.ID)
			}
			if live {
				q.acked = true
				delete(out, q)
			}
		}}, false
	}
	for {
		received, idle := next()
		if received != nil {
			take(*received)
			continue
		}
		if idle && ctx.Err() != nil {
			return nil
		}
		select {
		case <-cut:
			return errors.New("the connection is lost")
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// The store.

func (s *simulation) Now() time.Time { return time.Now() }

func (s *simulation) Write(ctx context.Context, batch model.Batch) (due []model.Due, err error) {
	takes := time.Millisecond
	s.with(func() {
		if s.fault != nil {
			takes, err = s.fault(batch)
		}
	})
	waits.Pause(ctx, takes)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.away {
		return nil, errSimulatedOutage
	}
	if err != nil && !errors.Is(err, errAnswerLost) {
		return nil, err
	}
	return s.saveLocked(batch), err
}

func (s *simulation) saveLocked(batch model.Batch) (due []model.Due) {
	var touched []*model.Delivery
	for _, record := range batch.Records {
		id, token := record.Message.ID, record.Token
		holder, met := s.reserved[id]
		delete(s.reserved, id)
		known, present := s.messages[id]
		if present && known.Token == -token && !slices.ContainsFunc(s.deliveries, func(d *model.Delivery) bool { return d.MessageID == id && d.Lease != token }) {
			s.deliveries, present = slices.DeleteFunc(s.deliveries, func(d *model.Delivery) bool { return d.MessageID == id }), false
		}
		if record.Duplicate = present && known.Token != token; present {
			continue
		}
		if record.Duplicate = met && holder.token != token && record.MaybeSeen && !record.Reserved; record.Duplicate {
			token = -holder.token
		}
		s.messages[id] = model.Record{Message: new(*record.Message), Token: token, WithoutBody: record.WithoutBody}
		for _, d := range record.Deliveries {
			if record.Duplicate && d.Order.IsZero() {
				d.Lease, d.DueAt = holder.token, holder.until
			}
			s.deliveries, touched = append(s.deliveries, &d), append(touched, &d)
			if !d.Order.IsZero() {
				if s.groups[d.Order] = append(s.groups[d.Order], &d); len(s.groups[d.Order]) > 1 {
					d.DueAt = model.Never
				}
			}
		}
	}
	for _, change := range batch.Changes {
		d := s.rowLocked(change.Delivery.ID)
		if d == nil || d.Lease != change.Lease {
			continue
		}
		*d, touched = change.Delivery, append(touched, d)
		if group := s.groups[d.Order]; !d.Order.IsZero() && d.State.Finished() {
			if s.groups[d.Order] = group[1:]; len(group) > 1 {
				group[1].DueAt, touched = time.Now(), append(touched, group[1])
			}
		}
	}
	for _, d := range touched {
		if d.State == model.StateWaiting && d.Lease == 0 {
			due = append(due, model.Due{Ref: d.Ref, At: d.DueAt})
		}
	}
	return due
}

func (s *simulation) reserve(_ context.Context, records []*model.Record, until time.Time) error {
	return s.query(func() {
		for _, record := range records {
			_, seen := s.messages[record.Message.ID]
			if _, held := s.reserved[record.Message.ID]; !held {
				s.reserved[record.Message.ID], record.Reserved = lease{token: record.Token, until: until}, !seen
			}
		}
	})
}

func (s *simulation) rowLocked(id model.ID) *model.Delivery {
	if at := slices.IndexFunc(s.deliveries, func(d *model.Delivery) bool { return d.ID == id }); at >= 0 {
		return s.deliveries[at]
	}
	return nil
}

// query runs a call of the store, unless that is away.
func (s *simulation) query(run func()) error {
	time.Sleep(time.Millisecond)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.away {
		return errSimulatedOutage
	}
	run()
	return nil
}

func (s *simulation) Backlog(context.Context) (due []model.Due, err error) {
	err = s.query(func() {
		first := map[model.Ref]time.Time{}
		for _, d := range s.deliveries {
			if d.State == model.StateWaiting {
				keepEarlier(first, model.Due{Ref: d.Ref, At: d.DueAt})
			}
		}
		for ref, at := range first {
			due = append(due, model.Due{Ref: ref, At: at})
		}
	})
	return due, err
}

func (s *simulation) Claim(_ context.Context, claim model.Claim) (claimed []model.Claimed, next time.Time, err error) {
	next = model.Never
	err = s.query(func() {
		var bytes int64
		for _, d := range s.deliveries {
			if d.State != model.StateWaiting || d.Ref != claim.Ref || claim.SkipLapsed && d.Lease != 0 {
				continue
			}
			if d.DueAt.After(time.Now()) || len(claimed) == claim.Limit || len(claimed) > 0 && bytes+int64(d.Size) > claim.MaxBytes {
				if d.DueAt.Before(next) {
					next = d.DueAt
				}
				continue
			}
			d.Lease, d.DueAt, bytes = claim.Lease, claim.Until, bytes+int64(d.Size)
			claimed = append(claimed, model.Claimed{Delivery: *d, Message: new(*s.messages[d.MessageID].Message)})
		}
	})
	return claimed, next, err
}

func (s *simulation) Renew(_ context.Context, held []model.Delivery, until time.Time) error {
	return s.query(func() {
		for _, h := range held {
			if d := s.rowLocked(h.ID); d != nil && d.Lease == h.Lease {
				d.DueAt = until
			}
		}
	})
}

func (s *simulation) lostLeases(_ context.Context, held []model.Delivery) (lost []model.ID, err error) {
	err = s.query(func() {
		for _, h := range held {
			if d := s.rowLocked(h.ID); d == nil || d.Lease != h.Lease {
				lost = append(lost, h.ID)
			}
		}
	})
	return lost, err
}

func (s *simulation) Amend(context.Context, model.Ref, func(*model.Delivery) bool) (int, error) {
	return 0, errors.New("no simulation deletes a consumer")
}

// The consumers.

func (s *simulation) Post(ctx context.Context, call caller.Call) caller.Answer {
	var sent []*request
	if call.Batch == nil {
		sent = append(sent, &request{call: call, start: time.Now()})
	}
	for i, part := range call.Batch {
		own := call
		own.Message, own.Attempt, own.Replay = part.Message, part.Attempt, part.Replay
		sent = append(sent, &request{part: i, call: own, start: time.Now()})
	}
	if len(call.Batch) > call.Consumer.BatchSize || call.Consumer.BatchSize > 0 && call.Batch == nil {
		s.t.Errorf("a batch of %d goes to a consumer whose BatchSize is %d", len(call.Batch), call.Consumer.BatchSize)
	}
	s.mu.Lock()
	takes, answer := s.answer(call)
	s.requests = append(s.requests, sent...)
	s.mu.Unlock()
	if !waits.Pause(ctx, takes) {
		answer = caller.Answer{Failure: model.ReasonNoConnection, Detail: fmt.Sprint(context.Cause(ctx)), CutOff: true}
	}
	s.with(func() {
		for _, r := range sent {
			r.end, r.answer = time.Now(), answer.For(r.call.Message.ID)
		}
	})
	return answer
}

func (s *simulation) CloseIdle() {}
func (s *simulation) Close()     {}
