package model

import "time"

// The configuration tables.
const (
	TableMessages  = "MessageConfig"
	TableConsumers = "MessageConsumersConfig"
	TableQueues    = "QueueSetting"
	TableSchedules = "MessageSchedule"
)

// Rows is the content of the configuration tables, each sorted by ID.
// A nil pointer or an empty string is NULL.
type Rows struct {
	Messages  []MessageRow
	Consumers []ConsumerRow
	Queues    []QueueRow
	Schedules []ScheduleRow
	// Unreadable lists the cells that the store could not read as their column's type.
	// They are left NULL in the rows above, and make their rows invalid.
	Unreadable []Problem
}

// MessageRow is a row of MessageConfig.
type MessageRow struct {
	ID            int64
	MessageName   string
	ExchangeName  string
	Priority      string
	UseDelayRetry *bool
	DelayTime     *int64
	MaxRetryCount *int64
	Backoff       *float64
	MaxDelayTime  *int64
	QueueName     string
	History       string
	BodySchema    string
	Ordered       *bool
	ExpireAfter   *int64
	Team          string
	Subscribers   string
	Tags          string
	Retention     *int64
}

// ConsumerRow is a row of MessageConsumersConfig.
type ConsumerRow struct {
	ID            int64
	MessageName   string
	URL           string
	TimeOut       *int64
	Paused        *bool
	MaxParallel   *int64
	RateLimit     *float64
	BreakAfter    *int64
	NoRetryStatus string
	Filter        string
	SuccessWhen   string
	Headers       string
	Secret        string
	Format        string
	DelayTime     *int64
	MaxRetryCount *int64
	Backoff       *float64
	MaxDelayTime  *int64
	ExpireAfter   *int64
	BatchSize     *int64
	BatchWait     *float64
	Transform     string
	OAuth         string
	HoldOnDead    *bool
	Adaptive      *bool
	Team          string
	Label         string
}

// QueueRow is a row of QueueSetting.
type QueueRow struct {
	ID                 int64
	QueueName          string
	QOS                *int64
	ParallelCount      *int64
	Nodes              string
	LastUpdateTime     *time.Time
	LastUpdateUserName string
}

// Problem is something wrong with a row. Its detail never holds a secret.
type Problem struct {
	Table string `json:"table"`
	ID    int64  `json:"id"`
	// Column is the one at fault, if it is only one.
	Column string `json:"column,omitempty"`
	// Value is what a cell holds that is not of its column's type, or Masked if that is long enough for a secret.
	Value  string `json:"value,omitempty"`
	Detail string `json:"detail"`
	// Team is the row's. Only the API's status has it.
	Team string `json:"team,omitempty"`
}
