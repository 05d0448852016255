package draft

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/jmsg-relay/jmsg/model"
)

// Table joins a configuration table's row type to its entry in the API.
type Table[R, E any] struct {
	name, kind string
	// Rows returns the table among the others.
	Rows func(*model.Rows) *[]R
	// ID returns a row's ID.
	ID func(*R) *int64
	// Entry shows a row without its secrets. It shares no memory with the row.
	Entry func(R) E
	// row reads an entry. What the entry leaves out or masks comes from the old row.
	row func(entry E, old R) (R, *model.Error)
	// team returns the cell Team. It is nil for a table whose rows all belong to the admins.
	team func(*R) *string
	// label returns the row's name and, for a consumer, its URL without the password.
	label func(R) (name, url string)
	// paused returns the cell Paused, if the table has one.
	paused func(*R) **bool
	// These are set only for consumers, which are known by more than a name. calledBy returns the cell Label.
	identity    func(R) identity
	calledBy    func(R) string
	usesSecrets func(R) bool
	// hiddenChanges names the fields that differ in a way that their entries may not show.
	hiddenChanges func(old, row R) []string
}

// key is the same for rows that repeat each other.
type key struct{ name, url string }

func (t Table[R, E]) key(row R) key { return t.identityOf(row).key }

// Named returns the ID of the row that counts for a name, or 0.
func (t Table[R, E]) Named(rows *model.Rows, name string) int64 {
	return t.keyed(rows, key{name: model.NameKey(name)})
}

func (t Table[R, E]) keyed(rows *model.Rows, wanted key) int64 {
	for _, row := range *t.Rows(rows) {
		if t.key(row) == wanted {
			return *t.ID(&row)
		}
	}
	return 0
}

// Get returns the row with an ID.
func (t Table[R, E]) Get(rows *model.Rows, id int64) (row R, ok bool) {
	if at := t.index(rows, id); at >= 0 {
		return (*t.Rows(rows))[at], true
	}
	return row, false
}

// Unreadable lists the cells of a row that the store could not read.
func (t Table[R, E]) Unreadable(rows *model.Rows, id int64) (cells []model.Problem) {
	for _, p := range rows.Unreadable {
		if p.Table == t.name && p.ID == id {
			cells = append(cells, p)
		}
	}
	return cells
}

func (t Table[R, E]) index(rows *model.Rows, id int64) int {
	all := *t.Rows(rows)
	for i := range all {
		if *t.ID(&all[i]) == id {
			return i
		}
	}
	return -1
}

// Put replaces the row with that ID, or with 0 adds one. A cell that the store
// could not read is overwritten if the entry means its field, and otherwise stays.
func (t Table[R, E]) Put(d *Draft, id int64, entry E, means func(field string) bool) error {
	row, err := t.put(d, id, entry, means, "")
	if err != nil {
		return err
	}
	old, _ := t.Get(&d.before, id)
	if twin := t.keyed(&d.before, t.key(row)); twin != 0 && t.key(row).url != "" && t.key(row) != t.key(old) {
		conflict := model.Errorf(model.CodeConflict, "consumer %d has this name and URL already", twin)
		conflict.Field = "url"
		return conflict
	}
	return nil
}

// AllFields says that an entry means every field, also those that it leaves NULL.
func AllFields(string) bool { return true }

func (t Table[R, E]) put(d *Draft, id int64, entry E, means func(string) bool, path string) (R, error) {
	old, exists := t.Get(&d.Rows, id)
	if err := t.checkOwner(d, old, exists, path); err != nil {
		return old, err
	}
	row, failure := t.row(entry, old)
	if failure != nil {
		return row, model.Invalidf(path+failure.Field, "%s", failure.Detail)
	}
	if err := t.settleTeam(d, &row, old, path); err != nil {
		return row, err
	}
	t.keepPause(d, &row, old, path)
	rows, fields := t.Rows(&d.Rows), t.differences(old, row)
	fields = append(fields, t.overwriteUnreadable(d, id, means, fields)...)
	switch {
	case !exists:
		*t.ID(&row) = max(t.lastID(&d.before), t.lastID(&d.Rows)) + 1
		*rows = append(*rows, row)
		t.note(d, model.ActionCreate, row, fields, path)
	case len(fields) > 0:
		*t.ID(&row) = id
		(*rows)[t.index(&d.Rows, id)] = row
		t.note(d, model.ActionUpdate, row, fields, path)
	default:
		return old, nil
	}
	return row, nil
}

