package cli

import (
	"encoding/json"

	"go.yaml.in/yaml/v3"

	"github.com/jmsg-relay/jmsg/model"
)

const maxJSONDepth = 200

// appendJSON writes a YAML value as JSON. Unlike the library's decoder, it keeps the order of fields, and numbers and dates as they were typed.
func (f *configFile) appendJSON(out []byte, node *yaml.Node, depth int) ([]byte, error) {
	node, err := f.resolve(node)
	switch {
	case err != nil:
		return nil, err
	case depth > maxJSONDepth:
		return nil, errorAt(node, "this is nested more than %d deep", maxJSONDepth)
	case node.Kind == yaml.MappingNode:
		return f.appendObject(out, node, depth)
	case node.Kind == yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range node.Content {
			if i > 0 {
				out = append(out, ',')
			}
			if out, err = f.appendJSON(out, item, depth+1); err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	case isNull(node):
		return append(out, "null"...), nil
	case node.Tag == "!!bool":
		return append(out, model.NameKey(node.Value)...), nil
	case node.Tag != "!!int" && node.Tag != "!!float":
		return appendText(out, node.Value), nil
	case !json.Valid([]byte(node.Value)):
		return nil, errorAt(node, "%.40s is not a number as JSON has them; write it plainly, or in quotes for text", node.Value)
	}
	return append(out, node.Value...), nil
}

func (f *configFile) appendObject(out []byte, node *yaml.Node, depth int) ([]byte, error) {
	pairs, err := f.pairs(node, func(name string) string { return name }, 0)
	if err != nil {
		return nil, err
	}
	out = append(out, '{')
	for i, p := range pairs {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = f.appendJSON(append(appendText(out, p.key.Value), ':'), p.value, depth+1); err != nil {
			return nil, err
		}
	}
	return append(out, '}'), nil
}

func appendText(out []byte, text string) []byte {
	quoted, _ := model.EncodeJSON(text) // a string always encodes
	return append(out, quoted...)
}
