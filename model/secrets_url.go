package model

import (
	"net/url"
	"strconv"
	"strings"
)

// url fills a URL. A value that stands as a user, a password or a parameter's value is percent-encoded.
// Any other may be several parts of the URL, or all of it, and goes in as it is.
func (f secretFiller) url(column, text string) string {
	if text = Trim(text); !HasSecretReference(text) || len(text) > MaxURLBytes {
		return text
	}
	// The shape has no delimiter where a reference is, and each other byte in its place.
	shape := replaceReferences(text, func(_ string, start, end int) string { return strings.Repeat("x", end-start) })
	return replaceReferences(text, func(name string, start, end int) string {
		value, found := f.value(column, text[start:end], name)
		switch {
		case !found && start == 0:
			return standInURL
		case !found:
			return standInText
		case isInUser(shape, start), isInParameterValue(shape, start):
			return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
		}
		return value
	})
}

func isInUser(text string, at int) bool {
	_, before, hasScheme := strings.Cut(text[:at], "://")
	after := text[at:]
	if end := strings.IndexAny(after, "/?#"); end >= 0 {
		after = after[:end]
	}
	return hasScheme && !strings.ContainsAny(before, "/?#") && strings.Contains(after, "@")
}

func isInParameterValue(text string, at int) bool {
	_, query, _ := strings.Cut(text[:at], "?")
	return strings.Contains(query[strings.LastIndex(query, "&")+1:], "=")
}

// ShownURL is the row's URL as RedactURL gives it, with the team's folder in each reference:
// the same reference in two teams' rows may stand for two URLs, which share no breaker and no order.
func (r ConsumerRow) ShownURL() string {
	shown, folder := RedactURL(r.URL), teamFolder(r)
	if folder == "" || !HasSecretReference(shown) {
		return shown
	}
	return Clip(replaceReferences(shown, func(name string, _, _ int) string { return "${secret:" + folder + "/" + name + "}" }), MaxURLBytes)
}

// ShownHost is the host and port of the consumer's URL, with any reference in place of its value. It is empty for an invalid URL.
func (c *Consumer) ShownHost() string {
	if c.URL == nil {
		return ""
	}
	if !HasSecretReference(c.ShownURL) {
		return c.URL.Host
	}
	t := newURLTemplate(c.ShownURL)
	parsed, err := splitURL(t.text)
	if err != nil {
		return ""
	}
	return t.restore.Replace(parsed.Host)
}

// placeholder is a word that may stand in any part of a URL but its port, and that no parser changes.
const placeholder = "jmsgsecretreference"

// urlTemplate is a URL that can be parsed, since it has placeholders for its references.
type urlTemplate struct {
	text    string
	restore *strings.Replacer
}

func newURLTemplate(text string) urlTemplate {
	var pairs []string
	text = Trim(text)
	parsable := replaceReferences(text, func(_ string, start, end int) string {
		word := placeholder + strconv.Itoa(start) + "x"
		if start == 0 {
			pairs = append(pairs, "http://"+word, text[start:end], word, text[start:end])
			return "http://" + word
		}
		pairs = append(pairs, word, text[start:end])
		return word
	})
	return urlTemplate{parsable, strings.NewReplacer(pairs...)}
}

// redactAroundReferences is RedactURL for a URL with references, which are shown also as its password.
func redactAroundReferences(text string) (shown string, ok bool) {
	t := newURLTemplate(text)
	parsed, err := splitURL(t.text)
	if err != nil {
		return "", false
	}
	shown = parsed.Redacted()
	if password, _ := parsed.User.Password(); strings.Contains(password, placeholder) {
		shown = parsed.String()
	}
	return t.restore.Replace(shown), true
}
