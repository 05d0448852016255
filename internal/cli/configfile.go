package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	maxConfigBytes = 4 << 20
	// maxExpandedBytes bounds all the files together, with their aliases written out.
	maxExpandedBytes = 8 << 20
	maxMergeDepth    = 10
)

// filledByNode are the fields that an answer has and a request ignores.
var filledByNode = []string{"lastUpdateTime", "lastUpdateUserName", "hasSecret"}

// configFile is what an apply file says, and where.
type configFile struct {
	model.Configuration
	name string
	// lines has the line of each entry and field, by paths such as "consumers[2].url".
	lines map[string]int
	// budget is how much more may be read. Aliases can make a small file stand for a huge one.
	budget int
}

func (f *configFile) readAll(input io.Reader) error {
	content, err := readAtMost(decoded(input), maxConfigBytes)
	if err != nil {
		return err
	}
	for i, line := range bytes.Split(content, []byte("\n")) {
		if err := checkText(line); err != nil {
			return lineError{i + 1, err}
		}
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return syntaxError(err)
		}
		if err := f.read(document.Content[0], reflect.ValueOf(&f.Configuration).Elem(), ""); err != nil {
			return err
		}
	}
	if f.Messages == nil && f.Consumers == nil && f.Queues == nil && f.Schedules == nil {
		return errors.New("it has no messages, consumers, queues or schedules; `jmsg apply --help` shows the form")
	}
	return nil
}

// anchorName is where the parser repeats the file's text, which may be a secret that starts with a star.
var anchorName = regexp.MustCompile(`unknown anchor '.*' referenced`)

func syntaxError(err error) error {
	detail := anchorName.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "a value starts with *, and names no anchor")
	// The parser names every line but the first.
	if strings.HasPrefix(detail, "found ") || strings.HasPrefix(detail, "mapping values ") {
		detail = "line 1: " + detail
	}
	return fmt.Errorf("%s; this must be YAML: use plain spaces, not tabs or no-break spaces, and put quotes around a value that holds \": \" or starts with a symbol", detail)
}

// lineOf returns the line of a field, or else of its entry, or else 0.
func (f *configFile) lineOf(path string) int {
	entry, _, _ := strings.Cut(path, ".")
	return max(f.lines[path], f.lines[entry])
}

func errorAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", node.Line, fmt.Sprintf(format, args...))
}

// resolve follows an alias, and refuses text that YAML would silently take for something else.
func (f *configFile) resolve(node *yaml.Node) (*yaml.Node, error) {
	if node.Alias != nil {
		node = node.Alias
	}
	switch f.budget -= 1 + len(node.Value); {
	case f.budget < 0:
		return nil, errorAt(node, "with its aliases written out, the configuration has more than %d MiB", maxExpandedBytes>>20)
	case node.Style&yaml.TaggedStyle != 0 && node.Tag != "!!str":
		return nil, errorAt(node, "a value that starts with ! needs quotes")
	case node.Anchor != "" && isNull(node):
		return nil, errorAt(node, "a value that starts with & needs quotes")
	case node.Style == 0 && strings.IndexAny(node.Value, "“”‘’„") == 0:
		return nil, errorAt(node, `these are typographic quotes; use " or '`)
	}
	return node, nil
}

func isNull(node *yaml.Node) bool { return node.Tag == "!!null" }

func isBlank(node *yaml.Node) bool {
	return isNull(node) || node.Kind == yaml.ScalarNode && model.Trim(node.Value) == ""
}

// read fills a value from a node.
func (f *configFile) read(node *yaml.Node, into reflect.Value, path string) error {
	node, err := f.resolve(node)
	if err != nil {
		return err
	}
	switch target := into.Addr().Interface().(type) {
	case *model.Guarded[string]:
		return readGuarded(f, node, target, path)
	case *model.Guarded[model.OAuth]:
		return readGuarded(f, node, target, path)
	case *model.Guarded[map[string]string]:
		return readGuarded(f, node, target, path)
	case **model.TagsCell:
		if node.Kind == yaml.MappingNode {
			return f.readTags(node, target, path)
		}
	}
	switch {
	case isNull(node):
		return nil
	case into.Kind() == reflect.Slice:
		return f.readList(node, into, path)
	case into.Kind() == reflect.Struct:
		return f.readEntry(node, into, path)
	case into.Kind() == reflect.Map:
		return f.readTextMap(node, into, path)
	}
	return f.readCell(node, into, path)
}

func readGuarded[T any](f *configFile, node *yaml.Node, into *model.Guarded[T], path string) error {
	// A template's unset variable leaves this, and must not clear a secret.
	if node.Kind == yaml.ScalarNode && model.Trim(node.Value) == "" {
		return errorAt(node, "%s is empty; write null to clear what is stored, or leave the line out to keep it", path)
	}
	if node.Kind == yaml.SequenceNode && (len(node.Content) == 0 || slices.ContainsFunc(node.Content, isBlank)) {
		return errorAt(node, "%s is an empty list, or has an empty item; write null to clear what is stored", path)
	}
	into.Given = true
	return f.read(node, reflect.ValueOf(&into.Value).Elem(), path)
}