// overwriteUnreadable puts what unreadable cells held into the changes that are shown, and returns
// those to NULL, which the rows do not show.
func (t Table[R, E]) overwriteUnreadable(d *Draft, id int64, means func(string) bool, shown []model.FieldChange) (more []model.FieldChange) {
	d.Rows.Unreadable = slices.DeleteFunc(d.Rows.Unreadable, func(p model.Problem) bool {
		field := fieldOf(p.Column)
		overwritten := p.Table == t.name && p.ID == id && means(field)
		if !overwritten {
			return false
		}
		from, _ := model.EncodeJSON(p.Value) // a string always encodes
		if at := slices.IndexFunc(shown, func(f model.FieldChange) bool { return f.Field == field }); at >= 0 {
			shown[at].From = from
		} else {
			more = append(more, model.FieldChange{Field: field, From: from, To: null})
		}
		return true
	})
	return more
}

func (t Table[R, E]) wanted(d *Draft) []R {
	rows, last := slices.Clone(*t.Rows(&d.Rows)), t.lastID(&d.before)
	for i := range rows {
		if id := t.ID(&rows[i]); *id > last {
			*id = 0
		}
	}
	return rows
}

func (t Table[R, E]) ids(rows *model.Rows) (ids []int64) {
	for _, row := range *t.Rows(rows) {
		ids = append(ids, *t.ID(&row))
	}
	return ids
}

func (t Table[R, E]) lastID(rows *model.Rows) int64 {
	if all := *t.Rows(rows); len(all) > 0 {
		return max(0, *t.ID(&all[len(all)-1]))
	}
	return 0
}

// Delete removes the row with that ID.
func (t Table[R, E]) Delete(d *Draft, id int64) {
	t.deleteIf(d, func(row R) bool { return *t.ID(&row) == id })
}

// DeleteNamed removes every row with that name, so that no repeat of it takes over.
func (t Table[R, E]) DeleteNamed(d *Draft, name string) {
	t.deleteIf(d, func(row R) bool { return t.key(row).name == model.NameKey(name) })
}

func (t Table[R, E]) deleteIf(d *Draft, doomed func(R) bool) {
	rows := t.Rows(&d.Rows)
	*rows = slices.DeleteFunc(*rows, func(row R) bool {
		if !doomed(row) || !t.mayChange(d, row) {
			return false
		}
		t.note(d, model.ActionDelete, row, t.differences(row, *new(R)), "")
		return true
	})
}

func (t Table[R, E]) note(d *Draft, action string, row R, fields []model.FieldChange, path string) {
	name, url := t.label(row)
	change := model.RowChange{Action: action, Kind: t.kind, Name: name, URL: url, Fields: fields}
	if t.calledBy != nil {
		change.Label = t.calledBy(row)
	}
	d.edits = append(d.edits, edit{change, t.name, *t.ID(&row), t.TeamOf(row), path})
}

var null = json.RawMessage("null")

// differences compares two rows as the API shows them.
func (t Table[R, E]) differences(old, row R) []model.FieldChange {
	from, to := fieldsOf(t.Entry(old)), fieldsOf(t.Entry(row))
	changed := map[string]bool{}
	for field := range from {
		changed[field] = string(from[field]) != string(to[field])
	}
	if t.hiddenChanges != nil {
		for _, field := range t.hiddenChanges(old, row) {
			changed[field] = true
		}
	}
	fields := []model.FieldChange{}
	for _, field := range slices.Sorted(maps.Keys(changed)) {
		if changed[field] {
			fields = append(fields, model.FieldChange{Field: field, From: from[field], To: to[field]})
		}
	}
	return fields
}

// fieldsOf returns an entry's fields that a request can set, with a masked secret.
func fieldsOf[E any](entry E) map[string]json.RawMessage {
	fields := map[string]json.RawMessage{"headers": null, "secret": null, "oauth": null}
	encoded, _ := model.EncodeJSON(entry) // entries hold nothing that JSON lacks
	_ = json.Unmarshal(encoded, &fields)
	if fields["hasSecret"] != nil && string(fields["secret"]) == string(null) {
		fields["secret"] = json.RawMessage(`"` + model.Masked + `"`)
	}
	for field, value := range fields {
		if slices.Contains([]string{"id", "hasSecret", "lastUpdateTime", "lastUpdateUserName"}, field) {
			delete(fields, field)
		} else if string(value) == `""` {
			fields[field] = null
		}
	}
	return fields
}
