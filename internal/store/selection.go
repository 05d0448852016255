package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// longestLease is more than any lease, so the running deliveries are among those due within it.
const longestLease = 2 * time.Minute

// selection is a checked model.Selection. Its SQL finds the messages to look at, and picks decides.
type selection struct {
	id      model.ID
	nameKey string
	// state is empty for any.
	state    model.State
	reason   model.Reason
	consumer consumerMatch
	sent     span
	owners   *ownership
	labels
}

// consumerMatch picks the deliveries that meet any of its parts, or all if it has none.
type consumerMatch struct {
	id    *int64
	url   string
	today []*model.Consumer
}

func invalid(field, format string, args ...any) error {
	return &model.Error{Code: model.CodeInvalid, Field: field, Detail: fmt.Sprintf(format, args...)}
}

func newSelection(asked model.Selection, config *model.Config) (sel selection, err error) {
	sel = selection{id: asked.ID, nameKey: model.NameKey(asked.Name), reason: model.Reason(model.NameKey(string(asked.Reason)))}
	sel.state, err = parseState(asked.State, model.StateWaiting, model.StateRunning, model.StateDelivered, model.StateDead, model.StateCancelled)
	if err != nil {
		return sel, err
	}
	if sel.reason != "" && !slices.Contains(model.Reasons(), sel.reason) {
		return sel, invalid("reason", "the reason %.40q is not one of %v", asked.Reason, model.Reasons())
	}
	if sel.sent, err = parseSpan(asked.Since, asked.Until); err != nil {
		return sel, err
	}
	if sel.labels, err = parseLabels(asked.Tag, asked.OrderKey); err != nil {
		return sel, err
	}
	sel.owners = newOwnership(asked.Teams, config)
	sel.consumer, err = parseConsumer("consumer", asked.Consumer, config)
	// An ID stands for today's row, since IDs are reused. Beside a name or a message it is just that number.
	if sel.consumer.id != nil && len(sel.consumer.today) > 0 {
		if sel.id.IsZero() && (sel.nameKey == "" || consumerOf(sel.consumer.today, sel.nameKey) != nil) {
			sel.consumer.id = nil
		} else {
			sel.consumer.today = nil
		}
	}
	return sel, err
}

// consumerOf returns the one of a row's consumers that is for a name, or nil.
func consumerOf(row []*model.Consumer, nameKey string) *model.Consumer {
	if i := slices.IndexFunc(row, func(c *model.Consumer) bool { return c.NameKey == nameKey }); i >= 0 {
		return row[i]
	}
	return nil
}

func parseState(asked model.State, allowed ...model.State) (model.State, error) {
	state := model.State(model.NameKey(string(asked)))
	if state == "" || state == model.StateAny {
		return "", nil
	}
	if !slices.Contains(allowed, state) {
		return "", invalid("state", "the state %.40q is not one of %v or any", asked, allowed)
	}
	return state, nil
}

func parseSpan(since, until time.Time) (span, error) {
	if !since.IsZero() && !until.IsZero() && until.Before(since) {
		return span{}, invalid("until", "until is before since")
	}
	return sentBetween(since, until), nil
}

func parseConsumer(field string, choice model.ConsumerChoice, config *model.Config) (match consumerMatch, err error) {
	text := model.Trim(string(choice))
	switch id, notNumber := strconv.ParseInt(text, 10, 64); {
	case text == "":
		return match, nil
	case notNumber == nil:
		match.id = &id
	case strings.Contains(text, "://"):
		match.url = model.RedactURL(text)
	default:
		return match, invalid(field, "%s must be a row's ID, or a URL that starts with http://, https:// or h2c://", field)
	}
	for _, consumer := range config.Consumers {
		if match.id != nil && consumer.ID == *match.id || match.url != "" && consumer.ShownURL == match.url {
			match.today = append(match.today, consumer)
		}
	}
	return match, nil
}

func (m consumerMatch) picksAll() bool { return m.id == nil && m.url == "" && len(m.today) == 0 }

