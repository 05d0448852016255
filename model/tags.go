package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The limits of tags.
const (
	// MaxTags bounds the expressions of one name.
	MaxTags = 5
	// MaxTagValues bounds the tags that one expression gives with a list.
	MaxTagValues = 20
)

var tagName = regexp.MustCompile(`^[a-z0-9_.-]{1,50}$`)

// Tag finds a message in the history. It is a name in lower case, a colon and a value, as in "customer:4711".
type Tag string

// NewTag fails for a value that is empty, longer than a key, or not plain text. Its errors never quote the value.
func NewTag(name, value string) (Tag, error) {
	if name, value = NameKey(name), Trim(value); !tagName.MatchString(name) || value == "" {
		return "", Invalidf("tag", "must be a tag's name, a colon and its value, as in customer:4711")
	}
	if err := checkText(value, MaxKeyBytes); err != nil {
		return "", Invalidf("tag", "has a value that %v", err)
	}
	return Tag(name + ":" + value), nil
}

// ParseTag reads a tag as it is typed.
func ParseTag(text string) (Tag, error) {
	name, value, _ := strings.Cut(text, ":")
	return NewTag(name, value)
}

// UnmarshalText implements encoding.TextUnmarshaler. It refuses empty text, which from a script's unset variable would widen an erasure.
func (t *Tag) UnmarshalText(text []byte) (err error) {
	*t, err = ParseTag(string(text))
	return err
}

// Name is the part before the colon.
func (t Tag) Name() string {
	name, _, _ := strings.Cut(string(t), ":")
	return name
}

// TagRule is one entry of the Tags column.
type TagRule struct{ Name, Expression string }

// Tagger returns a message's tags without repeats, and whether every rule gave all its own.
type Tagger func(*Message) (tags []Tag, complete bool)

// Taggers is an Expressions that also compiles the Tags column. Beside an error, it returns the Tagger of the other rules.
type Taggers interface {
	Tagger(rules []TagRule) (Tagger, error)
}

func compileTags(cell string, expressions Expressions) (Tagger, error) {
	rules, err := parseTagRules(cell)
	if err != nil || len(rules) == 0 {
		return nil, err
	}
	if compiler, ok := expressions.(Taggers); ok {
		return compiler.Tagger(rules)
	}
	return nil, errors.New("cannot be compiled by this program")
}

// parseTagRules reads token by token, since a map would hide a name that is given twice.
func parseTagRules(cell string) (rules []TagRule, err error) {
	if json.Unmarshal([]byte(cell), new(map[string]string)) != nil {
		return nil, errors.New(`must be a JSON object of names and expressions, such as {"customer": "body.customer.id"}`)
	}
	decoder := json.NewDecoder(strings.NewReader(cell))
	for _, err = decoder.Token(); err == nil && decoder.More(); {
		key, _ := decoder.Token() // the text is known to be such an object
		typed, _ := key.(string)
		rule := TagRule{Name: NameKey(typed)}
		switch err = decoder.Decode(&rule.Expression); {
		case !tagName.MatchString(rule.Name):
			return nil, fmt.Errorf(`has the name %.60q; a tag's name is up to 50 letters, digits, "_", "." and "-"`, typed)
		case slices.ContainsFunc(rules, func(r TagRule) bool { return r.Name == rule.Name }):
			return nil, fmt.Errorf("has the name %q twice; for several values give a list, such as [body.from, body.to]", rule.Name)
		case len(rules) == MaxTags:
			return nil, fmt.Errorf("has more than the limit of %d tags", MaxTags)
		}
		rules = append(rules, rule)
	}
	return rules, err
}

// TagsCell is the text of the Tags column. In JSON it is that object, or a string if the cell holds something else.
type TagsCell string

// Expressions returns the cell's object, or nil if it holds none.
func (c TagsCell) Expressions() (byName map[string]string) {
	if json.Unmarshal([]byte(c), &byName) != nil {
		return nil
	}
	return byName
}

// MarshalJSON implements json.Marshaler.
func (c TagsCell) MarshalJSON() ([]byte, error) {
	if byName := c.Expressions(); byName != nil {
		return EncodeJSON(byName)
	}
	return EncodeJSON(string(c))
}

// UnmarshalJSON implements json.Unmarshaler. The check of the row judges the text.
func (c *TagsCell) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(c)) != nil {
		*c = TagsCell(data)
	}
	return nil
}
