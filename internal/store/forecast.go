package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

// Loading a message costs many times what counting it does. So a dry run first has the database sort the
// selected deliveries by what the rule would do to each, and loads them only where SQL cannot tell.

// errNoForecast says that the rule must see the messages.
var errNoForecast = errors.New("the database cannot count this")

// What a rule does to a delivery, as a query names it.
const (
	effectNone   = "none"
	effectChange = "change"
	effectRepeat = "repeat"
	// effectLeave is for one that stays scheduled, and effectRunning for one that is being sent.
	effectLeave   = "leave"
	effectRunning = "running"
	effectUnsure  = "unsure"
)

// effects counts deliveries by their effect.
type effects map[string]int

// when is one branch of a CASE.
func when(condition clause, effect string) clause {
	return condition.between(" WHEN ", " THEN '"+effect+"'")
}

// firstOf is the effect of the first branch that holds, or else effectChange.
func firstOf(branches ...clause) clause {
	return concat(branches...).between("CASE", " ELSE '"+effectChange+"' END")
}

func isRunning(now time.Time) clause {
	return sqlOf("d.state = 'waiting' AND d.lease <> 0 AND d.due_at > ?", now.UnixMicro())
}

// isOutOfReach is the condition that a replay leaves a row to its node, or to its order group.
func isOutOfReach(now time.Time) clause {
	return anyOf(isRunning(now), sqlOf("d.due_at = ?", model.Never.UnixMicro()))
}

// forecast declines where there are few messages to load, since it may pass many others on its way.
func (s *Revisions) forecast(ctx context.Context, sel selection, rule deliveryRule) (tally, error) {
	if !sel.id.IsZero() || sel.labels != (labels{}) {
		return tally{}, errNoForecast
	}
	// Only a row says whose it is.
	if sel.owners != nil && !sel.onlyRows() {
		return tally{}, errNoForecast
	}
	if sel.nameKey != "" {
		if few, err := s.isShort(ctx, s.messagePath(sel.nameKey, clause{}), s.bounds.window); err != nil || few {
			return tally{}, cmp.Or(err, errNoForecast)
		}
	}
	return rule.forecast(ctx, s)
}

func (c cancellation) forecast(ctx context.Context, s *Revisions) (tally, error) {
	counted := effects{}
	// Only Go can match the URL of a callback, whose row keeps its password.
	effect := firstOf(when(sqlOf("d.ref < 0"), effectUnsure), when(isRunning(s.Now()), effectRunning))
	err := s.countRows(ctx, c.selection, effect, counted)
	total := tally{changed: counted[effectChange], running: counted[effectRunning]}
	if c.alsoRunning {
		total.changed += total.running
	}
	return total, err
}

func (p replay) forecast(ctx context.Context, s *Revisions) (tally, error) {
	counted, count := effects{}, p.countInPlace
	if p.to != nil {
		count = p.countRedirected
	}
	if err := count(ctx, s, counted); err != nil {
		return tally{}, err
	}
	if p.skipDelivered {
		delete(counted, effectRepeat)
	}
	// The database has counted the erased messages too. Their tag finds them, to be taken off.
	p.tag = erasedTag
	total, err := s.revise(ctx, p.selection, true, p)
	total.changed = counted[effectChange] + counted[effectRepeat] - total.erased
	total.repeated, total.leftScheduled = counted[effectRepeat]-total.erasedRepeats, counted[effectLeave]
	return total, err
}

func (p replay) countInPlace(ctx context.Context, s *Revisions, counted effects) error {
	now, scheduled := s.Now(), effectLeave
	if p.overridesSchedule() {
		scheduled = effectChange
	}
	effect := firstOf(
		when(sqlOf("d.ref <= 0"), effectUnsure),
		when(anyOf(sqlOf("d.size > ?", model.MaxMessageBytes), isOutOfReach(now)), effectNone),
		when(sqlOf("d.state = 'delivered'"), effectRepeat),
		when(sqlOf("d.tries > 0"), effectChange),
		when(sqlOf("d.state = 'waiting' AND d.reason = 'scheduled' AND d.due_at > ?", now.UnixMicro()), scheduled),
		when(sqlOf("d.state = 'waiting'"), effectChange),
		when(sqlOf("(SELECT INSTR(m.envelope, ?) FROM jmsg_messages m"+s.bySentAt()+" WHERE m.sent_at = d.sent_at AND m.id = d.message_id) > 0",
			[]byte(`"deliverAt":`)), effectUnsure),
	)
	for _, state := range []model.State{model.StateWaiting, model.StateDead, model.StateCancelled, model.StateDelivered} {
		if sel := p.selection; sel.state == "" || sel.state == state {
			sel.state = state
			if err := s.countRows(ctx, sel, effect, counted); err != nil {
				return err
			}
		}
	}
	if p.onlyRows() || p.reason != "" {
		return nil
	}
	sums := concat(sqlOf("'"+effectRepeat+"', COALESCE(SUM("), p.consumer.fastCount(), sqlOf("), 0)"))
	return s.countAlong(ctx, s.messagePath(p.withConsumersName().nameKey, clause{}), p.sent, sums, "", counted)
}

