package model

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// The defaults and limits of a consumer.
const (
	DefaultTimeOut    = 10 * time.Second
	DefaultBreakAfter = 20
	MaxURLBytes       = 2000
	// MaxCellBytes bounds an expression, the headers and the secrets.
	MaxCellBytes = 8 << 10
	// MaxBatchSize and MaxBatchWait bound the columns BatchSize and BatchWait.
	MaxBatchSize     = 1000
	MaxBatchWait     = 5 * time.Minute
	DefaultBatchWait = time.Second
)

// Consumer is what a row of MessageConsumersConfig means for one name. A row with a pattern
// is a Consumer for each name that it gets, all with the row's ID and each with a Ref of its own.
type Consumer struct {
	ID      int64
	Ref     Ref
	NameKey string
	// Team is in lower case. It is empty for the admins, and if the row's is invalid.
	Team string
	// Label is what people call the row, or empty.
	Label string
	// Pattern is the row's MessageName if that is a pattern, and otherwise empty.
	Pattern string
	// Route is nil if MessageConfig does not have the name, if its Subscribers lack the team, or if a pattern gets none. Then the consumer is Invalid.
	Route *Route
	// URL is nil if the row's is invalid. It may hold secrets, so only ShownURL, which is the row's, is stored and shown.
	URL      *url.URL
	ShownURL string
	TimeOut  time.Duration
	Paused   bool
	// MaxParallel, RateLimit and BreakAfter are 0 where there is none.
	MaxParallel   int
	RateLimit     float64
	BreakAfter    int
	NoRetryStatus []int
	Filter        Filter
	SuccessWhen   SuccessWhen
	Headers       []Header
	Secrets       [][]byte
	CloudEvents   bool
	// Transform is nil if the body goes as it was sent.
	Transform Transform
	// OAuth is nil if requests carry no token.
	OAuth *OAuth
	// Retry and ExpireAfter are the name's, as far as the row does not replace them. ExpireAfter is 0 for never.
	Retry       Retry
	ExpireAfter time.Duration
	// BatchSize is 0 if each message has a request of its own.
	BatchSize  int
	BatchWait  time.Duration
	HoldOnDead bool
	Adaptive   bool
	// SecretValues are what the row's references stand for. They must appear nowhere but in its requests.
	SecretValues []string
	// Invalid makes deliveries wait until this row, or its name's, is mended.
	Invalid bool
}

func newConsumer(row ConsumerRow, check *rowCheck) Consumer {
	c := Consumer{ID: row.ID, NameKey: NameKey(row.MessageName), ShownURL: row.ShownURL()}
	var err error
	c.URL, err = ParseConsumerURL(c.filler(row, check).url("URL", row.URL))
	check.ok("URL", err)
	c.Team, err = ParseTeam(row.Team)
	check.ok("Team", err)
	if check.ok("Label", checkText(Trim(row.Label), MaxNameBytes)) {
		c.Label = Trim(row.Label)
		c.claimLabel(check)
	}
	return c
}

// claimLabel refuses a label that an earlier row has for the same team and name, since apply could not tell the two apart.
func (c *Consumer) claimLabel(check *rowCheck) {
	labels, key := check.config.labels, [3]string{c.Team, c.NameKey, NameKey(c.Label)}
	if first, repeated := labels[key]; repeated {
		check.failf("Label", "%q is that of row %d, which has the same team and name", c.Label, first)
	} else if c.Label != "" {
		labels[key] = c.ID
	}
}

// read takes the cells that mean the same for any name, and returns the others.
func (c *Consumer) read(row ConsumerRow, check *rowCheck, expressions Expressions) ownTimes {
	c.readLimits(row, check)
	c.readFit(c.filler(row, check).cells(row), check, expressions)
	times := ownTimes{
		retry:       retryCells{row.MaxRetryCount, row.DelayTime, row.MaxDelayTime, row.Backoff}.valid(check),
		expireAfter: inRange(check, "ExpireAfter", row.ExpireAfter, 0, maxSeconds),
	}
	c.Invalid = check.failed
	return times
}

