package model

import (
	"fmt"
	"slices"
)

// Config is what the configuration tables mean. It is a snapshot: nothing changes it once it is made.
type Config struct {
	// Rows is what it was made from.
	Rows Rows
	// Routes and Consumers are in the order of their IDs, without the rows that repeat another.
	// A row with a pattern is in Consumers once for each of its names; see ByRow.
	Routes    []*Route
	Consumers []*Consumer
	Schedules []*Schedule
	Problems  []Problem

	routes    map[string]*Route
	consumers map[Ref]*Consumer
	queues    map[string]Queue
	schedules map[string]*Schedule
	// ordered has the consumers of ordered names at each URL.
	ordered map[string][]Ref
	// labels has the ID of the consumer with a team, a name and a label.
	labels map[[3]string]int64
	// secrets is set only while the configuration is made.
	secrets SecretReader
}

// Expressions compiles the columns that hold an expression.
type Expressions interface {
	Filter(source string) (Filter, error)
	SuccessWhen(source string) (SuccessWhen, error)
}

// Transforms is an Expressions that also compiles the Transform column. With any other, a row that has one is invalid.
type Transforms interface {
	Transform(source string) (Transform, error)
}

// Transform returns the JSON that a consumer is sent in place of a message's body.
type Transform func(*Message) ([]byte, error)

// Apply returns a copy of the message with the new body, or with no Transform the message itself.
func (t Transform) Apply(m *Message) (*Message, error) {
	if t == nil {
		return m, nil
	}
	body, err := t(m)
	if err != nil {
		return nil, err
	}
	transformed := *m
	transformed.Body, transformed.ContentType, transformed.ContentEncoding = body, "application/json", ""
	return &transformed, nil
}

// Filter reports whether a message is for a consumer.
type Filter func(*Message) (bool, error)

// SuccessWhen reports whether a 2xx answer means success.
type SuccessWhen func(status int, body []byte) (bool, error)

// NewConfig interprets the rows. A bad row is listed in Problems, and harms no other.
// It reads no secret: a consumer that refers to one is checked as far as it can be, and is Invalid.
func NewConfig(rows Rows, expressions Expressions) *Config {
	return NewConfigWithSecrets(rows, expressions, nil)
}

// NewConfigWithSecrets is NewConfig with the values that ${secret:NAME} stands for.
func NewConfigWithSecrets(rows Rows, expressions Expressions, secrets SecretReader) *Config {
	c := &Config{
		secrets:   secrets,
		labels:    map[[3]string]int64{},
		Rows:      rows,
		Problems:  slices.Clone(rows.Unreadable),
		routes:    make(map[string]*Route, len(rows.Messages)),
		consumers: make(map[Ref]*Consumer, len(rows.Consumers)),
		queues:    make(map[string]Queue, len(rows.Queues)),
		schedules: make(map[string]*Schedule, len(rows.Schedules)),
		ordered:   map[string][]Ref{},
	}
	exchanges, queues := spellings{}, spellings{}
	for _, row := range rows.Messages {
		c.addRoute(row, exchanges, queues, expressions)
	}
	c.addConsumers(rows.Consumers, expressions)
	for _, row := range rows.Queues {
		c.addQueue(row)
	}
	for _, row := range rows.Schedules {
		c.addSchedule(row, expressions)
	}
	c.secrets = nil
	return c
}

// Route returns the route of a message name, or nil. An event has one also without a row.
func (c *Config) Route(name string) *Route { return c.routes[NameKey(name)] }

// Consumer returns the consumer that a delivery belongs to, or nil if its row is gone.
func (c *Config) Consumer(ref Ref) *Consumer { return c.consumers[ref] }

// Queue returns a queue's settings, which are the defaults if it has no row.
func (c *Config) Queue(name string) Queue {
	queue, ok := c.queues[NameKey(name)]
	if !ok {
		queue = Queue{QOS: DefaultQOS, ParallelCount: DefaultParallelCount}
	}
	queue.Name = name
	return queue
}

// spellings gives each exchange or queue the spelling of the first row that names it.
type spellings map[string]string

func (s spellings) of(name string) string {
	if _, known := s[NameKey(name)]; !known {
		s[NameKey(name)] = name
	}
	return s[NameKey(name)]
}

// rowCheck collects the problems of one row.
type rowCheck struct {
	config *Config
	table  string
	id     int64
	failed bool
}

func (c *Config) check(table string, id int64) *rowCheck {
	unreadable := slices.ContainsFunc(c.Rows.Unreadable, func(p Problem) bool { return p.Table == table && p.ID == id })
	return &rowCheck{config: c, table: table, id: id, failed: unreadable}
}

func (r *rowCheck) failf(column, format string, args ...any) {
	r.failed = true
	detail := column + " " + fmt.Sprintf(format, args...)
	r.config.Problems = append(r.config.Problems, Problem{Table: r.table, ID: r.id, Column: column, Detail: detail})
}

// ok reports an error that is worded to follow the column's name.
func (r *rowCheck) ok(column string, err error) bool {
	if err != nil {
		r.failf(column, "%v", err)
	}
	return err == nil
}

// number returns a cell that lies between low and high, and otherwise the value that NULL stands for.
func number[T int64 | float64](r *rowCheck, column string, cell *T, ifNull, low, high T) T {
	return orElse(inRange(r, column, cell, low, high), ifNull)
}

func orElse[T int64 | float64](cell *T, ifNull T) T {
	if cell == nil {
		return ifNull
	}
	return *cell
}

// inRange returns a cell that lies between low and high, and otherwise NULL.
func inRange[T int64 | float64](r *rowCheck, column string, cell *T, low, high T) *T {
	if cell == nil || *cell >= low && *cell <= high {
		return cell
	}
	r.failf(column, "is %s; it must be from %s to %s, or empty", digits(*cell), digits(low), digits(high))
	return nil
}

// digits writes a number as it is typed, where %v would give a large one an exponent.
func digits[T int64 | float64](value T) string {
	text, _ := EncodeJSON(value) // a cell is never NaN or infinite
	return string(text)
}

// choice reports whether a cell holds the other word, and not the usual one that NULL stands for.
func (r *rowCheck) choice(column, cell, usual, other string) bool {
	word := NameKey(cell)
	if word != "" && word != usual && word != other {
		r.failf(column, "is %.40q; it must be %s or %s", cell, usual, other)
	}
	return word == other
}

func isSet(bit *bool) bool { return bit != nil && *bit }
