package draft

import (
	"fmt"

	"github.com/jmsg-relay/jmsg/model"
)

// MaxEntries bounds each list of an apply.
const MaxEntries = 10_000

// Export shows the rows that count, in a form that Apply takes back without a change.
func Export(rows model.Rows) model.Configuration {
	return model.Configuration{
		Messages: Messages.export(&rows), Consumers: Consumers.export(&rows), Queues: Queues.export(&rows), Schedules: Schedules.export(&rows),
	}
}

func (t Table[R, E]) export(rows *model.Rows) []E {
	entries, seen := []E{}, map[key]bool{}
	for _, row := range *t.Rows(rows) {
		if k := t.key(row); !seen[k] {
			seen[k] = true
			entries = append(entries, t.Entry(row))
		}
	}
	return entries
}

// Apply puts every entry, and with prune deletes the other rows.
func (d *Draft) Apply(wanted model.Configuration, prune bool) error {
	err := Messages.apply(d, wanted.Messages, prune, func(e model.MessageEntry) identity { return named(e.MessageName) })
	if err != nil {
		return err
	}
	err = Consumers.apply(d, wanted.Consumers, prune, d.identifyConsumer)
	if err != nil {
		return err
	}
	err = Schedules.apply(d, wanted.Schedules, prune && wanted.Schedules != nil, func(e model.ScheduleEntry) identity { return named(e.ScheduleName) })
	if err != nil {
		return err
	}
	return Queues.apply(d, wanted.Queues, prune, func(e model.QueueEntry) identity { return named(e.QueueName) })
}

func (t Table[R, E]) apply(d *Draft, entries []E, prune bool, identify func(E) identity) error {
	if len(entries) > MaxEntries {
		return model.Errorf(model.CodeTooLarge, "%ss has %d entries, and the limit is %d", t.kind, len(entries), MaxEntries)
	}
	ids, err := t.match(d, entries, identify)
	if err != nil {
		return err
	}
	kept := map[int64]bool{}
	for i, entry := range entries {
		row, err := t.put(d, ids[i], entry, AllFields, t.path(i)+".")
		if err != nil {
			return err
		}
		kept[*t.ID(&row)] = true
		t.warnOfPlaceholders(d, entry, t.path(i)+".")
		if t.usesSecrets != nil && t.usesSecrets(row) {
			d.referring[*t.ID(&row)] = t.path(i) + "."
		}
	}
	t.deleteIf(d, func(row R) bool { return prune && !kept[*t.ID(&row)] })
	return nil
}

func (t Table[R, E]) path(i int) string { return fmt.Sprintf("%ss[%d]", t.kind, i) }
