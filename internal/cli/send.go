package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

const jsonType = "application/json"

// sendOptions are the flags of send.
type sendOptions struct {
	file, contentType, key, orderKey, delay, at string
	meta                                        []string
	lines                                       bool
	keyField                                    string
}

func sendCommand() *cobra.Command {
	var o sendOptions
	command := &cobra.Command{
		Use:   "send NAME [BODY]",
		Short: "Send a message, or many from JSON Lines",
		Long: `Send a message. Its body is the second argument, the file given with --file, or standard input.

With --lines the input is JSON Lines. After a NAME, each line is the body of one message. Without a NAME,
each line is a whole message, as in POST /v1/send. A file is checked to its end before anything is sent.`,
		Example: `  jmsg send order.created '{"order": 42}' --key order-42
  jmsg send invoice.ready -f invoice.pdf --content-type application/pdf --delay 10m
  jmsg send order.created --lines -f orders.jsonl --key-field order
  echo '{"name": "order.created", "body": {"order": 43}}' | jmsg send --lines`,
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: firstArg(completeNames),
		RunE: run(func(s *session) error {
			if o.lines {
				return o.sendLines(s)
			}
			return o.sendOne(s)
		}),
	}
	command.Flags().VarP((*givenText)(&o.file), "file", "f", "read this `file`; - is standard input")
	textFlag(command, &o.contentType, "content-type", "the body's type (default application/json for JSON, else application/octet-stream)", cobra.NoFileCompletions)
	textFlag(command, &o.key, "key", "idempotency key: the same name and key are delivered once", cobra.NoFileCompletions)
	textFlag(command, &o.orderKey, "order-key", "order key, for a name that is Ordered", cobra.NoFileCompletions)
	textFlag(command, &o.delay, "delay", "deliver after this `duration`, such as 90s, 2h or 3d", cobra.NoFileCompletions)
	textFlag(command, &o.at, "at", "deliver at this `time`, such as 2030-01-31T09:00:00Z", cobra.NoFileCompletions)
	command.Flags().StringArrayVar(&o.meta, "meta", nil, "a `name=value` that consumers get as the header Jmsg-Meta-name; may be repeated")
	command.Flags().BoolVar(&o.lines, "lines", false, "send a message for each line of JSON")
	textFlag(command, &o.keyField, "key-field", "with --lines, the `field` of each body that is its idempotency key", cobra.NoFileCompletions)
	command.MarkFlagsMutuallyExclusive("delay", "at")
	return command
}

// template is the checked message that the flags describe, without a body.
func (o *sendOptions) template(name string) (model.Message, error) {
	m := model.Message{Name: name, ContentType: o.contentType, IdempotencyKey: o.key, OrderKey: o.orderKey, Meta: map[string]string{}}
	for _, pair := range o.meta {
		name, value, ok := strings.Cut(pair, "=")
		if _, repeated := m.Meta[name]; !ok || repeated {
			return m, fmt.Errorf("--meta %.60q must be name=value, with each name once", pair)
		}
		m.Meta[name] = value
	}
	var err error
	if m.DeliverAt, err = parseTime(o.at); err != nil {
		return m, errors.New("--at must be " + timeForm)
	}
	if o.delay != "" {
		delay, err := parseDuration(o.delay)
		if err != nil {
			return m, errors.New("--delay must be a duration with its unit, such as 90s, 2h or 3d")
		}
		m.DeliverAt = time.Now().Add(delay)
	}
	return m, m.Normalize(time.Now())
}

func (o *sendOptions) sendOne(s *session) error {
	switch {
	case len(s.args) == 0:
		return errors.New("give the message's name, as in: jmsg send order.created '{}'")
	case o.keyField != "":
		return errors.New("--key-field needs --lines; for one message use --key")
	}
	m, err := o.template(s.args[0])
	if err != nil {
		return err
	}
	if m.Body, err = o.body(s); err != nil {
		return err
	}
	result, err := call[model.SendResult](s, request{method: http.MethodPost, path: "/v1/send/" + url.PathEscape(m.Name), header: o.header(&m), body: m.Body})
	if err != nil {
		return err
	}
	return answer(s, result, func() { s.out.line(result.ID.String() + " " + string(result.Status)) })
}

func (o *sendOptions) body(s *session) ([]byte, error) {
	switch {
	case len(s.args) == 2 && o.file != "":
		return nil, errors.New("give the body as an argument or with --file, not both")
	case len(s.args) == 2 && s.args[1] != standardInput:
		return []byte(s.args[1]), nil
	case o.file == "" && isTerminal(s.in):
		s.notes.line("Type the body, and end it with Ctrl-D.")
	}
	input, name, err := s.open(cmp.Or(o.file, standardInput))
	if err != nil {
		return nil, err
	}
	defer input.Close()
	body, err := readAtMost(input, model.MaxMessageBytes)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	return body, nil
}

func (o *sendOptions) header(m *model.Message) http.Header {
	header := http.Header{}
	set := func(name, value string) {
		if value != "" {
			header.Set(name, value)
		}
	}
	contentType := "application/octet-stream"
	if json.Valid(m.Body) {
		contentType = jsonType
	}
	set("Content-Type", cmp.Or(m.ContentType, contentType))
	set(model.HeaderIdempotencyKey, m.IdempotencyKey)
	set(model.HeaderOrderKey, m.OrderKey)
	set(model.HeaderDeliverAt, o.at)
	// The node counts a delay by its own clock.
	if delay, err := parseDuration(o.delay); err == nil {
		set(model.HeaderDelay, strconv.FormatFloat(delay.Seconds(), 'f', -1, 64))
	}
	for name, value := range m.Meta {
		header.Set(model.HeaderMetaPrefix+name, value)
	}
	return header
}
