package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/internal/metrics"
	"github.com/jmsg-relay/jmsg/internal/spool"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/internal/timetable"
	"github.com/jmsg-relay/jmsg/model"
)

// maxTicksAtOnce bounds the ticks that go to the broker together.
const maxTicksAtOnce = 200

// recurring sends the messages of MessageSchedule.
//
// Every node does, and none waits for another. A tick is noted only after the broker has it, so none is lost. Its
// message has a key made of its schedule and its time, so two nodes that both send it have sent one message.
type recurring struct {
	ticks         *store.Ticks
	configuration *configuration
	database      *database
	// transport has no spool, which would keep every tick of an outage.
	transport spool.Transport
	metrics   *metrics.Metrics

	// aligned is the last configuration that the store's progress was found to fit.
	aligned *model.Config
}

type tick struct {
	schedule *model.Schedule
	at       time.Time
	message  *model.Message
}

func (r *recurring) run(ctx context.Context) error {
	config := r.configuration.current.Load()
	if config == nil || len(config.Schedules) == 0 && config == r.aligned || !r.database.writable() {
		return nil
	}
	progress, err := r.ticks.Progress(ctx)
	if err != nil {
		return err
	}
	if starting, gone := misfits(config, progress); len(starting)+len(gone) > 0 {
		if config, progress, err = r.align(ctx); err != nil {
			return err
		}
	}
	r.aligned = config
	due, err := dueTicks(config, progress, r.ticks.Now())
	for some := range slices.Chunk(due, maxTicksAtOnce) {
		if failure := r.send(ctx, some); failure != nil {
			err = failure
		}
	}
	return err
}

// timing changes with what makes a schedule start anew. So no tick counts as missed that came before a change, or during a pause.
func timing(s *model.Schedule) string {
	if s.Paused {
		return "paused"
	}
	return strings.Join(strings.Fields(strings.ToLower(model.Clip(s.Cron, 255)+" "+model.Clip(s.Zone, 100))), " ")
}

func misfits(config *model.Config, progress map[string]store.Progress) (starting []*model.Schedule, gone []string) {
	for _, s := range config.Schedules {
		if p, started := progress[s.NameKey]; !started || p.Timing != timing(s) {
			starting = append(starting, s)
		}
	}
	for name := range progress {
		if config.Schedule(name) == nil {
			gone = append(gone, name)
		}
	}
	return starting, gone
}

// align reads the tables after the progress, since another node may have written that from newer rows than this one has seen.
func (r *recurring) align(ctx context.Context) (*model.Config, map[string]store.Progress, error) {
	progress, err := r.ticks.Progress(ctx)
	if err := errors.Join(err, r.configuration.reload(ctx)); err != nil {
		return nil, nil, err
	}
	config := r.configuration.current.Load()
	starting, gone := misfits(config, progress)
	for _, s := range starting {
		if err := r.ticks.Start(ctx, s.NameKey, timing(s)); err != nil {
			return nil, nil, err
		}
		delete(progress, s.NameKey)
	}
	for _, name := range gone {
		if err := r.ticks.Forget(ctx, name); err != nil {
			return nil, nil, err
		}
	}
	return config, progress, nil
}

func dueTicks(config *model.Config, progress map[string]store.Progress, now time.Time) (due []tick, err error) {
	for _, s := range config.Schedules {
		p, started := progress[s.NameKey]
		if !started || s.Paused || s.Invalid {
			continue
		}
		for _, at := range timetable.Due(s.Next, p.Done, now) {
			m := s.Message(at)
			m.IdempotencyKey = s.NameKey + "@" + m.Meta[model.MetaScheduledFor]
			if failure := m.Prepare(now, model.MaxMessageBytes); failure != nil {
				err = fmt.Errorf("the schedule %q: %w", s.Name, failure)
				continue
			}
			due = append(due, tick{s, at, m})
		}
	}
	return due, err
}

// send leaves a tick that the broker does not take for the next run, with the later ones of its schedule.
func (r *recurring) send(ctx context.Context, ticks []tick) (err error) {
	messages := make([]*model.Message, len(ticks))
	for i, t := range ticks {
		messages[i] = t.message
	}
	var (
		failed = map[*model.Schedule]bool{}
		sent   []store.SentTick
		of     []*model.Schedule
	)
	for i, failure := range r.transport.PublishBatch(ctx, messages) {
		t := ticks[i]
		if failure != nil {
			failed[t.schedule], err = true, fmt.Errorf("the schedule %q: %w", t.schedule.Name, failure)
			r.metrics.TickFailed(t.schedule)
		}
		if !failed[t.schedule] {
			sent, of = append(sent, store.SentTick{Schedule: t.schedule.NameKey, At: t.at, Message: t.message.ID}), append(of, t.schedule)
		}
	}
	if len(sent) == 0 {
		return err
	}
	firsts, noting := r.ticks.Sent(ctx, sent)
	for i, first := range firsts {
		if first {
			r.metrics.TickSent(of[i])
		}
	}
	return errors.Join(err, noting)
}
