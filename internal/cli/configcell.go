package cli

import (
	"math"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/model"
)

var truths = map[string]bool{"true": true, "yes": true, "on": true, "1": true, "false": false, "no": false, "off": false, "0": false}

// readCell reads a scalar as its field's type, and not as YAML would guess: 010 is ten, and a priority of 1.10 is that text.
func (f *configFile) readCell(node *yaml.Node, into reflect.Value, path string) error {
	text, err := f.cellText(node, path)
	if err != nil || text == "" {
		return err
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch into.Kind() {
	case reflect.Bool:
		truth, ok := truths[strings.ToLower(text)]
		if !ok {
			return errorAt(node, "%s is %.40q; it must be true or false", path, text)
		}
		into.SetBool(truth)
	case reflect.Int64:
		n, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
		if err != nil {
			return errorAt(node, "%s is %.40q; it must be a whole number, with no unit or separator (times are in seconds)", path, text)
		}
		into.SetInt(n)
	case reflect.Float64:
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
			return errorAt(node, "%s is %.40q; it must be a number, such as 2 or 0.5", path, text)
		}
		into.SetFloat(n)
	default:
		into.SetString(text)
	}
	return nil
}

// cellText also takes a YAML list for the fields that hold a list, and any YAML for those that hold JSON.
func (f *configFile) cellText(node *yaml.Node, path string) (string, error) {
	if node.Kind == yaml.ScalarNode {
		return model.Trim(node.Value), nil
	}
	field := path[strings.LastIndex(path, ".")+1:]
	if draft.HoldsJSON(field) {
		text, err := f.appendJSON(nil, node, 0)
		return string(text), err
	}
	separator := draft.ListSeparator(field)
	if node.Kind != yaml.SequenceNode || separator == "" {
		return "", errorAt(node, "%s must be a single value; put it in quotes if it starts with [ or {", path)
	}
	items := make([]string, len(node.Content))
	for i, item := range node.Content {
		if err := f.read(item, reflect.ValueOf(&items[i]).Elem(), path+"[]"); err != nil {
			return "", err
		}
	}
	cell := strings.Join(items, separator)
	if err := draft.CheckList(field, cell); err != nil {
		return "", errorAt(node, "%s %v", path, err)
	}
	return cell, nil
}
