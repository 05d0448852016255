package api

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/jmsg-relay/jmsg/internal/draft"
	"github.com/jmsg-relay/jmsg/model"
)

var (
	urlInText = regexp.MustCompile(`(?i)(https?|h2c)://\S*[^\s",]`)
	urlUser   = regexp.MustCompile(`^(\w+://)?[^/?]*@`)
)

// withoutKeys masks where services put a key in a URL: the user, and the query's values.
// The audit log outlives the row, and is often passed on.
func withoutKeys(url string) string {
	base, query, hasQuery := strings.Cut(urlUser.ReplaceAllString(url, "${1}"+model.Masked+"@"), "?")
	if !hasQuery {
		return base
	}
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		parameters[i] = model.Masked
		// What has no value may be a key itself, also with the padding of base64.
		if name, value, _ := strings.Cut(parameter, "="); model.HasSecretReference(parameter) {
			parameters[i] = parameter
		} else if strings.Trim(value, "=") != "" {
			parameters[i] = name + "=" + model.Masked
		}
	}
	return base + "?" + strings.Join(parameters, "&")
}

// urlWithoutKeys is withoutKeys for a field's JSON value, which in a bad row need not look like a URL.
func urlWithoutKeys(value json.RawMessage) json.RawMessage {
	var url string
	if json.Unmarshal(value, &url) == nil && url != "" {
		value, _ = model.EncodeJSON(withoutKeys(url)) // a string always encodes
	}
	return value
}

// hideKeys applies withoutKeys to every URL that the entries mention.
func hideKeys(entries []model.AuditEntry) {
	for i := range entries {
		e := &entries[i]
		e.Target, e.Detail = urlInText.ReplaceAllStringFunc(e.Target, withoutKeys), urlInText.ReplaceAllStringFunc(e.Detail, withoutKeys)
	}
}

// consumerTarget names a consumer so that it is known also once its row is gone.
func consumerTarget(id int64, label, name, url string) string {
	if label = model.Trim(label); label != "" {
		name = "(" + label + ") " + name
	}
	return strings.Join(strings.Fields(fmt.Sprintf("consumer %d %s %s", id, name, withoutKeys(url))), " ")
}

// describeConsumer adds the name and the URL to a row's ID.
func describeConsumer(choice model.ConsumerChoice, config *model.Config) string {
	text := model.Trim(string(choice))
	if id, err := strconv.ParseInt(text, 10, 64); err == nil {
		if row, ok := draft.Consumers.Get(&config.Rows, id); ok {
			return consumerTarget(id, row.Label, row.MessageName, model.RedactURL(row.URL))
		}
	}
	return "consumer " + withoutKeys(model.RedactURL(text))
}
