package api

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jmsg-relay/jmsg/model"
)

const timeForm = "an RFC 3339 time, such as 2030-01-31T09:00:00Z"

// listQuery is the query of a list route.
type listQuery struct {
	url.Values
	limit  int
	cursor string
}

// parseList refuses what is not among the filters, since a mistyped one would seem to match everything.
func parseList(rawQuery string, usualLimit int, filters ...string) (listQuery, error) {
	values, err := url.ParseQuery(rawQuery)
	if err != nil {
		return listQuery{}, model.Errorf(model.CodeInvalid, "the query is not percent-encoded: %.200v", err)
	}
	known := append(filters, "limit", "cursor")
	for name, given := range values {
		if !slices.Contains(known, name) {
			return listQuery{}, model.Invalidf(model.Clip(name, 60), "is not a parameter of this route, which takes %s", strings.Join(known, ", "))
		}
		if len(given) > 1 {
			return listQuery{}, model.Invalidf(name, "is given %d times", len(given))
		}
		given[0] = model.Trim(given[0])
	}
	limit, err := strconv.Atoi(cmp.Or(values.Get("limit"), strconv.Itoa(usualLimit)))
	if err != nil || limit < 1 || limit > model.MaxPageSize {
		return listQuery{}, model.Invalidf("limit", "must be from 1 to %d", model.MaxPageSize)
	}
	return listQuery{values, limit, values.Get("cursor")}, nil
}

// below returns the ID that the items of a list by falling IDs are below.
func (q listQuery) below() (int64, error) {
	id, err := strconv.ParseInt(cmp.Or(q.cursor, "9223372036854775807"), 10, 64)
	if err != nil {
		return 0, model.Invalidf("cursor", `must be the "next" of an earlier answer`)
	}
	return id, nil
}

// pageByID returns the part that the query asks for of items whose IDs fall.
func pageByID[T any](q listQuery, items []T, id func(T) int64) (model.Page[T], error) {
	below, err := q.below()
	page := model.Page[T]{Items: []T{}}
	for _, item := range items {
		if len(page.Items) == q.limit {
			page.Next = strconv.FormatInt(id(page.Items[q.limit-1]), 10)
			break
		}
		if id(item) < below {
			page.Items = append(page.Items, item)
		}
	}
	return page, err
}

// parseTime gives the zero time for an empty text.
func parseTime(field, text string) (time.Time, error) {
	if text = strings.ToUpper(model.Trim(text)); text == "" {
		return time.Time{}, nil
	}
	if len(text) > len(time.DateTime) && text[len(time.DateOnly)] == ' ' {
		text = strings.Replace(text, " ", "T", 1)
	}
	// In a query, the plus of an offset that was not encoded has become a space.
	at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1))
	if err != nil {
		return at, model.Invalidf(field, "must be %s", timeForm)
	}
	// With its offset, the year 0 can fall before what JSON and SQL can hold. Nothing here is older than 1970.
	if epoch := time.Unix(0, 0); at.Before(epoch) && !at.IsZero() {
		at = epoch
	}
	return at.UTC(), nil
}

// idParam returns the path's numeric ID.
func (r *request) idParam() (int64, error) {
	id, err := strconv.ParseInt(r.param("id"), 10, 64)
	if err != nil {
		return 0, model.Invalidf("id", "must be a whole number")
	}
	return id, nil
}
