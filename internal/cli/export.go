package cli

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"net/url"
	"reflect"
	"slices"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/jmsg-relay/jmsg/model"
)

func exportCommand() *cobra.Command {
	var team string
	command := &cobra.Command{
		Use:   "export",
		Short: "Print the configuration as YAML, for apply",
		Long: `Print the messages, consumers, queues and schedules as YAML. Secrets, header values and URL passwords show as ` + model.Masked + `,
and apply keeps what is stored wherever the file has that. A ${secret:NAME} shows as it is.`,
		Example:           "  jmsg export > jmsg.yaml\n  jmsg export --team shop > shop.yaml",
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: run(func(s *session) error {
			config, err := readConfiguration(s, team)
			if err != nil {
				return err
			}
			maskSecrets(config.Consumers)
			if len(config.Schedules) == 0 {
				config.Schedules = nil // an older jmsg would refuse the list
			}
			for i, c := range config.Consumers {
				if c.Label != nil {
					config.Consumers[i].ID = 0 // apply finds it by its label
				}
			}
			if s.json {
				return printJSON(s.out, config, "  ")
			}
			return printYAML(s.out, config)
		}),
	}
	command.Flags().Var((*givenText)(&team), "team", "print only this `team`'s rows; a team's token implies its own")
	return command
}

func readConfiguration(s *session, team string) (model.Configuration, error) {
	if team == "" {
		return get[model.Configuration](s, "/v1/config")
	}
	config, err := get[model.Configuration](s, "/v1/config?team="+url.QueryEscape(team))
	if slices.ContainsFunc(config.Messages, func(m model.MessageEntry) bool { return m.Team == nil }) {
		return config, errors.New("the node is of a version that knows no teams")
	}
	return config, err
}

func printYAML(out printer, config model.Configuration) error {
	var encoded bytes.Buffer
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(exported(reflect.ValueOf(config))), encoder.Close()); err != nil {
		return err
	}
	// YAML has Go's escapes.
	return out.document(encoded.Bytes(), func(r rune) string { return asText(string(r)) })
}

// maskSecrets marks where a secret belongs, so that a node that lacks it refuses the file and does not send unsigned.
func maskSecrets(consumers []model.ConsumerEntry) {
	for i, c := range consumers {
		if c.HasSecret {
			consumers[i].Secret, consumers[i].HasSecret = model.Guarded[string]{Given: true, Value: cmp.Or(c.Secret.Value, model.Masked)}, false
		}
	}
}

// exported builds a value's YAML with the API's field names, in the API's order.
func exported(value reflect.Value) *yaml.Node {
	node := &yaml.Node{}
	switch given := value.Interface().(type) {
	case model.Guarded[string]:
		return exported(reflect.ValueOf(given.Value))
	case model.Guarded[model.OAuth]:
		return exported(reflect.ValueOf(given.Value))
	case model.Guarded[map[string]string]:
		return exported(reflect.ValueOf(given.Value))
	case *model.TagsCell:
		if byName := given.Expressions(); byName != nil {
			return exported(reflect.ValueOf(byName))
		}
		return exported(reflect.ValueOf(string(*given)))
	case map[string]string:
		node.Kind = yaml.MappingNode
		for _, name := range slices.Sorted(maps.Keys(given)) {
			node.Content = append(node.Content, exported(reflect.ValueOf(name)), exported(reflect.ValueOf(given[name])))
		}
		return node
	}
	switch value = reflect.Indirect(value); value.Kind() {
	case reflect.Slice:
		node.Kind = yaml.SequenceNode
		for _, item := range value.Seq2() {
			node.Content = append(node.Content, exported(item))
		}
	case reflect.Struct:
		node.Kind = yaml.MappingNode
		for i, name := range fieldNames(value.Type()) {
			if field := value.Field(i); !field.IsZero() && isExported(value.Type(), name) {
				node.Content = append(node.Content, exported(reflect.ValueOf(name)), exported(field))
			}
		}
	default:
		if value.Kind() == reflect.String && value.String() != asText(value.String()) {
			// Only this style escapes.
			return &yaml.Node{Kind: yaml.ScalarNode, Value: value.String(), Style: yaml.DoubleQuotedStyle}
		}
		_ = node.Encode(value.Interface()) // text, numbers and booleans always encode
	}
	return node
}

// isExported keeps only a consumer's ID, by which its deliveries follow a URL that is changed in the file.
func isExported(entry reflect.Type, field string) bool {
	if field == "id" {
		return entry == reflect.TypeFor[model.ConsumerEntry]()
	}
	return !slices.Contains(filledByNode, field)
}
