package api

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/internal/store"
	"github.com/jmsg-relay/jmsg/model"
)

// configTable has the routes of one configuration table.
type configTable[R, E any] struct {
	draft.Table[R, E]
	noun, nameField string
	name            func(*E) *string
	// byID says that a row's path has its ID, and not its name.
	byID bool
	// dependents deletes the rows that mean nothing without a name's.
	dependents func(d *draft.Draft, name string)
	// offered, if set, reports whether another team's row is shown too.
	offered func(view, R) bool
	// veil, if set, takes out of an entry what a viewer may not see.
	veil func(*E)
}

var (
	messageTable = configTable[model.MessageRow, model.MessageEntry]{
		Table: draft.Messages, noun: "message name", nameField: "messageName", dependents: draft.DeleteDependents,
		name: func(e *model.MessageEntry) *string { return &e.MessageName }, offered: view.maySubscribe,
	}
	consumerTable = configTable[model.ConsumerRow, model.ConsumerEntry]{
		Table: draft.Consumers, noun: "consumer", nameField: "messageName", byID: true,
		name: func(e *model.ConsumerEntry) *string { return &e.MessageName }, veil: veilConsumer,
	}
	queueTable = configTable[model.QueueRow, model.QueueEntry]{
		Table: draft.Queues, noun: "setting for the queue", nameField: "queueName",
		name: func(e *model.QueueEntry) *string { return &e.QueueName },
	}
	messageRows = messageTable.rowByID("row of " + model.TableMessages)
	queueRows   = queueTable.rowByID("row of " + model.TableQueues)
)

// rowByID has the routes that reach a row whose name is empty, wrong, or that of another row.
func (t configTable[R, E]) rowByID(noun string) configTable[R, E] {
	t.noun, t.byID = noun, true
	return t
}

func (t configTable[R, E]) isShown(v view, row R) bool {
	return v.states.Has(t.TeamOf(row)) || t.offered != nil && t.offered(v, row)
}

// entryFor takes a row that isShown.
func (t configTable[R, E]) entryFor(v view, row R) E {
	entry := t.Entry(row)
	if t.veil != nil && !v.contents.Has(t.TeamOf(row)) {
		t.veil(&entry)
	}
	return entry
}

func (t configTable[R, E]) list(a *API, r *request) error {
	query, err := parseList(r.Request.URL.RawQuery, model.MaxPageSize, "name")
	if err != nil {
		return err
	}
	config, err := a.Node.Config(r.ctx())
	if err != nil {
		return err
	}
	rows, name := slices.Clone(*t.Rows(&config.Rows)), model.NameKey(query.Get("name"))
	v := r.viewOf(config)
	rows = slices.DeleteFunc(rows, func(row R) bool {
		return !t.isShown(v, row) || name != "" && model.NameKey(*t.name(new(t.Entry(row)))) != name
	})
	slices.Reverse(rows)
	page, err := pageByID(query, rows, func(row R) int64 { return *t.ID(&row) })
	if err != nil {
		return err
	}
	entries := make([]E, len(page.Items))
	for i, row := range page.Items {
		entries[i] = t.entryFor(v, row)
	}
	return reply(r, http.StatusOK, model.Page[E]{Items: entries, Next: page.Next})
}

// find returns the row that the path names.
func (t configTable[R, E]) find(r *request, rows *model.Rows) (row R, err error) {
	id := t.Named(rows, r.param("name"))
	if t.byID {
		if id, err = r.idParam(); err != nil {
			return row, err
		}
	}
	row, ok := t.Get(rows, id)
	if !ok {
		return row, t.notFound(r)
	}
	return row, nil
}

func (t configTable[R, E]) notFound(r *request) error {
	return model.Errorf(model.CodeNotFound, "there is no %s %.200q", t.noun, r.param("name")+r.param("id"))
}

func (t configTable[R, E]) show(a *API, r *request) error {
	config, err := a.Node.Config(r.ctx())
	if err != nil {
		return err
	}
	row, err := t.find(r, &config.Rows)
	if err != nil {
		return err
	}
	v := r.viewOf(config)
	if !t.isShown(v, row) {
		return t.notFound(r)
	}
	// The row can still be read while the database is away, when no write could use its ETag.
	if a.Node.Database(r.ctx()) == nil {
		if installation, err := a.Keyring.Installation(r.ctx()); err == nil {
			r.Header("ETag", t.etag(installation, &config.Rows, *t.ID(&row)))
		}
	}
	return reply(r, http.StatusOK, t.entryFor(v, row))
}

