package cli

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// tailWindow is how many of the newest messages are watched for changes.
	tailWindow   = 200
	tailInterval = 500 * time.Millisecond
)

func tailCommand() *cobra.Command {
	var (
		name, state, orderKey string
		tag                   model.Tag
		last                  = itemLimit(10)
		once                  bool
	)
	command := &cobra.Command{
		Use:   "tail",
		Short: "Follow messages as they arrive and change state",
		Long: `Print the latest messages, and then each one that arrives or changes state, until Ctrl-C.
Only the newest ` + number(tailWindow) + ` are watched, so on a busy node use --name or --state. --json prints one object a line.`,
		Example:           "  jmsg tail\n  jmsg tail --name order.created --state dead\n  jmsg tail --once --tag customer:4711\n  jmsg tail --once -n 100 --json",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(s *session) error {
			t := &tail{session: s, filters: url.Values{"name": {name}, "state": {state}, "tag": {string(tag)}, "orderKey": {orderKey}}}
			if err := t.start(int(last)); err != nil || once {
				return err
			}
			return t.follow()
		}),
	}
	textFlag(command, &name, "name", "only messages of this name", completeNames)
	textFlag(command, &state, "state", "only messages that are waiting, delivered, dead or cancelled", oneOf("waiting", "delivered", "dead", "cancelled"))
	labelFlags(command, &tag, &orderKey)
	command.Flags().VarP(&last, "limit", "n", "how many of the latest messages to start with")
	command.Flags().BoolVar(&once, "once", false, "print the latest messages and stop")
	return command
}

// tail prints the differences between one look at the newest messages and the next.
type tail struct {
	*session
	filters url.Values
	seen    map[model.ID]model.State
	// floor is where the last look ended, if there was more. What turns up below it is not new.
	floor time.Time
}

func (t *tail) start(last int) error {
	page, err := list[model.MessageInfo](t.session, "/v1/messages", t.filters, max(last, tailWindow))
	if err != nil {
		return err
	}
	t.remember(page)
	return t.print(page.Items[:min(last, len(page.Items))])
}

func (t *tail) follow() error {
	for away := false; ; {
		select {
		case <-t.ctx.Done():
			return nil
		case <-time.After(tailInterval):
		}
		page, err := get[model.Page[model.MessageInfo]](t.session, pagePath("/v1/messages", t.filters, tailWindow, ""))
		switch refusal, refused := errors.AsType[*model.Error](err); {
		case refused && refusal.Code != model.CodeUnavailable:
			return err
		case err == nil:
			if err := t.print(t.news(page)); err != nil {
				return err
			}
		case !away && t.ctx.Err() == nil:
			t.notes.line("Waiting for the node: " + err.Error())
		}
		away = err != nil
	}
}

func (t *tail) news(page model.Page[model.MessageInfo]) (news []model.MessageInfo) {
	unseen := 0
	for _, m := range page.Items {
		state, seen := t.seen[m.ID]
		if !seen && m.SentAt.After(t.floor) {
			unseen++
		} else if !seen || state == m.State {
			continue
		}
		news = append(news, m)
	}
	if unseen == tailWindow && page.Next != "" {
		t.notes.line("More messages arrived than can be shown; some are left out.")
	}
	t.remember(page)
	return news
}

func (t *tail) remember(page model.Page[model.MessageInfo]) {
	t.seen = map[model.ID]model.State{}
	for _, m := range page.Items {
		t.seen[m.ID] = m.State
	}
	if page.Next != "" && len(page.Items) > 0 {
		t.floor = page.Items[len(page.Items)-1].SentAt
	}
}

func (t *tail) print(newestFirst []model.MessageInfo) error {
	for _, m := range slices.Backward(newestFirst) {
		if !t.json {
			t.out.line(fmt.Sprintf("%s  %s  %-9s  %s", moment(m.SentAt), m.ID, m.State, explained(m.Name, m.Reason)))
		} else if err := printJSON(t.out, m, ""); err != nil {
			return err
		}
	}
	return nil
}
