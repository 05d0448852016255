package caller

import (
	"encoding/json"
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// tellingBytes is how much of a secret's start counts as a quotation of it, since one may be cut short.
	tellingBytes = 16
	// Anything shorter is in most texts by chance: of what is surely secret, and of what only may be.
	shortestSecret, shortestGuess = 4, 8
)

// plainHeaders have values that are no secret, and that answers often repeat.
var plainHeaders = []string{"accept", "accept-encoding", "accept-language", "content-type", "host", "user-agent"}

// without masks the secrets that a failure quotes, as readers of the history must not get them.
// Nothing is kept of a success's body. A token may be nil.
func (a Answer) without(consumer *model.Consumer, sent []*token) Answer {
	if a.Failure == "" && len(a.Failed) == 0 {
		return a
	}
	s := secretsOf(consumer)
	for _, t := range sent {
		if t != nil {
			s.add(t.value, 1)
		}
	}
	if len(s) == 0 {
		return a
	}
	for id, own := range a.Failed {
		a.Failed[id] = s.maskAnswer(own)
	}
	return s.maskAnswer(a)
}

// secrets has each spelling of each text to mask.
type secrets []string

func secretsOf(consumer *model.Consumer) (s secrets) {
	for _, value := range consumer.SecretValues {
		s.add(value, shortestSecret)
		s.add(strings.ToLower(value), shortestSecret) // as in a host's name
		s.addParts(value)
		if to, err := model.ParseConsumerURL(value); err == nil {
			for _, part := range []string{to.Host, to.Hostname(), to.EscapedPath(), to.RawQuery} {
				s.add(part, shortestSecret)
			}
		}
	}
	for _, header := range consumer.Headers {
		if !slices.Contains(plainHeaders, strings.ToLower(header.Name)) {
			s.add(header.Value, shortestGuess)
			s.addParts(header.Value)
		}
	}
	if to := consumer.URL; to != nil && to.User != nil {
		password, _ := to.User.Password()
		s.add(password, shortestSecret)
		s.add(basicCredentials(to.User.Username(), password), shortestSecret)
	}
	return s
}

// addParts finds the key in such as "Bearer KEY" and "/hooks/KEY?x=1".
func (s *secrets) addParts(value string) {
	for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(" \t\r\n/?&=:@#,;\"", r) }) {
		s.add(part, shortestGuess)
	}
}

// add takes a value as it is, and as JSON, a URL or HTML may spell it.
func (s *secrets) add(value string, shortest int) {
	if len(value) < shortest {
		return
	}
	quoted, _ := json.Marshal(value) // a string always encodes
	plainly, _ := model.EncodeJSON(value)
	inJSON, inQuery := string(plainly[1:len(plainly)-1]), url.QueryEscape(value)
	for _, form := range []string{
		value, string(quoted[1 : len(quoted)-1]), inJSON, strings.ReplaceAll(inJSON, "/", `\/`),
		inQuery, strings.ReplaceAll(inQuery, "+", "%20"), (&url.URL{Path: value}).EscapedPath(), html.EscapeString(value),
	} {
		if !slices.Contains(*s, form) {
			*s = append(*s, form)
		}
	}
}

func (s secrets) maskAnswer(a Answer) Answer {
	if len(a.Body) > 0 {
		a.Body = []byte(s.mask(string(a.Body), false))
	}
	a.Detail = model.Clip(s.mask(a.Detail, len(a.Detail) >= model.MaxKeptResponseBytes), model.MaxKeptResponseBytes)
	return a
}

// mask marks every quotation before it replaces any, since two may overlap. A text that was cut may end within one.
func (s secrets) mask(text string, cut bool) string {
	hidden := make([]bool, len(text))
	hide := func(from, to int) {
		for i := from; i < to; i++ {
			hidden[i] = true
		}
	}
	for _, form := range s {
		start := form[:min(len(form), tellingBytes)]
		for from := 0; ; {
			at := strings.Index(text[from:], start)
			if at < 0 {
				break
			}
			at += from
			from = at + commonLength(text[at:], form)
			hide(at, from)
		}
		for n := 1; cut && n < len(start); n++ {
			if strings.HasSuffix(text, start[:n]) {
				hide(len(text)-n, len(text))
			}
		}
	}
	var masked strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			masked.WriteString(model.Masked)
		}
	}
	return masked.String()
}

func commonLength(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