func (m consumerMatch) refs() []int64 {
	refs := make([]int64, len(m.today))
	for i, consumer := range m.today {
		refs[i] = int64(consumer.Ref)
	}
	return refs
}

func (m consumerMatch) picks(d *model.Delivery) bool {
	return m.picksAll() || m.id != nil && d.ConsumerID == *m.id || m.url != "" && storedURL(d) == m.url ||
		slices.ContainsFunc(m.today, func(c *model.Consumer) bool { return c.Ref == d.Ref })
}

func (m consumerMatch) rowCondition() clause {
	var parts []clause
	if m.id != nil {
		parts = append(parts, sqlOf("d.consumer_id = ?", *m.id))
	}
	if m.url != "" {
		parts = append(parts, sqlOf("d.url = ?", m.url))
	}
	// A callback's row keeps the password that m.url hides.
	if _, afterPassword, ok := strings.Cut(m.url, ":xxxxx@"); ok {
		parts = append(parts, sqlOf("d.ref < 0 AND INSTR(d.url, ?) > 0", afterPassword))
	}
	if len(m.today) > 0 {
		parts = append(parts, in("d.ref", m.refs()))
	}
	return anyOf(parts...)
}

// holds is the condition that a message's column of fastDelivery entries has a piece of JSON.
func holds(format string, args ...any) clause {
	return sqlOf("INSTR(m.delivered, ?) > 0", fmt.Appendf(nil, format, args...))
}

// fastCondition is the condition that the message m has a picked fastDelivery.
func (m consumerMatch) fastCondition() clause {
	if m.picksAll() {
		return holds("{")
	}
	return anyOf(m.fastParts()...)
}

// fastCount is their number.
func (m consumerMatch) fastCount() clause {
	if m.picksAll() {
		// Each entry starts so, and no string can hold a bare quote.
		return sqlOf(`(OCTET_LENGTH(m.delivered) - OCTET_LENGTH(REPLACE(m.delivered, '{"c":', '"c":')))`)
	}
	return joinClauses(" + ", m.fastParts())
}

// fastParts are conditions of which each holds for one fastDelivery at most, and no two for the same.
func (m consumerMatch) fastParts() (parts []clause) {
	if m.id != nil {
		parts = append(parts, holds(`"c":%d,`, *m.id))
	}
	quoted, _ := json.Marshal(m.url) // never fails for a string
	// holdsURL finds the URL after some text, in a row that is packed or not.
	holdsURL := func(before string) clause {
		return anyOf(holds(`%s"u":%s`, before, quoted), holds(`%s"h":"%s"`, before, urlHash(m.url)))
	}
	if m.url != "" {
		parts = append(parts, holdsURL(""))
	}
	for row := range model.ByRow(m.today) {
		consumer, names := row[0], make([]string, len(row))
		for i := range row {
			names[i] = row[i].NameKey
		}
		part := allOf(in("m.name_key", names), holds(`"c":%d,`, consumer.ID))
		if m.url != "" {
			part = allOf(part, holdsURL(fmt.Sprintf(`"c":%d,`, consumer.ID)).between("NOT (", ")"))
		}
		parts = append(parts, part)
	}
	return parts
}

// picks decides for a delivery of a message that the selection's search has found.
func (sel selection) picks(d *model.Delivery, now time.Time) bool {
	return (sel.state == "" || sel.state == stateOf(d, now)) && (sel.reason == "" || sel.reason == d.Reason) &&
		sel.consumer.picks(d) && sel.owners.picks(d)
}

// storedState is the state of the selected rows in the table.
func (sel selection) storedState() string {
	if sel.state == model.StateRunning {
		return string(model.StateWaiting)
	}
	return string(sel.state)
}

// onlyRows reports whether the fast path's deliveries, which have no rows, are out of the question.
func (sel selection) onlyRows() bool { return sel.state != "" && sel.state != model.StateDelivered }

