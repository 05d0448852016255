package draft

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"

	"github.com/jmsg-relay/jmsg/model"
)

// fillSecrets sets the three columns that can hold a secret. What is left out or masked stays as in old.
func fillSecrets(row *model.ConsumerRow, entry model.ConsumerEntry, old model.ConsumerRow) *model.Error {
	row.Secret, row.Headers = old.Secret, old.Headers
	if secret := model.Trim(entry.Secret.Value); entry.Secret.Given && (secret != model.Masked || old.Secret == "") {
		row.Secret = secret
	}
	var failure *model.Error
	if entry.Headers.Given {
		if row.Headers, failure = unmaskHeaders(entry.Headers.Value, old.Headers); failure != nil {
			return failure
		}
	}
	row.URL, failure = unmaskURL(model.Trim(entry.URL), old.URL)
	return failure
}

// unmaskURL keeps a password while user and host stay, and so never sends it somewhere new.
func unmaskURL(given, stored string) (string, *model.Error) {
	if given == model.RedactURL(stored) {
		return stored, nil
	}
	next, err := model.ParseURL(given)
	if err != nil || passwordOf(next) != model.Masked {
		return given, nil
	}
	last, err := model.ParseURL(stored)
	if err != nil || passwordOf(last) == "" || last.User.Username() != next.User.Username() || last.Host != next.Host ||
		last.Scheme == "https" && next.Scheme == "http" {
		return "", &model.Error{Field: "url", Detail: "has " + model.Masked + " for a password that is not stored for this user and host; give the password"}
	}
	next.User = last.User
	return next.String(), nil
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
	for name := range headers {
		headers[name] = model.Masked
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
		if value != model.Masked {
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
	} {
		if changed {
			fields = append(fields, field)
		}
	}
	return fields
}
