package draft

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

// ListSeparator returns what stands between the items in a field's cell, or "" if the field holds no list.
func ListSeparator(field string) string {
	switch strings.ToLower(field) {
	case "nodes", "noretrystatus", "subscribers":
		return ","
	case "secret", "scopes":
		return " "
	}
	return ""
}

// CheckList refuses a list that would mean the opposite of what it says, since an empty cell is NULL. Its error follows the field's name.
func CheckList(field, cell string) error {
	if strings.EqualFold(field, "subscribers") && model.Trim(cell) == "" {
		return errors.New("is an empty list, which could mean all teams or none; leave it out for all, or list only the owner for no other")
	}
	return nil
}

// HoldsJSON reports whether a field's cell is text that may also be given as the JSON that it holds.
func HoldsJSON(field string) bool {
	return strings.EqualFold(field, "bodySchema") || strings.EqualFold(field, "body")
}

// PlainEntry rewrites an entry's JSON so that a list, JSON, or a number that stands for text, is the string that
// its cell holds. What is malformed stays, for the decoder to name.
func PlainEntry(entry []byte) ([]byte, error) { return plainEntry(entry, "") }

// PlainConfiguration is PlainEntry for each entry of an apply.
func PlainConfiguration(request []byte) ([]byte, error) {
	return rewriteFields(request, func(list string, value json.RawMessage) (_ json.RawMessage, err error) {
		var entries []json.RawMessage
		if json.Unmarshal(value, &entries) != nil {
			return value, nil
		}
		for i := range entries {
			if entries[i], err = plainEntry(entries[i], fmt.Sprintf("%.100s[%d].", list, i)); err != nil {
				return nil, err
			}
		}
		return model.EncodeJSON(entries)
	})
}

func plainEntry(entry []byte, path string) ([]byte, error) {
	return rewriteFields(entry, func(field string, value json.RawMessage) (json.RawMessage, error) {
		switch separator := ListSeparator(field); {
		case HoldsJSON(field) && value[0] != '"' && value[0] != 'n':
			compact, err := model.EncodeJSON(value)
			if err != nil {
				return nil, err
			}
			return model.EncodeJSON(string(compact))
		case separator != "" && value[0] == '[':
			return joined(value, path, field)
		case separator != "", strings.EqualFold(field, "priority"), strings.EqualFold(field, "team"), strings.EqualFold(field, "label"):
			return numberAsText(value), nil
		}
		return value, nil
	})
}

// rewriteFields returns all but a JSON object as it is.
func rewriteFields(object []byte, rewrite func(name string, value json.RawMessage) (json.RawMessage, error)) (_ []byte, err error) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil {
		return object, nil
	}
	for name, value := range fields {
		if fields[name], err = rewrite(name, value); err != nil {
			return nil, err
		}
	}
	return model.EncodeJSON(fields)
}

func joined(list json.RawMessage, path, field string) (json.RawMessage, error) {
	var items []json.RawMessage
	if err := json.Unmarshal(list, &items); err != nil {
		return nil, err
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if json.Unmarshal(numberAsText(item), &texts[i]) != nil || model.Trim(texts[i]) == "" {
			return nil, model.Invalidf(path+field, "has an item at index %d that is empty, or neither a string nor a number", i)
		}
	}
	cell := strings.Join(texts, ListSeparator(field))
	if err := CheckList(field, cell); err != nil {
		return nil, model.Invalidf(path+field, "%v", err)
	}
	return model.EncodeJSON(cell)
}

// numberAsText keeps a number as it was written: a priority of 1.10 is not 1.1.
func numberAsText(value json.RawMessage) json.RawMessage {
	if first := value[0]; first == '-' || first >= '0' && first <= '9' {
		return json.RawMessage(`"` + string(value) + `"`)
	}
	return value
}
