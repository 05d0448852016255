package draft

import (
	"cmp"

	"github.com/jmsg-relay/jmsg/model"
)

// identity is what an entry's row is found by: first its label, then its key, and last its ID together with its name.
type identity struct {
	key
	labelled labelled
	id       int64
}

// labelled is the same for rows whose labels repeat each other. It is zero for a row without one.
type labelled struct{ team, name, label string }

func named(name string) identity { return identity{key: key{name: model.NameKey(name)}} }

func identityOfConsumer(row model.ConsumerRow) identity {
	found := identity{key: key{model.NameKey(row.MessageName), row.ShownURL()}, id: row.ID}
	if label := model.NameKey(row.Label); label != "" {
		found.labelled = labelled{model.NameKey(row.Team), found.name, label}
	}
	return found
}

func (t Table[R, E]) identityOf(row R) identity {
	if t.identity != nil {
		return t.identity(row)
	}
	name, _ := t.label(row)
	return named(name)
}

// identifyConsumer takes an entry without a team for one of the team that the draft is confined to.
func (d *Draft) identifyConsumer(e model.ConsumerEntry) identity {
	row := model.ConsumerRow{ID: e.ID, MessageName: e.MessageName, URL: e.URL, Team: text(e.Team), Label: text(e.Label)}
	if d.confined && len(d.teams) == 1 {
		row.Team = cmp.Or(row.Team, d.teams[0])
	}
	return identityOfConsumer(row)
}

// match returns the ID of each entry's row, or 0 where there is none.
func (t Table[R, E]) match(d *Draft, entries []E, identify func(E) identity) ([]int64, error) {
	wanted, err := t.identifyAll(entries, identify)
	if err != nil {
		return nil, err
	}
	byKey, byLabel, byID := map[key]int64{}, map[labelled]int64{}, map[int64]string{}
	for _, row := range *t.Rows(&d.Rows) {
		has, id := t.identityOf(row), *t.ID(&row)
		if byKey[has.key] != 0 {
			continue
		}
		byKey[has.key] = id
		if has.labelled.label != "" && byLabel[has.labelled] == 0 {
			byLabel[has.labelled] = id
		}
		if t.mayChange(d, row) { // an ID from another installation may be that of another team's row here
			byID[id] = has.name
		}
	}
	ids, claimed := make([]int64, len(entries)), map[int64]bool{}
	claim := func(find func(identity) int64) {
		for i := range wanted {
			if id := find(wanted[i]); ids[i] == 0 && id != 0 && !claimed[id] {
				ids[i], claimed[id] = id, true
			}
		}
	}
	claim(func(w identity) int64 { return byLabel[w.labelled] })
	claim(func(w identity) int64 { return byKey[w.key] })
	claim(func(w identity) int64 {
		if name, exists := byID[w.id]; exists && name == w.name {
			return w.id
		}
		return 0
	})
	return ids, nil
}

// identifyAll refuses entries that repeat each other.
func (t Table[R, E]) identifyAll(entries []E, identify func(E) identity) ([]identity, error) {
	all, keys, labels := make([]identity, len(entries)), map[key]int{}, map[labelled]int{}
	for i, entry := range entries {
		all[i] = identify(entry)
		first, repeated := keys[all[i].key]
		if !repeated && all[i].labelled.label != "" {
			first, repeated = labels[all[i].labelled]
		}
		if repeated {
			return nil, model.Invalidf(t.path(i), "repeats %s", t.path(first))
		}
		keys[all[i].key], labels[all[i].labelled] = i, i
	}
	return all, nil
}