func (c *Consumer) readLimits(row ConsumerRow, check *rowCheck) {
	c.TimeOut = cmp.Or(time.Duration(number(check, "TimeOut", row.TimeOut, 0, 0, 86400))*time.Second, DefaultTimeOut)
	c.Paused = isSet(row.Paused)
	// 0 could mean "none at all" or "no limit", so it is refused.
	c.MaxParallel = int(number(check, "MaxParallel", row.MaxParallel, 0, 1, math.MaxInt32))
	c.RateLimit = number(check, "RateLimit", row.RateLimit, 0, 0.0001, math.MaxInt32)
	c.BreakAfter = int(number(check, "BreakAfter", row.BreakAfter, DefaultBreakAfter, 0, 1_000_000))
	c.BatchSize = int(number(check, "BatchSize", row.BatchSize, 0, 1, MaxBatchSize))
	c.BatchWait = seconds(number(check, "BatchWait", row.BatchWait, DefaultBatchWait.Seconds(), 0, MaxBatchWait.Seconds()))
	c.HoldOnDead, c.Adaptive = isSet(row.HoldOnDead), isSet(row.Adaptive)
	var err error
	c.NoRetryStatus, err = parseStatuses(row.NoRetryStatus)
	check.ok("NoRetryStatus", err)
}

func (c *Consumer) readFit(row ConsumerRow, check *rowCheck, expressions Expressions) {
	c.CloudEvents = check.choice("Format", row.Format, "raw", "cloudevents")
	c.Filter = parseCell(check, "Filter", row.Filter, expressions.Filter)
	c.SuccessWhen = parseCell(check, "SuccessWhen", row.SuccessWhen, expressions.SuccessWhen)
	c.Secrets = parseCell(check, "Secret", row.Secret, ParseSecrets)
	c.Headers = parseCell(check, "Headers", row.Headers, c.parseHeaders)
	c.OAuth = parseCell(check, "OAuth", row.OAuth, c.parseOAuth)
	c.Transform = parseCell(check, "Transform", row.Transform, func(source string) (Transform, error) {
		if compiler, ok := expressions.(Transforms); ok {
			return compiler.Transform(source)
		}
		return nil, errors.New("cannot be compiled by this program")
	})
}

func parseCell[T any](check *rowCheck, column, cell string, parse func(string) (T, error)) (value T) {
	switch cell = Trim(cell); {
	case len(cell) > MaxCellBytes:
		check.failf(column, "has %d bytes, and the limit is %d", len(cell), MaxCellBytes)
	case cell != "":
		var err error
		value, err = parse(cell)
		check.ok(column, err)
	}
	return value
}

// Clip cuts text to at most limit bytes of valid UTF-8.
func Clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "?")
}

func parseStatuses(cell string) ([]int, error) {
	var statuses []int
	for word := range strings.FieldsSeq(strings.Join(splitList(cell), " ")) {
		status, err := strconv.Atoi(word)
		if err != nil || status < 100 || status > 599 {
			return nil, fmt.Errorf("holds %.20q; it must list HTTP statuses, such as 400,422", word)
		}
		statuses = append(statuses, status)
	}
	return statuses, nil
}

// ParseSecrets reads Standard Webhooks secrets, separated by spaces. Its error follows the word "Secret".
func ParseSecrets(text string) ([][]byte, error) {
	var secrets [][]byte
	for word := range strings.FieldsSeq(strings.Join(splitList(text), " ")) {
		encoded := strings.TrimRight(strings.TrimPrefix(word, "whsec_"), "=")
		secret, err := base64.RawStdEncoding.DecodeString(encoded)
		if err != nil || len(secret) == 0 {
			return nil, errors.New(`must be "whsec_" and then base64, as from: echo whsec_$(openssl rand -base64 32)`)
		}
		secrets = append(secrets, secret)
	}
	return secrets, nil
}
