package model

import (
	"encoding/json"
	"time"
)

// Masked stands in an answer for a URL's password or a header's value. Sent back, it keeps what is stored.
const Masked = "xxxxx"

// MessageEntry is a row of MessageConfig in the API. A nil field is NULL.
type MessageEntry struct {
	ID            int64     `json:"id,omitempty"`
	MessageName   string    `json:"messageName"`
	Team          *string   `json:"team"`
	Subscribers   *string   `json:"subscribers"`
	ExchangeName  *string   `json:"exchangeName"`
	Priority      *string   `json:"priority"`
	UseDelayRetry *bool     `json:"useDelayRetry"`
	DelayTime     *int64    `json:"delayTime"`
	MaxRetryCount *int64    `json:"maxRetryCount"`
	Backoff       *float64  `json:"backoff"`
	MaxDelayTime  *int64    `json:"maxDelayTime"`
	QueueName     *string   `json:"queueName"`
	History       *string   `json:"history"`
	Ordered       *bool     `json:"ordered"`
	ExpireAfter   *int64    `json:"expireAfter"`
	Tags          *TagsCell `json:"tags"`
	Retention     *int64    `json:"retention"`
	BodySchema    *string   `json:"bodySchema"`
}

// ConsumerEntry is a row of MessageConsumersConfig in the API. A nil field is NULL.
type ConsumerEntry struct {
	ID            int64    `json:"id,omitempty"`
	MessageName   string   `json:"messageName"`
	URL           string   `json:"url"`
	Team          *string  `json:"team"`
	Label         *string  `json:"label"`
	TimeOut       *int64   `json:"timeOut"`
	Paused        *bool    `json:"paused"`
	MaxParallel   *int64   `json:"maxParallel"`
	RateLimit     *float64 `json:"rateLimit"`
	BreakAfter    *int64   `json:"breakAfter"`
	NoRetryStatus *string  `json:"noRetryStatus"`
	Filter        *string  `json:"filter"`
	SuccessWhen   *string  `json:"successWhen"`
	Format        *string  `json:"format"`
	Transform     *string  `json:"transform"`
	DelayTime     *int64   `json:"delayTime"`
	MaxRetryCount *int64   `json:"maxRetryCount"`
	Backoff       *float64 `json:"backoff"`
	MaxDelayTime  *int64   `json:"maxDelayTime"`
	ExpireAfter   *int64   `json:"expireAfter"`
	BatchSize     *int64   `json:"batchSize"`
	BatchWait     *float64 `json:"batchWait"`
	HoldOnDead    *bool    `json:"holdOnDead"`
	Adaptive      *bool    `json:"adaptive"`
	// OAuth is read back with its secret Masked.
	OAuth Guarded[OAuth] `json:"oauth,omitzero"`
	// Headers are read back with Masked values, but for those with a reference to a secret.
	Headers Guarded[map[string]string] `json:"headers,omitzero"`
	// Secret is read back only if it has a reference, with the rest Masked. HasSecret always is, and means nothing in a request.
	Secret    Guarded[string] `json:"secret,omitzero"`
	HasSecret bool            `json:"hasSecret,omitempty"`
}

// QueueEntry is a row of QueueSetting in the API. A nil field is NULL. The API fills in the last two.
type QueueEntry struct {
	ID                 int64      `json:"id,omitempty"`
	QueueName          string     `json:"queueName"`
	QOS                *int64     `json:"qos"`
	ParallelCount      *int64     `json:"parallelCount"`
	Nodes              *string    `json:"nodes"`
	LastUpdateTime     *time.Time `json:"lastUpdateTime,omitempty"`
	LastUpdateUserName string     `json:"lastUpdateUserName,omitempty"`
}

// Guarded is a field that holds a secret. Left out, what is stored stays; null clears it.
type Guarded[T any] struct {
	Given bool
	Value T
}

// MarshalJSON implements json.Marshaler.
func (g Guarded[T]) MarshalJSON() ([]byte, error) { return EncodeJSON(g.Value) }

// UnmarshalJSON implements json.Unmarshaler.
func (g *Guarded[T]) UnmarshalJSON(data []byte) error {
	*g = Guarded[T]{Given: true}
	return json.Unmarshal(data, &g.Value)
}

// Configuration is the tables together. It answers GET /v1/config.
type Configuration struct {
	Messages  []MessageEntry  `json:"messages"`
	Consumers []ConsumerEntry `json:"consumers"`
	Queues    []QueueEntry    `json:"queues"`
	// Schedules are pruned only by a request that has the list, so a program that does not know them deletes none.
	Schedules []ScheduleEntry `json:"schedules,omitzero"`
}

// ApplyRequest is the body of POST /v1/config/apply. Each entry replaces its row as a PUT does.
// A consumer's row is the one with its team, name and label, or else its name and URL, or else its ID and name.
type ApplyRequest struct {
	Configuration
	DryRun bool `json:"dryRun,omitempty"`
	// Prune deletes the rows that the request does not have.
	Prune bool `json:"prune,omitempty"`
	// Team limits the request to that team's rows, and is the team of each entry that names none. An editor's token implies it.
	Team string `json:"team,omitempty"`
	// KeepPauses leaves a consumer or a schedule paused, whatever its entry says.
	KeepPauses bool `json:"keepPauses,omitempty"`
}

// ApplyResult lists what an apply changed, or with DryRun would change.
type ApplyResult struct {
	DryRun   bool        `json:"dryRun"`
	Changes  []RowChange `json:"changes"`
	Warnings []Warning   `json:"warnings,omitempty"`
}

// Warning tells of something that was applied, but may not be meant. Its detail starts with the field, and never holds a secret.
type Warning struct {
	Field  string `json:"field,omitempty"`
	Detail string `json:"detail"`
}

// The actions of a RowChange.
const (
	ActionCreate = "create"
	ActionUpdate = "update"
	ActionDelete = "delete"
)

// RowChange describes the change of one row, without its secrets.
type RowChange struct {
	Action string `json:"action"`
	// Kind is message, consumer, queue or schedule. A consumer's Name is its message's, and only a consumer has a URL.
	Kind   string        `json:"kind"`
	Name   string        `json:"name"`
	URL    string        `json:"url,omitempty"`
	Label  string        `json:"label,omitempty"`
	Fields []FieldChange `json:"fields"`
}

// FieldChange gives a field's JSON value before and after. For a secret the two may look the same.
type FieldChange struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from"`
	To    json.RawMessage `json:"to"`
}