// rowCondition leaves out the name and the stored state, which an index may serve.
func (sel selection) rowCondition(now time.Time) clause {
	parts := []clause{sel.consumer.rowCondition(), sel.owners.rowCondition()}
	if sel.reason != "" {
		parts = append(parts, sqlOf("d.reason = ?", string(sel.reason)))
	}
	if sel.state == model.StateRunning {
		parts = append(parts, sqlOf("d.lease <> 0 AND d.due_at > ?", now.UnixMicro()))
	}
	return allOf(parts...)
}

// equals is the condition that a column has a value, if one is given.
func equals(column, value string) clause {
	if value == "" {
		return clause{}
	}
	return sqlOf(column+" = ?", value)
}

// searchDeliveries finds the messages that have a selected delivery.
func (s *finder) searchDeliveries(ctx context.Context, sel selection) (*search, error) {
	now := s.Now()
	messages := s.hasRow(allOf(equals("d.state", sel.storedState()), sel.rowCondition(now)))
	if !sel.onlyRows() && sel.reason == "" {
		messages = anyOf(allOf(sel.consumer.fastCondition(), sel.owners.nameCondition()), messages)
	}
	found, err := s.deliveryPaths(ctx, sel, messages, now)
	return s.narrow(found, sel.labels, allOf(equals("m.name_key", sel.nameKey), messages)), err
}

// deliveryPaths leaves out the labels. The condition is that a message has a selected delivery.
func (s *finder) deliveryPaths(ctx context.Context, sel selection, messages clause, now time.Time) (*search, error) {
	if !sel.id.IsZero() {
		return s.searchIDs(sel.sent, [][]byte{sel.id[:]}, allOf(equals("m.name_key", sel.nameKey), messages)), nil
	}
	found := &search{rest: sel.sent}
	if !sel.onlyRows() || sel.nameKey != "" {
		found.paths = []path{s.messagePath(sel.nameKey, messages)}
	}
	if !sel.onlyRows() {
		return found, nil
	}
	rows := allOf(equals("d.name_key", sel.nameKey), sel.rowCondition(now))
	found.paths = slices.Insert(found.paths, 0, s.statePath(sel.storedState(), rows))
	due, err := s.dueCondition(ctx, sel, now)
	if err != nil || due.text == "" {
		return found, err
	}
	return found, s.preferIfShort(ctx, found, s.rowPath("jmsg_deliveries_due", allOf(equals("d.state", sel.storedState()), due), rows))
}

// dueCondition narrows the index of due times to the selected rows, if that can be done.
func (s *finder) dueCondition(ctx context.Context, sel selection, now time.Time) (clause, error) {
	if sel.state == model.StateRunning {
		backlog, err := s.deliveries.Backlog(ctx)
		refs := make([]int64, len(backlog))
		for i, due := range backlog {
			refs[i] = int64(due.Ref)
		}
		return allOf(in("d.ref", refs), sqlOf("d.due_at BETWEEN ? AND ?", now.UnixMicro(), now.Add(longestLease).UnixMicro())), err
	}
	if sel.consumer.url == "" && len(sel.consumer.today) > 0 {
		return in("d.ref", sel.consumer.refs()), nil
	}
	if o := sel.owners; o != nil && !o.alsoOthers {
		return in("d.ref", append(consumerMatch{today: o.consumers}.refs(), 0)), nil
	}
	return clause{}, nil
}

func (s *finder) preferIfShort(ctx context.Context, found *search, p path) error {
	short, err := s.isShort(ctx, p, s.bounds.window)
	if short {
		found.short = &p
	}
	return err
}

// withConsumersName lets a list of one row's deliveries go through the messages of that row's name alone.
func (sel selection) withConsumersName() selection {
	if !sel.onlyRows() && sel.consumer.url == "" && len(sel.consumer.today) == 1 {
		sel.nameKey = cmp.Or(sel.nameKey, sel.consumer.today[0].NameKey)
	}
	return sel
}
