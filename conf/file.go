package conf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/jmsg-relay/jmsg/model"
)

const maxFileBytes = 64 << 10

func readFile(path string, flags *pflag.FlagSet) (map[string]given, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the settings: %w", err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading the settings: %w", err)
	}
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the %d bytes that a settings file may have", path, maxFileBytes)
	}
	return parseFile(path, content, flags)
}

// parseFile returns the settings that a file gives, by the names of their flags.
func parseFile(path string, content []byte, flags *pflag.FlagSet) (map[string]given, error) {
	pairs, err := decodePairs(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	settings, lines := map[string]given{}, map[string]int{}
	for i := 0; i < len(pairs); i += 2 {
		key, place := pairs[i], fmt.Sprintf("%s: line %d:", path, pairs[i].Line)
		name := strings.ReplaceAll(model.NameKey(key.Value), "_", "-")
		setting := settingNamed(flags, name)
		if setting == nil {
			// A missing space after the colon makes the value, which may be a secret, part of the key.
			shown, _, _ := strings.Cut(strings.ReplaceAll(key.Value, "=", ":"), ":")
			return nil, fmt.Errorf("%s unknown key %.60q; `jmsg serve --help` lists the settings", place, shown)
		}
		if first, repeated := lines[name]; repeated {
			return nil, fmt.Errorf("%s %s is set on line %d already", place, name, first)
		}
		lines[name] = key.Line
		text, err := textOf(pairs[i+1], setting.isList)
		if err != nil {
			return nil, fmt.Errorf("%s %s %w", place, name, err)
		}
		if model.Trim(text) != "" {
			settings[name] = given{text, place + " " + name}
		}
	}
	return settings, nil
}

func settingNamed(flags *pflag.FlagSet, name string) *value {
	flag := flags.Lookup(name)
	if flag == nil {
		return nil
	}
	setting, _ := flag.Value.(*value)
	return setting
}

// quotedAnchor is the one place where the parser's errors repeat the file's text.
var quotedAnchor = regexp.MustCompile(`unknown anchor '.*' referenced`)

// decodePairs returns each key followed by its value.
func decodePairs(content []byte) ([]*yaml.Node, error) {
	var pairs []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return pairs, nil
		} else if err != nil {
			detail := quotedAnchor.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "a value that starts with * needs quotes")
			return nil, fmt.Errorf(`%s; the file must be YAML in UTF-8, with one "name: value" on each line, `+
				"and no tabs, no-break spaces or code fences", detail)
		}
		switch root := document.Content[0]; {
		case root.Kind == yaml.MappingNode:
			pairs = append(pairs, root.Content...)
		case root.Tag != "!!null":
			return nil, fmt.Errorf(`line %d: expected "name: value", with a space after the colon`, root.Line)
		}
	}
}

func textOf(node *yaml.Node, isList bool) (string, error) {
	switch {
	case node.Anchor != "" || node.Style&yaml.TaggedStyle != 0 || node.Kind == yaml.AliasNode:
		return "", errors.New("starts with &, * or !, so it needs quotes")
	case node.Tag == "!!null":
		return "", nil
	case node.Kind == yaml.ScalarNode && node.Style == 0 && strings.IndexAny(node.Value, "“”‘’„") == 0:
		return "", errors.New(`is in typographic quotes; use " or '`)
	case node.Kind == yaml.ScalarNode:
		return node.Value, nil
	case node.Kind != yaml.SequenceNode || !isList:
		return "", errors.New("must be a single value; put it in quotes if it starts with [ or {")
	}
	items := make([]string, len(node.Content))
	for i, item := range node.Content {
		var err error
		if items[i], err = textOf(item, false); err != nil {
			return "", fmt.Errorf("has an item that %w", err)
		}
	}
	return strings.Join(items, ","), nil
}
