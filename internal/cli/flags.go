package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

// givenText refuses an empty value. From a script's unset variable, it would silently widen a filter or drop a key.
type givenText string

func (t *givenText) Type() string   { return "string" }
func (t *givenText) String() string { return string(*t) }

func (t *givenText) Set(text string) error {
	if *t = givenText(model.Trim(text)); *t == "" {
		return errors.New("it is empty")
	}
	return nil
}

// pastTime is a time, or how long ago it was.
type pastTime time.Time

func (t *pastTime) Type() string   { return "time" }
func (t *pastTime) String() string { return moment(time.Time(*t)) }

func (t *pastTime) Set(text string) error {
	text = model.Trim(text)
	if ago, err := parseDuration(text); err == nil {
		*t = pastTime(time.Now().Add(-ago).UTC())
		return nil
	}
	at, err := parseTime(text)
	if err != nil || text == "" {
		return errors.New("give how long ago, such as 90m or 2d, or " + timeForm)
	}
	*t = pastTime(at)
	return nil
}

// futureTime is a time, or how long it is until then.
type futureTime time.Time

func (t *futureTime) Type() string   { return "time" }
func (t *futureTime) String() string { return moment(time.Time(*t)) }

func (t *futureTime) Set(text string) error {
	text = model.Trim(text)
	if after, err := parseDuration(text); err == nil {
		*t = futureTime(time.Now().Add(after).UTC())
		return nil
	}
	at, err := parseTime(text)
	if err != nil || text == "" {
		return errors.New("give how long from now, such as 12h or 90d, or " + timeForm)
	}
	*t = futureTime(at)
	return nil
}

const timeForm = "a time with its zone, such as 2030-01-31T09:00:00Z or 2030-01-31T10:00:00+01:00"

// parseTime reads RFC 3339, also in lower case or with a space for the T. Empty text is the zero time.
func parseTime(text string) (time.Time, error) {
	if text = model.Trim(text); text == "" {
		return time.Time{}, nil
	}
	at, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(text, " ", "T", 1)))
	return at.UTC(), err
}

// parseDuration reads a Go duration or a number of days, and none that is negative.
func parseDuration(text string) (time.Duration, error) {
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(count, 10, 16)
		return time.Duration(days) * 24 * time.Hour, err
	}
	duration, err := time.ParseDuration(text)
	if duration < 0 {
		return 0, errors.New("it is negative")
	}
	return duration, err
}

// itemLimit is how many items a list may show.
type itemLimit int

const maxItems = 100_000

func (l *itemLimit) Type() string   { return "int" }
func (l *itemLimit) String() string { return number(int(*l)) }

func (l *itemLimit) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > maxItems {
		return errors.New("it must be from 1 to " + number(maxItems))
	}
	*l = itemLimit(n)
	return nil
}

// selectionFlags adds the filters that pick deliveries.
func selectionFlags(command *cobra.Command, into *model.Selection) {
	textFlag(command, &into.Name, "name", "only messages of this name", completeNames)
	textFlag(command, (*string)(&into.Consumer), "consumer", "only this consumer: its ID or its URL", completeConsumers)
	textFlag(command, (*string)(&into.Reason), "reason", "only with this reason, such as timeout or bad_status", cobra.NoFileCompletions)
	labelFlags(command, &into.Tag, &into.OrderKey)
	spanFlags(command, &into.Since, &into.Until)
}

func labelFlags(command *cobra.Command, tag *model.Tag, orderKey *string) {
	tagFlag(command, tag)
	textFlag(command, orderKey, "order-key", "only messages with this order key", cobra.NoFileCompletions)
}

func tagFlag(command *cobra.Command, tag *model.Tag) {
	textFlag(command, (*string)(tag), "tag", "only messages with this tag, such as customer:4711", cobra.NoFileCompletions)
}

func spanFlags(command *cobra.Command, since, until *time.Time) {
	command.Flags().Var((*pastTime)(since), "since", "only messages sent since then: 2h, 3d or 2030-01-31T09:00:00Z")
	command.Flags().Var((*pastTime)(until), "until", "only messages sent before then")
}