// replace serves the PUT of a name, and the POST of a consumer.
func (t configTable[R, E]) replace(a *API, r *request) error {
	var entry E
	if err := readJSON(r, &entry); err != nil {
		return err
	}
	return t.save(a, r, func(d *draft.Draft) (int64, error) {
		entry, id := entry, int64(0)
		if !t.byID {
			spelling := r.param("name")
			if old, err := t.find(r, &d.Rows); err == nil {
				id, spelling = *t.ID(&old), *t.name(new(t.Entry(old)))
			}
			if err := t.settleName(&entry, spelling); err != nil {
				return 0, err
			}
		}
		return id, t.Put(d, id, entry, draft.AllFields)
	})
}

// settleName gives an entry the path's name. The body may only spell it another way.
func (t configTable[R, E]) settleName(entry *E, spelling string) error {
	name := t.name(entry)
	if model.Trim(*name) == "" {
		*name = spelling
	} else if model.NameKey(*name) != model.NameKey(spelling) {
		return model.Invalidf(t.nameField, "is not the name in the path; leave it out")
	}
	return nil
}

func (t configTable[R, E]) patch(a *API, r *request) error {
	body, err := r.body(maxJSONBytes)
	if err != nil {
		return err
	}
	var given map[string]json.RawMessage
	if err := decodeJSON(body, &given); err != nil {
		return err
	}
	return t.save(a, r, func(d *draft.Draft) (int64, error) {
		old, err := t.find(r, &d.Rows)
		if err != nil {
			return 0, err
		}
		id, entry := *t.ID(&old), t.Entry(old)
		spelling := *t.name(&entry)
		if err = decodeJSON(body, &entry); err == nil && !t.byID {
			err = t.settleName(&entry, spelling)
		}
		if err != nil {
			return 0, err
		}
		return id, t.Put(d, id, entry, func(field string) bool { return given[field] != nil })
	})
}

// save answers with the row that put has changed, or has added if it returns the ID 0.
func (t configTable[R, E]) save(a *API, r *request, put func(*draft.Draft) (int64, error)) error {
	var id int64
	result, installation, err := t.change(a, r, func(d *draft.Draft) (err error) {
		id, err = put(d)
		return err
	})
	if err != nil {
		return err
	}
	status := http.StatusOK
	if added := *t.Rows(&result.Added); len(added) > 0 {
		status, id = http.StatusCreated, *t.ID(&added[0])
	}
	row, _ := t.Get(&result.After, id)
	r.Header("ETag", t.etag(installation, &result.After, id))
	return reply(r, status, t.Entry(row))
}

// change runs an edit if the row that the path names meets the request's preconditions.
func (t configTable[R, E]) change(a *API, r *request, edit func(*draft.Draft) error) (store.ConfigResult, access.Installation, error) {
	installation, err := a.Keyring.Installation(r.ctx())
	if err != nil {
		return store.ConfigResult{}, nil, err
	}
	result, _, err := a.changeConfig(r, false, func(d *draft.Draft) error {
		etag := ""
		if row, err := t.find(r, &d.Rows); err == nil {
			if err := t.CheckOwner(d, row); err != nil {
				return err
			}
			etag = t.etag(installation, &d.Rows, *t.ID(&row))
		}
		if err := checkPreconditions(r.Request.Header, etag); err != nil {
			return err
		}
		return edit(d)
	})
	return result, installation, err
}

func (t configTable[R, E]) delete(a *API, r *request) error {
	_, _, err := t.change(a, r, func(d *draft.Draft) error {
		row, err := t.find(r, &d.Rows)
		switch {
		case err != nil:
		case t.byID:
			t.Delete(d, *t.ID(&row))
		default:
			t.DeleteNamed(d, r.param("name"))
			if t.dependents != nil {
				t.dependents(d, r.param("name"))
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.replyNothing()
}
