package cli

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/jmsg-relay/jmsg/model"
)

func pauseCommand() *cobra.Command {
	return pausing("pause", "Hold a consumer's deliveries, without spending their attempts", true)
}

func resumeCommand() *cobra.Command {
	return pausing("resume", "Deliver to a paused consumer again", false)
}

func pausing(verb, short string, paused bool) *cobra.Command {
	var name string
	command := &cobra.Command{
		Use:   verb + " [CONSUMER...]",
		Short: short,
		Long: short + `.
A CONSUMER is a row's ID, or a label or a URL, which stands for every row that has it. --name alone picks all consumers of a name.`,
		Example:           fmt.Sprintf("  jmsg %[1]s 1\n  jmsg %[1]s http://billing.internal/orders\n  jmsg %[1]s --name order.created", verb),
		ValidArgsFunction: completeConsumers,
		RunE: run(func(s *session) error {
			consumers, err := findConsumers(s, name)
			if err != nil {
				return err
			}
			return setPaused(s, consumers, paused)
		}),
	}
	textFlag(command, &name, "name", "only consumers of this message name", completeNames)
	return command
}

func findConsumers(s *session, name string) ([]model.ConsumerEntry, error) {
	if len(s.args) == 0 && name == "" {
		return nil, errors.New("give a consumer's ID or URL, or --name; `jmsg status` lists them")
	}
	config, err := get[model.Configuration](s, "/v1/config")
	if err != nil {
		return nil, err
	}
	consumers := slices.DeleteFunc(config.Consumers, func(c model.ConsumerEntry) bool {
		return name != "" && model.NameKey(c.MessageName) != model.NameKey(name)
	})
	if name != "" && len(s.args) == 0 {
		notePatterns(s, name)
	}
	if len(consumers) == 0 && name != "" {
		return nil, fmt.Errorf("the name %q has no consumers of its own", name)
	}
	for _, arg := range s.args {
		if !slices.ContainsFunc(consumers, func(c model.ConsumerEntry) bool { return isConsumer(c, arg) }) {
			return nil, fmt.Errorf("no consumer has the ID, label or URL %q; `jmsg status` lists them, and --name picks by message name", model.RedactURL(arg))
		}
	}
	return slices.DeleteFunc(consumers, func(c model.ConsumerEntry) bool {
		return len(s.args) > 0 && !slices.ContainsFunc(s.args, func(arg string) bool { return isConsumer(c, arg) })
	}), nil
}

// notePatterns tells of the rows that get a name and are not picked by it, since they get other names too.
func notePatterns(s *session, name string) {
	status, _ := get[model.Status](s, "/v1/status") // the change itself reports a node in trouble
	for _, c := range status.Consumers {
		if slices.ContainsFunc(c.Names.All(), func(own string) bool { return model.NameKey(own) == model.NameKey(name) }) {
			s.notes.line(fmt.Sprintf("Consumer %d gets this name by the pattern %s, and is left as it is; give its ID to include it.", c.ID, c.MessageName))
		}
	}
}

// isConsumer takes an ID, a label or a URL. A number is always an ID, and a URL may be written as status shows it.
func isConsumer(c model.ConsumerEntry, arg string) bool {
	if id, err := strconv.ParseInt(model.Trim(arg), 10, 64); err == nil {
		return id == c.ID
	}
	url := model.RedactURL(arg)
	return url == c.URL || c.Team != nil && url == (model.ConsumerRow{URL: c.URL, Team: *c.Team}).ShownURL() ||
		c.Label != nil && model.NameKey(*c.Label) == model.NameKey(arg)
}

func setPaused(s *session, consumers []model.ConsumerEntry, paused bool) (err error) {
	change, did := struct {
		Paused bool `json:"paused"`
	}{paused}, "Resumed"
	if paused {
		did = "Paused"
	}
	for i, c := range consumers {
		consumers[i], err = submit[model.ConsumerEntry](s, request{method: http.MethodPatch, path: "/v1/config/consumers/" + number(c.ID)}, change)
		if err != nil {
			return fmt.Errorf("consumer %d: %w", c.ID, err)
		}
		if !s.json {
			s.out.line(fmt.Sprintf("%s consumer %d: %s to %s", did, c.ID, c.MessageName, c.URL))
		}
	}
	return answer(s, model.Page[model.ConsumerEntry]{Items: consumers}, func() {})
}
