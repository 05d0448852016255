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
	err := Messages.apply(d, wanted.Messages, prune, func(e model.MessageEntry) (key, int64) {
		return key{name: model.NameKey(e.MessageName)}, 0
	})
	if err != nil {
		return err
	}
	err = Consumers.apply(d, wanted.Consumers, prune, func(e model.ConsumerEntry) (key, int64) {
		return key{model.NameKey(e.MessageName), model.RedactURL(e.URL)}, e.ID
	})
	if err != nil {
		return err
	}
	err = Schedules.apply(d, wanted.Schedules, prune && wanted.Schedules != nil, func(e model.ScheduleEntry) (key, int64) {
		return key{name: model.NameKey(e.ScheduleName)}, 0
	})
	if err != nil {
		return err
	}
	return Queues.apply(d, wanted.Queues, prune, func(e model.QueueEntry) (key, int64) {
		return key{name: model.NameKey(e.QueueName)}, 0
	})
}

// apply takes from identify an entry's key, and the ID of a row to fall back on.
func (t Table[R, E]) apply(d *Draft, entries []E, prune bool, identify func(E) (key, int64)) error {
	if len(entries) > MaxEntries {
		return model.Errorf(model.CodeTooLarge, "%ss has %d entries, and the limit is %d", t.kind, len(entries), MaxEntries)
	}
	ids, err := t.match(&d.Rows, entries, identify)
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
	}
	t.deleteIf(d, func(row R) bool { return prune && !kept[*t.ID(&row)] })
	return nil
}

func (t Table[R, E]) path(i int) string { return fmt.Sprintf("%ss[%d]", t.kind, i) }

// match returns the ID of each entry's row, or 0 where there is none.
func (t Table[R, E]) match(rows *model.Rows, entries []E, identify func(E) (key, int64)) ([]int64, error) {
	// unclaimed has the name of each row that no entry has yet.
	byKey, unclaimed := map[key]int64{}, map[int64]string{}
	for _, row := range *t.Rows(rows) {
		if k := t.key(row); byKey[k] == 0 {
			byKey[k], unclaimed[*t.ID(&row)] = *t.ID(&row), k.name
		}
	}
	ids, places := make([]int64, len(entries)), map[key]int{}
	for i, entry := range entries {
		k, _ := identify(entry)
		if first, repeated := places[k]; repeated {
			return nil, model.Invalidf(t.path(i), "repeats %s", t.path(first))
		}
		places[k], ids[i] = i, byKey[k]
		delete(unclaimed, ids[i])
	}
	for i, entry := range entries {
		k, id := identify(entry)
		if name, free := unclaimed[id]; ids[i] == 0 && free && name == k.name {
			ids[i] = id
			delete(unclaimed, id)
		}
	}
	return ids, nil
}
