package caller

import (
	"net/url"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

// tellingBytes is how much of a token's start counts as a quotation of it, since one may be cut short.
const tellingBytes = 16

// without masks the tokens that a consumer quotes, as readers of the history must not get them. A token may be nil.
func (a Answer) without(sent []*token) Answer {
	for _, t := range sent {
		if t == nil {
			continue
		}
		if len(a.Body) > 0 {
			a.Body = []byte(t.mask(string(a.Body)))
		}
		a.Detail = t.mask(a.Detail)
	}
	if len(sent) > 0 {
		for id, own := range a.Failed {
			a.Failed[id] = own.without(sent)
		}
	}
	return a
}

// mask hides the token as it is, and as JSON or a URL may spell it.
func (t *token) mask(text string) string {
	forms := []string{t.value, strings.ReplaceAll(t.value, "/", `\/`), url.QueryEscape(t.value)}
	var masked strings.Builder
	for {
		start, length := len(text), 0
		for _, form := range forms {
			if at := strings.Index(text, form[:min(len(form), tellingBytes)]); at >= 0 {
				if n := commonLength(text[at:], form); at < start || at == start && n > length {
					start, length = at, n
				}
			}
		}
		if length == 0 {
			return masked.String() + text
		}
		masked.WriteString(text[:start] + model.Masked)
		text = text[start+length:]
	}
}

func commonLength(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
