package draft

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/jmsg-relay/jmsg/model"
)

// maxWarnings bounds an answer. One more says that there are others.
const maxWarnings = 100

var (
	placeholder = regexp.MustCompile(`\$\{[^{}"]*\}`)
	// variable is a placeholder that can be repeated: any other may be part of a password.
	variable = regexp.MustCompile(`^\$\{(secret:[\w.-]{1,60}|[A-Z_][A-Z0-9_]{0,60})\}$`)

	// fieldsWithSecrets are those of a consumer in which a node replaces ${secret:NAME}.
	fieldsWithSecrets = []string{"url", "secret", "headers", "oauth"}
)

func (d *Draft) warn(field, format string, args ...any) {
	if len(d.warnings) < maxWarnings {
		d.warnings = append(d.warnings, model.Warning{Field: field, Detail: field + " " + fmt.Sprintf(format, args...)})
	} else if len(d.warnings) == maxWarnings {
		d.warnings = append(d.warnings, model.Warning{Detail: fmt.Sprintf("there are more than these %d warnings", maxWarnings)})
	}
}

// warnOfPlaceholders finds what a template's tool should have replaced.
func (t Table[R, E]) warnOfPlaceholders(d *Draft, entry E, path string) {
	encoded, _ := model.EncodeJSON(entry) // entries hold nothing that JSON lacks
	var fields map[string]json.RawMessage
	if !strings.Contains(string(encoded), "${") || json.Unmarshal(encoded, &fields) != nil {
		return
	}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		takesSecrets := t.name == model.TableConsumers && slices.Contains(fieldsWithSecrets, field)
		for _, found := range placeholder.FindAllString(string(fields[field]), -1) {
			if takesSecrets && model.HasSecretReference(found) {
				continue
			}
			if !variable.MatchString(found) {
				found = "a ${…}"
			}
			d.warn(path+field, "has %s, which nothing will replace. jmsg replaces only ${secret:NAME}, in a consumer's %s", found, strings.Join(fieldsWithSecrets, ", "))
			break
		}
	}
}

// Warnings returns what an apply takes but the user may not mean. withSecrets interprets the rows with this node's files.
func (d *Draft) Warnings(withSecrets func(model.Rows) *model.Config) []model.Warning {
	if len(d.referring) == 0 {
		return d.warnings
	}
	for _, problem := range withSecrets(d.Rows).Problems {
		if path, applied := d.referring[problem.ID]; applied && problem.Table == model.TableConsumers {
			d.warn(path+fieldOf(problem.Column), "%s, so this consumer's deliveries wait", strings.TrimPrefix(problem.Detail, problem.Column+" "))
		}
	}
	d.referring = nil
	return d.warnings
}

// KeepPauses has the draft leave paused what is paused, whatever an entry says.
func (d *Draft) KeepPauses() { d.keepsPauses = true }

func (t Table[R, E]) keepPause(d *Draft, row *R, old R, path string) {
	isPaused := func(r *R) bool { return *t.paused(r) != nil && **t.paused(r) }
	if d.keepsPauses && t.paused != nil && isPaused(&old) && !isPaused(row) {
		*t.paused(row) = *t.paused(&old)
		d.warn(path+"paused", "stays true, as pauses are kept")
	}
}
