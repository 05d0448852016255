package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// SecretReader returns the value that ${secret:NAME} stands for in a row of that team, or of none.
// Its error follows the words "whose file", and never holds a value.
type SecretReader func(team, name string) (string, error)

var (
	// secretReference also matches one that lacks its closing brace, so that this slip is not sent as text.
	secretReference = regexp.MustCompile(`(?i)\$\{\s*secret\s*:([^}]*)(\}|$)`)
	secretName      = regexp.MustCompile(`^\w[\w.-]{0,252}$`)

	errSecretName = errors.New("has a reference that is not ${secret:NAME}, where NAME is a file's name " +
		"of up to 253 letters, digits, _, - and single dots, and no path")
)

// Without a value, these stand in for a reference, so that the rest of its cell can still be checked.
const (
	standInText   = "secret"
	standInURL    = "http://secret.invalid"
	standInSigner = "c2VjcmV0"
)

// HasSecretReference reports whether text holds a ${secret:NAME}, well formed or not.
func HasSecretReference(text string) bool {
	return strings.Contains(text, "${") && secretReference.MatchString(text)
}

// UsesSecrets reports whether any of the row's cells refers to a secret.
func (r ConsumerRow) UsesSecrets() bool {
	return slices.ContainsFunc([]string{r.URL, r.Secret, r.Headers, r.OAuth}, HasSecretReference)
}

// replaceReferences gives replace the name in each reference, and the places where that starts and ends.
func replaceReferences(text string, replace func(name string, start, end int) string) string {
	var replaced strings.Builder
	done := 0
	for _, at := range secretReference.FindAllStringSubmatchIndex(text, -1) {
		replaced.WriteString(text[done:at[0]])
		replaced.WriteString(replace(Trim(text[at[2]:at[3]]), at[0], at[1]))
		done = at[1]
	}
	return replaced.String() + text[done:]
}

// secretFiller puts the values in place of one row's references.
type secretFiller struct {
	check *rowCheck
	team  string
	// values collects what it has read.
	values *[]string
}

func (c *Consumer) filler(row ConsumerRow, check *rowCheck) secretFiller {
	return secretFiller{check: check, team: teamFolder(row), values: &c.SecretValues}
}

// teamFolder is the subfolder of secrets-dir that a row reads. It is empty only for the admins' rows, and not for a mistyped team.
func teamFolder(row ConsumerRow) string { return NameKey(row.Team) }

// value returns what a reference stands for. If there is nothing, the row has failed.
func (f secretFiller) value(column, reference, name string) (value string, found bool) {
	read := f.check.config.secrets
	switch {
	case !strings.HasSuffix(reference, "}") || !secretName.MatchString(name) || strings.Contains(name, ".."):
		f.check.ok(column, errSecretName)
		return "", false
	case read == nil:
		f.check.failed = true
		return "", false
	}
	value, err := read(f.team, name)
	if err != nil {
		f.check.ok(column, fmt.Errorf("has ${secret:%s}, whose file %w", name, err))
		return "", false
	}
	if !slices.Contains(*f.values, value) {
		*f.values = append(*f.values, value)
	}
	return value, true
}

func (f secretFiller) text(column, text, standIn string) string {
	return replaceReferences(text, func(name string, start, end int) string {
		if value, found := f.value(column, text[start:end], name); found {
			return value
		}
		return standIn
	})
}

// cells returns the row with the values in Secret, Headers and OAuth. A cell that is too long or malformed stays, for its parser to refuse.
func (f secretFiller) cells(row ConsumerRow) ConsumerRow {
	fills := func(cell string) bool { return HasSecretReference(cell) && len(Trim(cell)) <= MaxCellBytes }
	if fills(row.Secret) {
		row.Secret = f.text("Secret", row.Secret, standInSigner)
	}
	if fills(row.Headers) {
		row.Headers = f.headers(row.Headers)
	}
	if fills(row.OAuth) {
		row.OAuth = f.oauth(row.OAuth)
	}
	return row
}

func (f secretFiller) headers(cell string) string {
	var headers map[string]string
	if json.Unmarshal([]byte(Trim(cell)), &headers) != nil {
		return cell
	}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		headers[name] = f.text("Headers", headers[name], standInText)
	}
	filled, _ := EncodeJSON(headers) // strings always encode
	return string(filled)
}

func (f secretFiller) oauth(cell string) string {
	o, err := DecodeOAuth(cell)
	if err != nil {
		return cell
	}
	o.TokenURL = f.url("OAuth", o.TokenURL)
	for _, field := range []*string{&o.ClientID, &o.ClientSecret, &o.Scopes, &o.Audience} {
		*field = f.text("OAuth", *field, standInText)
	}
	filled, _ := EncodeJSON(o) // strings always encode
	return string(filled)
}
