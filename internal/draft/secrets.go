package draft

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

// minBareSecretBytes is the least that Standard Webhooks asks for. Most short words are base64 by chance,
// so a shorter secret needs its prefix to show that it is meant as one.
const minBareSecretBytes = 24

const secretPrefix = "whsec_"

// garbledMask matches what is left of the mask after a slip in typing, or after typing beside it.
var garbledMask = regexp.MustCompile(`^[xX*•]{3,}$|^` + model.Masked + `|` + model.Masked + `$`)

const maskAdvice = "write exactly " + model.Masked + " to keep what is stored, or else give the whole value"

// fillSecrets sets the columns that can hold a secret. What is left out or masked stays as in old.
func fillSecrets(row *model.ConsumerRow, entry model.ConsumerEntry, old model.ConsumerRow) *model.Error {
	row.Secret, row.Headers, row.OAuth = old.Secret, old.Headers, old.OAuth
	var failure *model.Error
	if entry.OAuth.Given {
		if row.OAuth, failure = unmaskOAuth(entry.OAuth.Value, old.OAuth); failure != nil {
			return failure
		}
	}
	if entry.Secret.Given {
		if row.Secret, failure = unmaskSecrets(entry.Secret.Value, old.Secret); failure != nil {
			return failure
		}
	}
	if entry.Headers.Given {
		if row.Headers, failure = unmaskHeaders(entry.Headers.Value, old.Headers); failure != nil {
			return failure
		}
	}
	row.URL, failure = unmaskURL(model.Trim(entry.URL), old.URL)
	return failure
}

// unmaskSecrets puts the stored secrets in the mask's place, each once, so that a rotation can be applied twice.
// Only a new secret is judged: one that is stored goes on signing, however weak.
func unmaskSecrets(given, cell string) (string, *model.Error) {
	switch given = model.Trim(given); {
	case given == model.Masked && model.Trim(cell) != "":
		return cell, nil
	case given == "", len(given) > model.MaxCellBytes: // the row's check names the limit
		return given, nil
	}
	stored := secretsIn(cell)
	var secrets []string
	for _, word := range secretsIn(given) {
		meant := []string{word}
		if word == model.Masked && len(stored) > 0 {
			meant = stored
		} else if fault := faultOfSecret(word); fault != "" && !slices.Contains(stored, word) {
			return "", &model.Error{Field: "secret", Detail: fault}
		}
		for _, secret := range meant {
			if !slices.Contains(secrets, secret) {
				secrets = append(secrets, secret)
			}
		}
	}
	if len(secrets) == 0 {
		return "", &model.Error{Field: "secret", Detail: "has only separators; null clears what is stored"}
	}
	if slices.Equal(secrets, stored) {
		return cell, nil
	}
	return strings.Join(secrets, " "), nil
}

// secretWord keeps a reference whole that has spaces within its braces.
var secretWord = regexp.MustCompile(`(\$\{[^}]*\}|[^\s\v\x{85}\pZ,;])+`)

func secretsIn(cell string) []string { return secretWord.FindAllString(model.Trim(cell), -1) }

