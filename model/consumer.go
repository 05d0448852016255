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

// Consumer is what a row of MessageConsumersConfig means: one subscription.
type Consumer struct {
	ID      int64
	Ref     Ref
	NameKey string
	// Route is nil if MessageConfig does not have the name.
	Route *Route
	// URL is nil if the row's is invalid. ShownURL is the row's, as RedactURL gives it.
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
	// Invalid makes deliveries wait until this row, or its name's, is mended.
	Invalid bool
}

func (c *Config) addConsumer(row ConsumerRow, expressions Expressions) {
	check := c.check(TableConsumers, row.ID)
	if !check.ok("MessageName", checkName(row.MessageName)) {
		return
	}
	consumer := &Consumer{
		ID: row.ID, Ref: ConsumerRef(row.ID, row.MessageName), NameKey: NameKey(row.MessageName),
		Route: c.Route(row.MessageName), ShownURL: RedactURL(row.URL),
	}
	var err error
	consumer.URL, err = ParseConsumerURL(row.URL)
	check.ok("URL", err)
	if consumer.Route == nil {
		check.failf("MessageName", "%q is not in %s", Trim(row.MessageName), TableMessages)
	} else if first := consumer.Route.ConsumerAt(consumer.ShownURL); first != nil && err == nil {
		check.failf("URL", "and MessageName repeat row %d, which counts", first.ID)
		return
	}
	consumer.readLimits(row, check)
	consumer.readFit(row, check, expressions)
	consumer.readTimes(row, check)
	consumer.Invalid = check.failed || consumer.Route.Invalid
	if consumer.Route != nil {
		consumer.Route.Consumers = append(consumer.Route.Consumers, consumer)
		if consumer.Route.Ordered {
			c.ordered[consumer.ShownURL] = append(c.ordered[consumer.ShownURL], consumer.Ref)
		}
	}
	c.Consumers = append(c.Consumers, consumer)
	c.consumers[consumer.Ref] = consumer
}

// ConsumerAt returns the name's consumer with that ShownURL, or nil.
func (r *Route) ConsumerAt(shownURL string) *Consumer {
	for _, consumer := range r.Consumers {
		if consumer.ShownURL == shownURL {
			return consumer
		}
	}
	return nil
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

func (c *Consumer) readTimes(row ConsumerRow, check *rowCheck) {
	name := cmp.Or(c.Route, &Route{})
	c.Retry = retryCells{row.MaxRetryCount, row.DelayTime, row.MaxDelayTime, row.Backoff}.valid(check).over(name.retryCells).retry()
	c.ExpireAfter = seconds(number(check, "ExpireAfter", row.ExpireAfter, int64(name.ExpireAfter/time.Second), 0, maxSeconds))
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
