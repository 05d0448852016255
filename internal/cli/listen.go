package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/internal/caller"
	"github.com/jmsg-relay/jmsg/internal/expression"
	"github.com/jmsg-relay/jmsg/model"
)

func listenCommand() *cobra.Command {
	var (
		since  pastTime
		target forwardFlags
	)
	command := &cobra.Command{
		Use:   "listen NAME",
		Short: "Show the messages of a name or pattern as they come, and POST them to a local URL",
		Long: `Show each message that the installation records, until Ctrl-C. With --forward, also POST it as a consumer would get it.
It only reads the history: it needs a reader's token and no inbound connection, and no consumer notices it.
So of a name with History = failures it sees only what failed or waited. --json prints one object a line, with the whole body.`,
		Example:           "  jmsg listen 'order.*'\n  jmsg listen 'order.*' --forward http://localhost:3000/hook --since 10m",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeNames,
		RunE: run(func(s *session) (err error) {
			if err := model.CheckName(s.args[0]); err != nil {
				return err
			}
			l := listener{session: s}
			if l.consumer, err = target.consumer(); err != nil {
				return err
			}
			l.caller = caller.New(caller.Options{})
			defer l.caller.Close()
			err = (&feed{session: s, pattern: s.args[0], take: l.take}).follow(time.Time(since))
			if s.ctx.Err() != nil {
				return nil
			}
			return err
		}),
	}
	textFlag(command, &target.url, "forward", "the `URL` to POST each message to", cobra.NoFileCompletions)
	command.Flags().Var(&since, "since", "start with the messages sent since then: 10m, 2d or 2030-01-31T09:00:00Z")
	textFlag(command, &target.secret, "secret", "sign the requests with this whsec_ secret, else $JMSG_FORWARD_SECRET", cobra.NoFileCompletions)
	textFlag(command, &target.format, "format", "cloudevents, to forward them as that Format does", oneOf("cloudevents"))
	command.Flags().StringArrayVar(&target.headers, "header", nil, "add a header to the requests, as 'Name: value'")
	command.Flags().DurationVar(&target.timeout, "timeout", 5*time.Minute, "how long to wait for an answer, as at a breakpoint")
	return command
}

type forwardFlags struct {
	url, secret, format string
	headers             []string
	timeout             time.Duration
}

// consumer reads the flags as a node reads a row. It is nil if nothing is to be forwarded.
func (f forwardFlags) consumer() (*model.Consumer, error) {
	switch {
	case f.url == "" && (f.secret != "" || f.format != "" || len(f.headers) > 0):
		return nil, errors.New("--secret, --format and --header need --forward")
	case f.url == "":
		return nil, nil
	case f.timeout <= 0:
		return nil, errors.New("--timeout must be more than 0")
	case !strings.Contains(f.url, "://"):
		f.url = "http://" + f.url
	}
	headers := map[string]string{}
	for _, header := range f.headers {
		name, value, found := strings.Cut(header, ":")
		if !found {
			return nil, errors.New("--header must look like 'X-Api-Key: abc'")
		}
		headers[name] = value
	}
	cell, _ := model.EncodeJSON(headers) // a map of strings cannot fail
	config := model.NewConfig(model.Rows{
		Messages: []model.MessageRow{{ID: 1, MessageName: "any", ExchangeName: "any"}},
		Consumers: []model.ConsumerRow{{
			ID: 1, MessageName: "any", URL: f.url, Secret: cmp.Or(f.secret, os.Getenv("JMSG_FORWARD_SECRET")), Format: f.format, Headers: string(cell),
		}},
	}, expression.Compiler{})
	if len(config.Problems) > 0 {
		return nil, fmt.Errorf("cannot forward: %s", config.Problems[0].Detail)
	}
	config.Consumers[0].TimeOut = f.timeout
	return config.Consumers[0], nil
}

type listener struct {
	*session
	caller *caller.Caller
	// consumer is nil without --forward.
	consumer *model.Consumer
}

// heard is a line of --json.
type heard struct {
	model.FeedMessage
	Forwarded *forwarded `json:"forwarded,omitempty"`
}

type forwarded struct {
	Status     int    `json:"status"`
	DurationMs int64  `json:"durationMs"`
	Error      string `json:"error,omitempty"`
	Response   string `json:"response,omitempty"`
}

func (l listener) take(m model.FeedMessage) (err error) {
	h := heard{FeedMessage: m}
	if l.consumer != nil && !m.Cut {
		if h.Forwarded, err = l.forward(m); err != nil {
			return err
		}
	}
	if l.json {
		return printJSON(l.out, h, "")
	}
	l.out.line(h.String())
	return nil
}

// forward waits while nothing listens at the URL, as when the program there restarts. Any other outcome stands.
func (l listener) forward(m model.FeedMessage) (*forwarded, error) {
	message := &model.Message{
		ID: m.ID, Name: m.Name, SentAt: m.SentAt, Body: m.Body, ContentType: m.ContentType, ContentEncoding: m.ContentEncoding,
		OrderKey: m.OrderKey, Meta: m.Meta, TraceParent: m.TraceParent, TraceState: m.TraceState,
	}
	for waiting := false; ; waiting = true {
		start := time.Now()
		answer := l.caller.Post(l.ctx, caller.Call{Message: message, Consumer: l.consumer, Attempt: 1, Deadline: start.Add(l.consumer.TimeOut)})
		switch {
		case l.ctx.Err() != nil:
			return nil, errInterrupted
		case answer.Failure == "":
			return &forwarded{Status: answer.Status, DurationMs: time.Since(start).Milliseconds()}, nil
		// A program that dies of a message must not get it for ever.
		case answer.Failure != model.ReasonNoConnection || !strings.Contains(answer.Detail, "refused"):
			return &forwarded{answer.Status, time.Since(start).Milliseconds(), answer.Detail, model.Clip(string(answer.Body), model.MaxKeptResponseBytes)}, nil
		case !waiting:
			l.notes.line("Waiting for " + l.consumer.ShownURL + ": " + answer.Detail)
		}
		l.pause(feedInterval)
	}
}

func (h heard) String() string {
	parts := []string{moment(h.SentAt), h.ID.String(), h.Name}
	if h.DeliverAt.After(time.Now()) {
		parts = append(parts, "(due "+moment(h.DeliverAt)+")")
	}
	switch f := h.Forwarded; {
	case h.Cut:
		parts = append(parts, "(the history lacks its body)")
	case f == nil:
		parts = append(parts, shortened(strings.Join(strings.Fields(string(h.Body[:min(len(h.Body), 4096)])), " ")))
	case f.Status == 0:
		parts = append(parts, shortened(f.Error))
	default:
		parts = append(parts, fmt.Sprintf("%d in %d ms", f.Status, f.DurationMs), shortened(f.Response))
	}
	return strings.TrimSpace(strings.Join(parts, "  "))
}