// maskSecrets shows a cell only if it has a reference, with one mask for all the secrets beside that.
func maskSecrets(cell string) model.Guarded[string] {
	if !model.HasSecretReference(cell) {
		return model.Guarded[string]{}
	}
	var words []string
	for _, word := range secretsIn(cell) {
		if word = shownOrMasked(word); !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return model.Guarded[string]{Given: true, Value: strings.Join(words, " ")}
}

// shownOrMasked shows a value that refers to a secret, and so is not one itself.
func shownOrMasked(value string) string {
	if model.HasSecretReference(value) {
		return value
	}
	return model.Masked
}

// faultOfSecret is empty for a word that may be stored. It never repeats the word.
func faultOfSecret(word string) string {
	encoded, prefixed := strings.CutPrefix(word, secretPrefix)
	keys, err := model.ParseSecrets(word)
	switch {
	case word == model.Masked:
		return "has " + model.Masked + " for a secret that is not stored; give the secret"
	case garbledMask.MatchString(encoded):
		return "looks like a mistyped mask; " + maskAdvice + ", with a space between secrets"
	case model.HasSecretReference(word): // the row's check judges it
	case err != nil:
		return err.Error()
	case !prefixed && (len(keys) == 0 || len(keys[0]) < minBareSecretBytes):
		return "holds a word that is too short for a secret, and does not start with " + secretPrefix + "; make one with: echo whsec_$(openssl rand -base64 32)"
	}
	return ""
}

// isMistypedMask reports whether a value would replace a stored one by accident.
func isMistypedMask(given, stored string) bool {
	return stored != "" && given != stored && given != model.Masked && garbledMask.MatchString(given)
}

// unmaskURL keeps a password while user and host stay, and so never sends it somewhere new.
func unmaskURL(given, stored string) (string, *model.Error) {
	if given == model.RedactURL(stored) {
		return stored, nil
	}
	next, err := model.ParseConsumerURL(given)
	if err != nil && model.HasSecretReference(given) && strings.Contains(given, ":"+model.Masked+"@") {
		return "", &model.Error{Field: "url", Detail: "has " + model.Masked + " for a password, and a reference in its user or host; give the password"}
	} else if err != nil {
		return given, nil
	}
	last, err := model.ParseConsumerURL(stored)
	if err == nil && isMistypedMask(passwordOf(next), passwordOf(last)) {
		return "", &model.Error{Field: "url", Detail: "has a password that looks like a mistyped mask; " + maskAdvice}
	}
	if passwordOf(next) != model.Masked {
		return given, nil
	}
	if err != nil || passwordOf(last) == "" || last.User.Username() != next.User.Username() || !staysAtHost(given, stored) {
		return "", &model.Error{Field: "url", Detail: "has " + model.Masked + " for a password that is not stored for this user and host; give the password"}
	}
	// The rest stays as it was typed, so that the same entry finds this row again.
	return strings.Replace(given, ":"+model.Masked+"@", url.UserPassword("", passwordOf(last)).String()+"@", 1), nil
}

func passwordOf(u *url.URL) string {
	password, _ := u.User.Password()
	return password
}

// headersOf is nil for a cell that is not a JSON object of strings.
func headersOf(cell string) map[string]string {
	var headers map[string]string
	if json.Unmarshal([]byte(model.Trim(cell)), &headers) != nil {
		return nil
	}
	return headers
}

func maskHeaders(cell string) model.Guarded[map[string]string] {
	headers := headersOf(cell)
	if len(headers) == 0 {
		return model.Guarded[map[string]string]{}
	}
	for name, value := range headers {
		headers[name] = shownOrMasked(value)
	}
	return model.Guarded[map[string]string]{Given: true, Value: headers}
}

func unmaskHeaders(given map[string]string, cell string) (string, *model.Error) {
	if len(given) == 0 {
		return "", nil
	}
	stored, byKey, headers := headersOf(cell), map[string]string{}, maps.Clone(given)
	for name, value := range stored {
		byKey[model.NameKey(name)] = value
	}
	for name, value := range given {
		if isMistypedMask(model.Trim(value), model.Trim(byKey[model.NameKey(name)])) {
			return "", &model.Error{Field: "headers", Detail: fmt.Sprintf("has a value for %.60q that looks like a mistyped mask; %s", name, maskAdvice)}
		}
		if model.Trim(value) != model.Masked {
			continue
		}
		var known bool
		if headers[name], known = byKey[model.NameKey(name)]; !known {
			return "", &model.Error{Field: "headers", Detail: fmt.Sprintf("has %s for %.60q, whose value is not stored; give the value", model.Masked, name)}
		}
	}
	if maps.Equal(headers, stored) {
		return cell, nil
	}
	encoded, _ := model.EncodeJSON(headers) // strings always encode
	return string(encoded), nil
}

func changedSecrets(old, row model.ConsumerRow) (fields []string) {
	for field, changed := range map[string]bool{
		"url": old.URL != row.URL, "headers": old.Headers != row.Headers, "secret": model.Trim(old.Secret) != model.Trim(row.Secret),
		"oauth": model.Trim(old.OAuth) != model.Trim(row.OAuth),
	} {
		if changed {
			fields = append(fields, field)
		}
	}
	return fields
}

// AddsSecretReference reports whether a row comes to refer to a secret, and did not before.
func (d *Draft) AddsSecretReference() bool {
	return slices.ContainsFunc(d.edits, func(e edit) bool {
		if e.table != model.TableConsumers {
			return false
		}
		old, _ := Consumers.Get(&d.before, e.id)
		row, _ := Consumers.Get(&d.Rows, e.id)
		return row.UsesSecrets() && !old.UsesSecrets()
	})
}