// countRedirected counts each delivered message once, by what the other row has of it.
func (p replay) countRedirected(ctx context.Context, s *Revisions, counted effects) error {
	if p.state != model.StateDelivered || p.reason != "" || len(p.toNames) > 1 {
		return errNoForecast
	}
	now, nameKey := s.Now(), p.withConsumersName().nameKey
	// An earlier replay may have given the consumer messages of other names.
	strays := sqlOf("d.ref < 0")
	if nameKey != "" {
		strays = anyOf(strays, sqlOf("d.name_key <> ?", nameKey))
	}
	rows := effects{}
	if err := s.countRows(ctx, p.selection, firstOf(when(strays, effectUnsure)), rows); err != nil {
		return err
	}
	picked := p.consumer.fastCondition()
	if rows[effectChange] > 0 {
		picked = anyOf(picked, s.hasRow(allOf(equals("d.state", string(model.StateDelivered)), p.consumer.rowCondition())))
	}
	ofRow := firstOf(when(sqlOf("d.state = 'delivered'"), effectRepeat), when(isOutOfReach(now), effectNone))
	effect := concat(
		sqlOf("CASE"), when(consumerMatch{today: []*model.Consumer{p.to}}.fastCondition(), effectRepeat),
		ofRow.between(" ELSE COALESCE((SELECT ", " FROM jmsg_deliveries d"+s.dialect.index("jmsg_deliveries_message")+
			" WHERE d.sent_at = m.sent_at AND d.message_id = m.id AND d.ref = ? LIMIT 1), '"+effectChange+"') END", int64(p.to.Ref)),
	)
	return s.countAlong(ctx, s.messagePath(nameKey, picked), p.sent, effect.between("", ", COUNT(*)"), " GROUP BY 1", counted)
}

// countRows counts the selected rows, which are of one stored state, by their effect.
func (s *Revisions) countRows(ctx context.Context, sel selection, effect clause, counted effects) error {
	now, columns := s.Now(), effect.between("", ", COUNT(*)")
	filter := allOf(equals("d.name_key", sel.nameKey), sel.rowCondition(now))
	due, err := s.dueCondition(ctx, sel, now)
	if err != nil {
		return err
	}
	if due.text != "" {
		own := s.rowPath("jmsg_deliveries_due", allOf(equals("d.state", sel.storedState()), due), filter)
		if few, err := s.isShort(ctx, own, s.bounds.countWindow); err != nil {
			return err
		} else if few {
			return s.countWindow(ctx, own, sel.sent, columns, " GROUP BY 1", counted)
		}
	}
	return s.countAlong(ctx, s.statePath(sel.storedState(), filter), sel.sent, columns, " GROUP BY 1", counted)
}

// countAlong adds up a query for an effect and a number, window by window.
func (s *Revisions) countAlong(ctx context.Context, p path, rest span, columns clause, suffix string, counted effects) error {
	for !rest.empty() {
		reaching, cancel := context.WithTimeout(ctx, callTimeout)
		end, err := p.reach(s.reader.WithContext(reaching), rest, s.bounds.countWindow)
		cancel()
		if err != nil {
			return fmt.Errorf("counting: %w", err)
		}
		var window span
		window, rest = rest.split(end)
		if err := s.countWindow(ctx, p, window, columns, suffix, counted); err != nil {
			return err
		}
	}
	return nil
}

func (s *Revisions) countWindow(ctx context.Context, p path, window span, columns clause, suffix string, counted effects) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	query := concat(columns.between("SELECT ", " FROM "+p.from), allOf(p.within(window), p.filter).between(" WHERE ", suffix))
	err := each(s.reader.WithContext(ctx), query.text, query.args, func(rows *sql.Rows) error {
		var effect string
		var number int
		err := rows.Scan(&effect, &number)
		counted[effect] += number
		return err
	})
	if err != nil {
		return fmt.Errorf("counting: %w", err)
	}
	if counted[effectUnsure] > 0 {
		return errNoForecast
	}
	return nil
}