// readList appends, since a file may have several documents.
func (f *configFile) readList(node *yaml.Node, into reflect.Value, path string) error {
	if node.Kind != yaml.SequenceNode {
		return errorAt(node, `%s must be a list, with "- " before each entry`, path)
	}
	if into.IsNil() {
		into.Set(reflect.MakeSlice(into.Type(), 0, 0))
	}
	for _, item := range node.Content {
		if isNull(item) {
			continue
		}
		entry, entryPath := reflect.New(into.Type().Elem()).Elem(), fmt.Sprintf("%s[%d]", path, into.Len())
		f.lines[entryPath] = item.Line
		if err := f.read(item, entry, entryPath); err != nil {
			return err
		}
		into.Set(reflect.Append(into, entry))
	}
	return nil
}

func (f *configFile) readEntry(node *yaml.Node, into reflect.Value, path string) error {
	pairs, err := f.pairs(node, fieldKey, 0)
	if err != nil {
		return err
	}
	names := fieldNames(into.Type())
	for _, p := range pairs {
		i := slices.IndexFunc(names, func(name string) bool { return fieldKey(name) == fieldKey(p.key.Value) })
		if i < 0 {
			// Without a space after the colon, the value, which may be a secret, is part of the key.
			shown, _, _ := strings.Cut(p.key.Value, ":")
			known := slices.DeleteFunc(names, func(name string) bool { return slices.Contains(filledByNode, name) })
			return errorAt(p.key, "unknown field %.40q; here there can be %s", shown, strings.Join(known, ", "))
		}
		if slices.Contains(filledByNode, names[i]) {
			continue
		}
		fieldPath := strings.TrimPrefix(path+"."+names[i], ".")
		f.lines[fieldPath] = p.key.Line
		if err := f.read(p.value, into.Field(i), fieldPath); err != nil {
			return err
		}
	}
	return nil
}

func (f *configFile) readTextMap(node *yaml.Node, into reflect.Value, path string) error {
	pairs, err := f.pairs(node, model.NameKey, 0)
	if err != nil {
		return err
	}
	texts := map[string]string{}
	for _, p := range pairs {
		var value string
		if isNull(p.value) {
			return errorAt(p.key, "an entry in %s has no value", path)
		}
		if err := f.read(p.value, reflect.ValueOf(&value).Elem(), path); err != nil {
			return err
		}
		texts[model.Trim(p.key.Value)] = value
	}
	into.Set(reflect.ValueOf(texts))
	return nil
}

func (f *configFile) readTags(node *yaml.Node, into **model.TagsCell, path string) error {
	var expressions map[string]string
	if err := f.readTextMap(node, reflect.ValueOf(&expressions).Elem(), path); err != nil {
		return err
	}
	cell, err := model.EncodeJSON(expressions)
	*into = new(model.TagsCell(cell))
	return err
}

type pair struct{ key, value *yaml.Node }

// pairs returns a mapping's own pairs, and then those that it merges in with << and does not have.
func (f *configFile) pairs(node *yaml.Node, canonical func(string) string, depth int) ([]pair, error) {
	node, err := f.resolve(node)
	switch {
	case err != nil:
		return nil, err
	case node.Kind != yaml.MappingNode:
		return nil, errorAt(node, `expected "name: value", with a space after the colon`)
	case depth > maxMergeDepth:
		return nil, errorAt(node, "merges with << go more than %d deep", maxMergeDepth)
	}
	var own, merged []pair
	lines := map[string]int{}
	for two := range slices.Chunk(node.Content, 2) {
		key, err := f.resolve(two[0])
		if err != nil {
			return nil, err
		}
		if first, repeated := lines[canonical(key.Value)]; repeated {
			return nil, errorAt(key, `%.40q is on line %d already; a new entry starts with "- "`, key.Value, first)
		}
		lines[canonical(key.Value)] = key.Line
		if key.Tag != "!!merge" {
			own = append(own, pair{key, two[1]})
		} else if merged, err = f.merged(two[1], canonical, depth+1); err != nil {
			return nil, err
		}
	}
	for _, p := range merged {
		if lines[canonical(p.key.Value)] == 0 {
			own, lines[canonical(p.key.Value)] = append(own, p), p.key.Line
		}
	}
	return own, nil
}

func (f *configFile) merged(node *yaml.Node, canonical func(string) string, depth int) (all []pair, err error) {
	if node.Kind != yaml.SequenceNode {
		return f.pairs(node, canonical, depth)
	}
	for _, source := range node.Content {
		pairs, err := f.pairs(source, canonical, depth)
		if err != nil {
			return nil, err
		}
		all = append(all, pairs...)
	}
	return all, nil
}

// fieldNames are the JSON names of a struct's fields.
func fieldNames(entry reflect.Type) []string {
	names := make([]string, entry.NumField())
	for i := range names {
		names[i], _, _ = strings.Cut(entry.Field(i).Tag.Get("json"), ",")
	}
	return names
}

var wordBreaks = strings.NewReplacer("_", "", "-", "", " ", "")

// fieldKey makes MessageName, message_name and message-name the same field.
func fieldKey(name string) string { return wordBreaks.Replace(model.NameKey(name)) }
