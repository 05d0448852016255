package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

func showCommand() *cobra.Command {
	var (
		key, name string
		body      bool
	)
	command := &cobra.Command{
		Use:   "show ID",
		Short: "Show where a message is, with every attempt",
		Example: `  jmsg show 0198c5f2-7d1e-7a40-9c3b-5e2f8a6d4b10
  jmsg show --key order-42
  jmsg show --key order-42 --body > order.json`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(s *session) error {
			id, err := findMessage(s, key, name)
			if err != nil {
				return err
			}
			if body {
				return showBody(s, id)
			}
			message, err := get[model.MessageInfo](s, "/v1/messages/"+id.String())
			if err != nil {
				return err
			}
			return answer(s, message, func() { printMessage(s.out, message) })
		}),
	}
	textFlag(command, &key, "key", "find the message by its idempotency key, in place of an ID", cobra.NoFileCompletions)
	textFlag(command, &name, "name", "with --key, the message's name", completeNames)
	command.Flags().BoolVar(&body, "body", false, "print only the body: as text on a terminal, else byte for byte")
	return command
}

func findMessage(s *session, key, name string) (model.ID, error) {
	switch {
	case len(s.args) == 1 && key == "" && name == "":
		id, err := model.ParseID(s.args[0])
		if err != nil {
			err = fmt.Errorf("%w; for an idempotency key, use --key", err)
		}
		return id, err
	case len(s.args) == 1 || key == "":
		return model.ID{}, errors.New("give either a message's ID, or its idempotency key with --key")
	}
	found, err := list[model.MessageInfo](s, "/v1/messages", url.Values{"key": {key}, "name": {name}}, 10)
	switch {
	case err != nil:
		return model.ID{}, err
	case len(found.Items) == 0:
		return model.ID{}, fmt.Errorf("the history has no message with the key %q; one that is still in its queue is not there yet", key)
	case len(found.Items) > 1:
		var names []string
		for _, message := range found.Items {
			names = append(names, message.Name)
		}
		return model.ID{}, fmt.Errorf("several messages have that key; add --name with one of: %s", strings.Join(names, ", "))
	}
	return found.Items[0].ID, nil
}

func showBody(s *session, id model.ID) error {
	// Asking for no encoding keeps net/http from unpacking a body that was sent packed.
	body, err := s.node.do(s.ctx, request{method: http.MethodGet, path: "/v1/messages/" + id.String() + "/body", header: http.Header{"Accept-Encoding": {"identity"}}})
	if err != nil {
		return err
	}
	if !isTerminal(s.out.to) {
		_, err = s.out.to.Write(body)
		return err
	}
	for line := range strings.Lines(string(body)) {
		s.out.line(strings.TrimSuffix(line, "\n"))
	}
	return nil
}

func printMessage(out printer, m model.MessageInfo) {
	fields := []string{
		"ID", m.ID.String(), "Name", m.Name, "State", explained(m.State, m.Reason), "Error", m.Error,
		"Key", m.IdempotencyKey, "Order key", m.OrderKey, "Sent", moment(m.SentAt), "Scheduled", moment(m.DeliverAt),
		"Body", explained(counted(m.Size, "byte", "bytes"), m.ContentType), "Erased", moment(m.ErasedAt),
	}
	for _, tag := range m.Tags {
		fields = append(fields, "Tag", string(tag))
	}
	for _, name := range slices.Sorted(maps.Keys(m.Meta)) {
		fields = append(fields, "Meta "+name, m.Meta[name])
	}
	out.fields(fields...)
	for _, d := range m.Deliveries {
		out.line("")
		out.line(deliveryHeading(d))
		if len(d.Attempts) > 0 {
			out.table("AT\tNODE\tTOOK\tSTATUS\tANSWER", rowsOf(d.Attempts, func(a model.Attempt) []string {
				return []string{moment(a.At), a.Node, attemptTime(a), numberIfAny(a.Status), attemptDetail(a)}
			}))
		}
	}
	for _, omission := range m.NotFor {
		why := "no delivery"
		if omission.Filtered {
			why += "; its filter leaves this message out"
		}
		out.line("")
		out.line("Consumer " + number(omission.ConsumerID) + ", " + omission.URL + ": " + why)
	}
}

func deliveryHeading(d model.DeliveryInfo) string {
	if d.Withheld {
		d.URL = "of another team"
	}
	heading := d.URL + ": " + explained(d.State, d.Reason)
	if d.ConsumerID != 0 {
		heading = "Consumer " + number(d.ConsumerID) + ", " + heading
	}
	if d.NextAt != nil && d.State == model.StateWaiting {
		heading += ", due at " + moment(*d.NextAt)
	}
	if d.Replays > 0 {
		heading += ", after " + counted(d.Replays, "replay", "replays")
	}
	return heading
}

// attemptTime is empty for a cancelled request, whose end no node has seen.
func attemptTime(a model.Attempt) string {
	if a.Node == "" {
		return ""
	}
	return number(a.DurationMs) + " ms"
}

func attemptDetail(a model.Attempt) string {
	if a.Error != "" && a.Response != "" {
		return shortened(a.Error) + ": " + shortened(a.Response)
	}
	return shortened(cmp.Or(a.Error, a.Response))
}
