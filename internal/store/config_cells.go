package store

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// configTable joins a configuration table to its row type.
type configTable[R any] struct {
	name string
	id   func(*R) *int64
	// cells lists the other columns, always in the same order.
	cells func(*R) []cell
}

type cell struct {
	column string
	field
}

// field is a field of a row, seen from SQL.
type field interface {
	// read takes a value that is not NULL. Its error follows the word "it", and does not quote the cell.
	read(text string) error
	// value returns a comparable argument for a statement, or nil.
	value() any
}

var (
	messageTable = configTable[model.MessageRow]{
		name: model.TableMessages,
		id:   func(r *model.MessageRow) *int64 { return &r.ID },
		cells: func(r *model.MessageRow) []cell {
			return []cell{
				{"MessageName", textField{&r.MessageName}}, {"ExchangeName", textField{&r.ExchangeName}},
				{"Priority", textField{&r.Priority}}, {"UseDelayRetry", bitField{&r.UseDelayRetry}},
				{"DelayTime", intField{&r.DelayTime}}, {"MaxRetryCount", intField{&r.MaxRetryCount}},
				{"Backoff", floatField{&r.Backoff}}, {"MaxDelayTime", intField{&r.MaxDelayTime}},
				{"BodySchema", textField{&r.BodySchema}},
				{"QueueName", textField{&r.QueueName}}, {"History", textField{&r.History}}, {"Ordered", bitField{&r.Ordered}},
				{"ExpireAfter", intField{&r.ExpireAfter}},
				{"Team", textField{&r.Team}}, {"Subscribers", textField{&r.Subscribers}},
				{"Tags", textField{&r.Tags}}, {"Retention", intField{&r.Retention}},
			}
		},
	}
	consumerTable = configTable[model.ConsumerRow]{
		name: model.TableConsumers,
		id:   func(r *model.ConsumerRow) *int64 { return &r.ID },
		cells: func(r *model.ConsumerRow) []cell {
			return []cell{
				{"MessageName", textField{&r.MessageName}}, {"URL", textField{&r.URL}}, {"TimeOut", intField{&r.TimeOut}},
				{"Paused", bitField{&r.Paused}}, {"MaxParallel", intField{&r.MaxParallel}}, {"RateLimit", floatField{&r.RateLimit}},
				{"BreakAfter", intField{&r.BreakAfter}}, {"NoRetryStatus", textField{&r.NoRetryStatus}},
				{"Filter", textField{&r.Filter}}, {"SuccessWhen", textField{&r.SuccessWhen}}, {"Headers", textField{&r.Headers}},
				{"Secret", textField{&r.Secret}}, {"Format", textField{&r.Format}},
				{"DelayTime", intField{&r.DelayTime}}, {"MaxRetryCount", intField{&r.MaxRetryCount}},
				{"Backoff", floatField{&r.Backoff}}, {"MaxDelayTime", intField{&r.MaxDelayTime}}, {"ExpireAfter", intField{&r.ExpireAfter}},
				{"BatchSize", intField{&r.BatchSize}}, {"BatchWait", floatField{&r.BatchWait}}, {"Transform", textField{&r.Transform}},
				{"OAuth", textField{&r.OAuth}}, {"HoldOnDead", bitField{&r.HoldOnDead}}, {"Adaptive", bitField{&r.Adaptive}},
				{"Team", textField{&r.Team}}, {"Label", textField{&r.Label}},
			}
		},
	}
	scheduleTable = configTable[model.ScheduleRow]{
		name: model.TableSchedules,
		id:   func(r *model.ScheduleRow) *int64 { return &r.ID },
		cells: func(r *model.ScheduleRow) []cell {
			return []cell{
				{"ScheduleName", textField{&r.ScheduleName}}, {"MessageName", textField{&r.MessageName}}, {"Cron", textField{&r.Cron}},
				{"TimeZone", textField{&r.TimeZone}}, {"Body", textField{&r.Body}}, {"ContentType", textField{&r.ContentType}},
				{"Paused", bitField{&r.Paused}}, {"Team", textField{&r.Team}},
			}
		},
	}
	queueTable = configTable[model.QueueRow]{
		name: model.TableQueues,
		id:   func(r *model.QueueRow) *int64 { return &r.ID },
		cells: func(r *model.QueueRow) []cell {
			return []cell{
				{"QueueName", textField{&r.QueueName}}, {"QOS", intField{&r.QOS}}, {"ParallelCount", intField{&r.ParallelCount}},
				{"Nodes", textField{&r.Nodes}}, {"LastUpdateTime", timeField{&r.LastUpdateTime}},
				{"LastUpdateUserName", textField{&r.LastUpdateUserName}},
			}
		},
	}
)

type textField struct{ to *string }

func (f textField) read(text string) error {
	*f.to = text
	return nil
}

func (f textField) value() any {
	if *f.to == "" {
		return nil
	}
	return *f.to
}

type intField struct{ to **int64 }

func (f intField) read(text string) error {
	// An adopted column may be a decimal.
	number, err := strconv.ParseFloat(model.Trim(text), 64)
	if err != nil || number != math.Trunc(number) || math.Abs(number) > 1<<53 {
		return errors.New("must be a whole number, or empty")
	}
	*f.to = new(int64(number))
	return nil
}

func (f intField) value() any { return orNull(*f.to) }

type floatField struct{ to **float64 }

func (f floatField) read(text string) error {
	number, err := strconv.ParseFloat(model.Trim(text), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return errors.New("must be a number such as 1.5, or empty")
	}
	*f.to = &number
	return nil
}

func (f floatField) value() any { return orNull(*f.to) }

type bitField struct{ to **bool }

func (f bitField) read(text string) error {
	// MySQL sends bit(1) as a raw byte.
	switch model.NameKey(text) {
	case "\x01", "1", "true":
		*f.to = new(true)
	case "\x00", "0", "false":
		*f.to = new(false)
	default:
		return errors.New("must be 0, 1 or empty")
	}
	return nil
}

func (f bitField) value() any { return orNull(*f.to) }

type timeField struct{ to **time.Time }

// read never fails: the time is only a note, which must not hold a queue.
func (f timeField) read(text string) error {
	for _, layout := range []string{time.RFC3339, time.DateTime, time.DateOnly} {
		if at, err := time.Parse(layout, strings.TrimSpace(text)); err == nil && !at.IsZero() {
			*f.to = new(at.UTC())
		}
	}
	return nil
}

func (f timeField) value() any {
	if *f.to == nil {
		return nil
	}
	return (*f.to).UTC().Format(time.DateTime)
}

func orNull[T int64 | float64 | bool](value *T) any {
	if value == nil {
		return nil
	}
	return *value
}
