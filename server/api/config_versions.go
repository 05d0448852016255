package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/jmsg-relay/jmsg/internal/access"
	"github.com/jmsg-relay/jmsg/model"
)

// etag changes with every cell of a row, also with those that the API does not show. It is empty if there is no such row.
func (t configTable[R, E]) etag(installation access.Installation, rows *model.Rows, id int64) string {
	row, ok := t.Get(rows, id)
	if !ok {
		return ""
	}
	cells, _ := model.EncodeJSON(struct { // rows hold nothing that JSON lacks
		Row        R
		Unreadable []model.Problem
	}{row, t.Unreadable(rows, id)})
	return `"` + installation.Fingerprint(cells) + `"`
}

// checkPreconditions holds a write to If-Match and If-None-Match. The etag is empty if the row does not exist.
func checkPreconditions(header http.Header, etag string) error {
	refuse := func(detail string) error {
		return statusError{http.StatusPreconditionFailed, model.Errorf(model.CodeConflict, "%s", detail)}
	}
	if wanted := header.Values("If-Match"); len(wanted) > 0 && !listsETag(wanted, etag) {
		return refuse("the row has changed since it was read, or is gone: If-Match is not its ETag; read it again")
	}
	if listsETag(header.Values("If-None-Match"), etag) {
		return refuse("the row exists already, which If-None-Match rules out")
	}
	return nil
}

func listsETag(lines []string, etag string) bool {
	return etag != "" && slices.ContainsFunc(strings.Split(strings.Join(lines, ","), ","), func(tag string) bool {
		// A proxy that compresses an answer marks its ETag as weak, and a shell takes the quotes off.
		tag = strings.TrimPrefix(strings.TrimSpace(tag), "W/")
		return tag == "*" || strings.Trim(tag, `"`) == strings.Trim(etag, `"`)
	})
}
